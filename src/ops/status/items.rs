//! Putting one task, department or switch into words.

use super::survey::{Entry, StatusSurvey};
use super::wording::{answer, asked_text, sent_back};
use crate::clock::Timestamp;
use crate::model::attention::{Attention, Matter, Who};
use crate::model::handover::Flaw;
use crate::model::run::records::Doing;
use crate::model::task::{
    Authorization, DEFAULT_PRIORITY, Decision, Dependency, Progress, ReviewState, State, Summary, TrialState, USER,
};
use crate::model::team::{Department, SessionStep};
use crate::model::text;
use crate::ops::session::WokenTurn;
use crate::views::attention::{commands, message, status, subject};
use crate::views::status::{DepartmentStatus, Item, ItemFlag, ItemKind, Tone};

/// How much of a text from the record itself an item keeps, in bytes.
const EXCERPT: usize = 600;
/// How many of the tasks that one waits for are named.
const NAMED: usize = 3;

impl StatusSurvey<'_> {
    pub fn item(&self, entry: Entry<'_>) -> Item {
        match entry {
            Entry::Task(kind, task) => self.task(kind, task),
            Entry::Other(item) => self.with_task_title(*item),
        }
    }

    pub fn task(&self, kind: ItemKind, task: &Summary) -> Item {
        let lang = self.lang;
        let mut item = Item { task_id: Some(task.task_id), ..Item::new(kind, &task.department, &task.title) };
        let mut since = task.since;
        let mut flag = |tone: Tone, zh: &str, en: &str| item.flags.push(tone.flag(lang.pick(zh, en)));
        let record = || self.snapshot.index.files().read(task.task_id).and_then(Result::ok);
        let mut detail = None;
        match kind {
            ItemKind::Authorization => {
                flag(Tone::Warning, "请你确认", "approve or refuse");
                if let Some(record) = record() {
                    since = record.authorization_history.last().map_or(&record.created_at, |asked| &asked.at).seconds();
                    detail = asked_text(kind, &record, lang);
                }
            }
            ItemKind::Question => {
                match task.asks.as_deref().filter(|to| *to != USER) {
                    Some(to) => flag(Tone::Warning, &format!("问{to}"), &format!("asks {to}")),
                    None => flag(Tone::Warning, "请你回答", "answer"),
                }
                if let Some(record) = record() {
                    detail = asked_text(kind, &record, lang);
                    item.options = record.question.map(|question| question.options).unwrap_or_default();
                }
            }
            ItemKind::Trial => {
                flag(Tone::Warning, "请你体验", "try it");
                if let Some(record) = record() {
                    detail = asked_text(kind, &record, lang);
                    let trial = record.trial.filter(|trial| trial.state == TrialState::Requested);
                    since = trial.map_or(since, |trial| trial.at.seconds());
                }
            }
            ItemKind::Answer => {
                flag(Tone::Good, "已答复", "answered");
                since = task.updated_at.seconds();
                detail = record().map(answer);
            }
            ItemKind::Proposal => {
                let from = &task.from_department;
                flag(Tone::Plain, &format!("{from}提议"), &format!("from {from}"));
            }
            ItemKind::Request => {
                let tone = if task.is_open() { Tone::Plain } else { Tone::Good };
                item.flags.push(tone.flag(task.label(lang)));
                detail = match task.replacement().and_then(|id| self.tasks.get(id)) {
                    Some(made) => Some(format!("{} {} ({})", made.task_id, made.title, made.label(lang))),
                    None => record().and_then(|record| record.resolution).map(|closed| closed.reason),
                };
            }
            ItemKind::Resumable => flag(Tone::Good, "可以恢复", "can resume"),
            ItemKind::Stale => {
                since = task.updated_at.seconds();
                item.flags.push(Tone::Plain.flag(task.label(lang)));
            }
            ItemKind::Blocked | ItemKind::Planned => self.add_obstacles(&mut item, task),
            ItemKind::Working | ItemKind::Result if !self.tasks.unmet(task).is_empty() && task.reviews.is_none() => {
                self.add_obstacles(&mut item, task)
            }
            ItemKind::Outsourced => {
                item.flags.extend(task.temporary.iter().flat_map(|outsourced| {
                    let abandoned = outsourced.is_abandoned().then(|| Tone::Bad.flag(Progress::Abandoned.label(lang)));
                    abandoned.into_iter().chain([Tone::Plain.flag(outsourced.stage.label(lang))])
                }));
                if task.has_failed_session() || (task.execution_state.is_paused() && !task.is_given_up()) {
                    item.flags.push(Tone::of(task).flag(task.label(lang)));
                }
            }
            _ => {}
        }
        if task.execution_state.is_finished() {
            self.add_verdicts(&mut item, task);
        }
        let is_in_rework = task.round > 1 && task.is_unfinished() && !task.execution_state.is_paused();
        if is_in_rework && detail.is_none() && item.detail.is_empty() {
            detail = record().and_then(|record| sent_back(&record, lang));
        }
        if let Some(detail) = detail {
            item.detail = text::cut(&detail, EXCERPT).into_owned();
        } else if item.detail.is_empty() && task.is_open() && !task.execution_state.is_finished() {
            item.detail.clone_from(if task.execution_state.is_paused() {
                &task.block_reason
            } else {
                &task.latest_note
            });
        }
        if [ItemKind::Question, ItemKind::Authorization, ItemKind::Trial].contains(&kind) {
            let asked = self.agenda.of(Who::User).filter(|it| it.task_id() == Some(task.task_id));
            item.next = asked.flat_map(|it| commands(&it.steps, self.tasks)).collect();
        }
        if kind != ItemKind::Stale && self.is_stale(task) {
            item.flags.push(Tone::Warning.flag(lang.pick("久未更新", "stale")));
        }
        if task.round > 1 && task.is_open() {
            let round = task.round;
            item.flags.push(Tone::Plain.flag(lang.pick(format!("第 {round} 轮"), format!("round {round}"))));
        }
        if task.priority < DEFAULT_PRIORITY && task.is_open() {
            item.flags.push(Tone::Warning.flag(format!("P{}", task.priority)));
        }
        self.dated(item, since)
    }

    pub(super) fn dated(&self, item: Item, since: i64) -> Item {
        Item { since: Some(self.now.at(since).stamp()), age: self.age(since), ..item }
    }

    fn add_obstacles(&self, item: &mut Item, task: &Summary) {
        let lang = self.lang;
        let state = self.snapshot.state();
        if let Some(old) = state.awaited_department(task).filter(|_| self.tasks.unmet(task).is_empty()) {
            let machine = state.holder(old).map_or("", |machine| &machine.name);
            item.flags.push(Tone::Warning.flag(lang.pick("已改派", "moved")));
            item.detail = lang.pick(
                format!("等持有{old}的 {machine} 同步"),
                format!("until {machine}, which holds {old}, has synced"),
            );
            return;
        }
        item.waits_for = self.tasks.unmet(task);
        item.waits_for.sort_by_key(|other| (!other.progress.is_dead(), other.progress != Progress::SentBack));
        let is_refused = task.authorization_state == Authorization::UserRejected;
        let (tone, zh, en) = match item.waits_for.first().map(|other| other.progress) {
            _ if is_refused && task.execution_state == State::Queued => {
                (Tone::Bad, "用户已拒绝", "rejected by the user")
            }
            _ if is_refused => (Tone::Bad, "用户已叫停", "stopped by the user"),
            Some(Progress::Abandoned) => (Tone::Bad, "前置已放弃", "dependency abandoned"),
            Some(Progress::ObjectedTo) => (Tone::Bad, "前置未通过", "dependency objected to"),
            Some(Progress::AuditFailed) => (Tone::Bad, "前置审核不通过", "dependency failed its audit"),
            Some(Progress::AuditOutOfDate) => (Tone::Bad, "前置审核已过期", "dependency's verdict out of date"),
            Some(Progress::Unknown) => (Tone::Bad, "前置状态未知", "dependency unknown"),
            Some(Progress::SentBack) => (Tone::Warning, "前置已退回", "dependency sent back"),
            Some(Progress::Pending | Progress::Met) => (Tone::Plain, "等前置任务", "after another task"),
            None => (Tone::Warning, task.label(lang), task.label(lang)),
        };
        item.flags.push(tone.flag(lang.pick(zh, en)));
        item.detail = self.obstacles(task, &item.waits_for, |other| other.task_id.to_string());
    }

    /// The tasks that hold one up, each as `name` calls it, and the reason that was given.
    pub fn obstacles(&self, task: &Summary, unmet: &[Dependency], name: impl Fn(&Dependency) -> String) -> String {
        let describe = |other: &Dependency| format!("{} ({})", name(other), other.progress.label(self.lang));
        let mut waits: Vec<_> = unmet.iter().take(NAMED).map(describe).collect();
        waits.extend((unmet.len() > NAMED).then(|| format!("+{}", unmet.len() - NAMED)));
        let reason = if task.execution_state.is_paused() { task.block_reason.clone() } else { String::new() };
        let parts = [text::list(waits), reason].into_iter().filter(|part| !part.is_empty());
        parts.collect::<Vec<_>>().join(" · ")
    }

    fn add_verdicts(&self, item: &mut Item, task: &Summary) {
        let lang = self.lang;
        item.verdict = task.verdict_word();
        if item.verdict.is_some() {
            item.flags.push(match task.verdict {
                Some(Decision::Pass) => Tone::Good.flag(lang.pick("结论：通过", "verdict: pass")),
                Some(Decision::Fail) => Tone::Bad.flag(lang.pick("结论：不通过", "verdict: fail")),
                None => Tone::Warning.flag(lang.pick("结论：未知", "verdict: unknown")),
            });
        }
        if item.kind == ItemKind::Result && task.is(State::Acknowledged) {
            item.flags.push(Tone::Plain.flag(task.label(lang)));
        }
        if task.is_settled()
            && let Some(failure) = self.tasks.objections(task).last()
        {
            let audit = failure.audit;
            item.detail = lang.pick(
                format!("核收后未通过 {audit}，尚未处理"),
                format!("it then failed {audit}, and nobody has acted on that"),
            );
        }
        // Long after a task was closed its files have moved on, which says nothing about its review.
        if task.is_current() || self.tasks.is_objected_to(task) {
            self.add_review(item, task);
        }
        if task.is_current() {
            item.flags.extend(match task.trial {
                Some(TrialState::Requested) if item.kind != ItemKind::Trial => {
                    Some(Tone::Warning.flag(lang.pick("待用户体验", "user to try it")))
                }
                Some(TrialState::Accepted) => Some(Tone::Good.flag(lang.pick("用户已认可", "user accepted it"))),
                Some(TrialState::Rejected) => Some(Tone::Bad.flag(lang.pick("用户不认可", "user rejected it"))),
                _ => None,
            });
        }
    }

    fn add_review(&self, item: &mut Item, task: &Summary) {
        let lang = self.lang;
        let changed = self.snapshot.state().outdated;
        let own = task.reviews.map(|_| self.tasks.review(task, changed).state);
        let outdated = own.filter(|state| *state == ReviewState::OutOfDate);
        let judged = self.tasks.deciding_review(task, changed).map(|review| review.state);
        item.review = judged.or(own);
        item.flags.extend(outdated.into_iter().chain(judged).map(|state| Tone::from(state).flag(state.label(lang))));
    }

    /// What the user has to do that is no answer: carry a message, open or archive a session, or lift the freeze.
    pub(super) fn errand(&self, it: &Attention) -> Item {
        let lang = self.lang;
        let name = it.department;
        let (kind, zh, en, title) = match (it.matter, it.task) {
            (Matter::Archive, _) => (ItemKind::Archive, "请归档会话", "archive this session", it.thread.to_owned()),
            (Matter::Unfreeze, _) => {
                let count = self.agenda.frozen.len();
                let title = lang
                    .pick(format!("{count} 项工作因冻结而暂停"), format!("{count} step(s) wait for the freeze to end"));
                (ItemKind::Frozen, "请决定是否解冻", "lift or keep the freeze", title)
            }
            (Matter::Stranded, Some(task)) => {
                let machine = task.temporary.as_ref().and_then(|it| it.machine.as_ref()).map_or("", |it| &it.name);
                let title = lang.pick(
                    format!("{}：只有 {machine} 上的统筹能收尾", task.title),
                    format!("{}: only a lead on {machine} can finish landing it", task.title),
                );
                (ItemKind::Relay, "请把统筹转回去", "transfer the lead back", title)
            }
            (_, Some(task)) => (ItemKind::Relay, "请打开会话", "open its session", task.title.clone()),
            _ if self.snapshot.team.departments[name].acting_thread().is_none() => {
                (ItemKind::Relay, "请打开会话", "open its session", self.tell(name))
            }
            _ => (ItemKind::Relay, "请转告", "pass it on", self.tell(name)),
        };
        Item {
            task_id: it.task_id(),
            flags: vec![Tone::Warning.flag(lang.pick(zh, en))],
            ..Item::new(kind, name, &title)
        }
    }

    pub(super) fn approval_item(&self, it: &Attention) -> Item {
        let name = it.check_name().unwrap_or_default();
        Item {
            flags: vec![Tone::Warning.flag(self.lang.pick("请批准检查", "approve this check"))],
            detail: self.snapshot.checks.approvable(name).map(|check| check.wording).unwrap_or_default(),
            next: commands(&it.steps, self.tasks),
            ..Item::new(ItemKind::Check, "", name)
        }
    }

    /// What lost in a merge of a task or a department.
    pub(super) fn merge_item(&self, it: &Attention) -> Item {
        let record = it.task_id().and_then(|id| self.snapshot.index.files().read(id)?.ok());
        let lost: Vec<_> = match &record {
            Some(task) => task.unseen_merges().map(|entry| entry.text.as_str()).collect(),
            None => self.snapshot.team.departments[it.department].unseen_merges().map(|it| &*it.evidence).collect(),
        };
        Item {
            task_id: it.task_id(),
            flags: vec![Tone::Warning.flag(status(it, self.lang))],
            detail: text::cut(&lost.join(" · "), EXCERPT).into_owned(),
            next: commands(&it.steps, self.tasks),
            ..Item::new(ItemKind::Merged, it.department, it.task.map_or("", |task| &task.title))
        }
    }

    /// The words to paste into a department's window. A task that has a row of its own is not named a second time.
    fn tell(&self, department: &str) -> String {
        let lang = self.lang;
        let mut own = self.agenda.of(Who::Department(department));
        let words = match own.next() {
            Some(first @ Attention { matter: Matter::Claim, task: Some(task), .. }) if !self.is_stale(task) => {
                message(first, task.task_id, lang)
            }
            Some(first @ Attention { task: None, .. }) => {
                let (name, show) = subject(first);
                format!("{name} {}: {show}", status(first, lang))
            }
            first => {
                let status = first.map_or("", |first| status(first, lang));
                let watch = format!(
                    "agent-team task watch --department {}",
                    self.snapshot.team.departments[department].role_id
                );
                lang.pick(format!("有任务{status}: {watch}"), format!("a task {status}: {watch}"))
            }
        };
        lang.pick(format!("告诉{department}：{words}"), format!("Tell {department}: {words}"))
    }

    /// A department: its task in hand, its session and its experts.
    pub fn department_item(&self, name: &str, department: &Department) -> Item {
        let lang = self.lang;
        let held = self.tasks.claimed(name).min_by_key(|task| task.queue_order());
        let mut item =
            held.map_or_else(|| Item::new(ItemKind::Idle, name, ""), |task| self.task(ItemKind::Working, task));
        let state = self.department_state(name);
        let ready = self.ready(name).len();
        let trouble = self.session_flag(department);
        let state = (held.is_some() || trouble.is_none()).then_some(state);
        item.flags.splice(0..0, state.into_iter().chain(trouble));
        if ready > 0 {
            item.flags.push(Tone::Plain.flag(lang.pick(format!("{ready} 项待领取"), format!("{ready} ready"))));
        }
        let holder = self.holder(department);
        item.flags.extend(holder.as_ref().map(|holder| Tone::Plain.flag(&holder.text)));
        if let Some(cause) = self.failed_turn(department) {
            item.detail = if item.detail.is_empty() { cause } else { format!("{cause} · {}", item.detail) };
        }
        let experts: Vec<_> = department.experts.iter().map(|expert| expert.title.clone()).collect();
        if !experts.is_empty() {
            let note = if item.detail.is_empty() { String::new() } else { format!(" · {}", item.detail) };
            item.detail = format!("{}{}{note}", lang.pick("专家：", "as "), text::list(&experts));
        }
        Item {
            department_status: Some(DepartmentStatus {
                session: department.acting_thread().map(str::to_owned),
                experts,
                ready,
                holder,
            }),
            ..item
        }
    }

    /// What a department is doing or, if it holds no task, what it has to do or waits for.
    pub fn department_state(&self, name: &str) -> ItemFlag {
        if let Some(activity) = self.run.activities.get(name).filter(|activity| activity.doing != Doing::Idle) {
            return self.doing(activity);
        }
        let duty = self.agenda.of(Who::Department(name)).map(|it| it.matter).next();
        let is_asking = || self.tasks.open().any(|task| task.department == name && task.asks.is_some());
        let (tone, zh, en) = match duty {
            _ if self.tasks.claimed(name).next().is_some() => (Tone::Good, "进行中", "working"),
            Some(Matter::Question) => (Tone::Warning, "有问题待答", "has to answer"),
            Some(Matter::Acknowledge | Matter::Objection | Matter::AuditAgain) => {
                (Tone::Warning, "有成果待处理", "results waiting")
            }
            Some(duty) if duty != Matter::Claim && duty != Matter::Resume => {
                (Tone::Warning, "有事待处理", "has to act")
            }
            _ if is_asking() => (Tone::Warning, "在等答复", "awaits an answer"),
            _ => (Tone::Plain, "空闲", "idle"),
        };
        tone.flag(self.lang.pick(zh, en))
    }

    /// What is amiss with a department's session, if anything.
    pub fn session_flag(&self, department: &Department) -> Option<ItemFlag> {
        let (zh, en) = match department.acting_thread() {
            _ if !department.active => ("已停用", "deactivated"),
            None if self.is_driven(department) => return None,
            None => ("没有会话", "no session"),
            Some(_) if department.is_switching() => ("换班中", "switching"),
            Some(_) => {
                return self.failed_turn(department).map(|_| Tone::Bad.flag(self.lang.pick("唤醒失败", "turn failed")));
            }
        };
        Some(Tone::Warning.flag(self.lang.pick(zh, en)))
    }

    fn is_driven(&self, department: &Department) -> bool {
        self.departments.iter().any(|(name, other)| other.role_id == department.role_id && self.run.drives(name))
    }

    /// Why the turn that `notify` gave the department failed, unless its task has moved on since.
    fn failed_turn(&self, department: &Department) -> Option<String> {
        let turn = WokenTurn::read(&self.snapshot.layer, department)?;
        let failure = turn.failure?;
        let task = self.tasks.open().find(|task| task.task_id == turn.task_id)?;
        (task.updated_at.seconds() <= failure.at).then_some(failure.cause)
    }

    pub(super) fn switch(&self, name: &str, department: &Department, flaws: &[Flaw]) -> Item {
        let lang = self.lang;
        let (tone, zh, en) = match department.step {
            SessionStep::Failed if department.is_switching() => (Tone::Bad, "换班失败", "switch failed"),
            SessionStep::Failed => (Tone::Bad, "启动失败", "launch failed"),
            SessionStep::Pending => (Tone::Warning, "还没有新会话", "no new session yet"),
            SessionStep::Created | SessionStep::Onboarded => {
                (Tone::Warning, "新会话尚未登记", "new session not registered")
            }
            SessionStep::Registered => (Tone::Warning, "旧会话尚未归档", "old session not archived"),
        };
        let incoming = if department.thread_id.is_empty() { "?" } else { &department.thread_id };
        let outgoing = &department.previous_thread_id;
        let title =
            if department.is_switching() { format!("{outgoing} → {incoming}") } else { department.thread_id.clone() };
        let cause = (department.step == SessionStep::Failed).then_some([&department.evidence, &department.note]);
        let flaws = flaws.iter().map(|flaw| lang.pick("交接班文档：", "handover: ").to_owned() + &flaw.describe(lang));
        let details = cause.into_iter().flatten().filter(|cause| !cause.is_empty()).cloned().chain(flaws);
        let item = Item {
            flags: vec![tone.flag(lang.pick(zh, en))],
            detail: details.collect::<Vec<_>>().join(" · "),
            ..Item::new(ItemKind::Switch, name, &title)
        };
        match Timestamp::try_from(department.updated_at.clone()) {
            Ok(since) => self.dated(item, since.seconds()),
            Err(_) => item,
        }
    }
}
