//! Questions to the user that belong to no work. Each is kept as a task that starts out waiting, and that its answer
//! closes. So it is shown, guarded and merged like any other question, and other tasks can come `after` it.

use super::{Deciding, Record, Refusal, Result};
use crate::model::log::{Event, EventType, ExecutorType, Initiator};
use crate::model::role::Tier;
use crate::model::task::{Brief, Question, State, Task, USER};
use crate::model::{Action, TaskId, ids, text};

/// How much of a question's first line makes its title, in bytes.
const TITLE: usize = 200;
/// How much of the question and of its answer the log keeps, in bytes. The record has them whole.
const LOGGED: usize = 500;

#[derive(Clone, Debug)]
pub struct NewQuestion {
    /// An id that no task has.
    pub task_id: TaskId,
    /// The department that asks.
    pub department: String,
    pub text: String,
    pub options: Vec<String>,
}

impl Deciding<'_> {
    pub(super) fn ask(&mut self, new: &NewQuestion) -> Result<()> {
        let lang = self.state.lang;
        let (department, _) = self.state.team.find_active(&new.department)?;
        let brief = Brief {
            title: text::cut(new.text.lines().next().unwrap_or_default().trim_end(), TITLE).into_owned(),
            details: new.text.clone(),
            acceptance_exit: lang.pick("用户已答复", "The user has answered").to_owned(),
            failure_paths: vec![lang.pick("用户没有答复", "The user does not answer").to_owned()],
            ..Brief::default()
        };
        // Whoever asks, a question is no audit.
        let mut task = Task::new(new.task_id, brief, (department, Tier::Execution), department, lang, self.facts.at());
        task.question_only = true;
        task.arrival = self.next_arrival();
        task.claim(&self.author())?;
        task.wait(&new.text, Some(Question { options: new.options.clone(), ..Question::to(USER) }))?;
        let mut entry = self.entry(Action::Ask);
        entry.text.clone_from(&new.text);
        self.put_task(None, task, entry)
    }

    /// Closes a question that has just been answered, and logs the answer as the user's decision.
    pub(super) fn close_question(&mut self, task: &mut Task, answer: &str) {
        let asked = text::one_line(&std::mem::take(&mut task.block_reason)).into_owned();
        task.execution_state = State::Acknowledged;
        task.acknowledged_by = self.author();
        if let Some(question) = &mut task.question {
            question.unheard = self.by.department() != Some(&task.department);
        }
        let kind = EventType::Decision;
        let event = Event {
            time: self.facts.at().to_string(),
            event_id: ids::operation_id(kind.prefix(), self.facts.now, &self.facts.random[..6]),
            kind: kind.to_string(),
            task_id: task.task_id.to_string(),
            initiator: Initiator::User.to_string(),
            executor_type: ExecutorType::Formal.to_string(),
            executor_id: "-".to_owned(),
            parent_department: task.department.clone(),
            fact: text::cut(&text::one_line(answer), LOGGED).into_owned(),
            trigger: text::cut(&asked, LOGGED).into_owned(),
            impact: "-".to_owned(),
            result: self.state.lang.pick("用户已答复", "the user has answered").to_owned(),
            pointer: task.task_id.path(),
        };
        // The event is written before the task, so no answer is on record without it. Its key stops a second one.
        let client_key = Some(format!("answer {} {answer}", task.task_id));
        self.changes.records.push(Record::Event { event: event.into(), client_key });
    }
}

impl Task {
    /// There is no work in such a question to claim, hand in or send back.
    pub(super) fn require_more_than_question(&self, action: Action) -> Result<()> {
        use Action::*;
        if !self.question_only || [Answer, Heard, Note, Resolve, Supersede, AckMerge].contains(&action) {
            return Ok(());
        }
        Err(Refusal::OnlyQuestion { task_id: self.task_id, action })
    }

    /// Records that the department which asked has seen the answer.
    pub(super) fn hear_answer(&mut self) -> Result<()> {
        self.require_state(Action::Ack, &[State::Acknowledged])?;
        if let Some(question) = &mut self.question {
            question.unheard = false;
        }
        Ok(())
    }
}
