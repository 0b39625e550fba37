//! The words that records store, as the user reads them. One that a newer version wrote is shown as it is.

use clap::ValueEnum;

use crate::model::Lang;
use crate::model::task::USER;
use crate::model::user::Place;

/// The name of a record's key. `None` for a key that means nothing to the user, such as a digest.
pub fn field(lang: Lang, key: &str) -> Option<&'static str> {
    let (zh, en) = match key {
        "title" => ("标题", "Title"),
        "node" => ("节点", "Node"),
        "details" | "current_brief" => ("任务说明", "Brief"),
        "acceptance_exit" => ("验收出口", "Done when"),
        "failure_paths" => ("失败路径", "Failures to handle"),
        "confirmation" => ("确认点", "To confirm"),
        "pointers" => ("参考", "Pointers"),
        "checks" => ("检查", "Checks"),
        "review_by" => ("审核部门", "Audited by"),
        "priority" => ("优先级", "Priority"),
        "after" | "blocked_on" => ("前置任务", "Waits for"),
        "department" => ("部门", "Department"),
        "block_reason" => ("受阻原因", "Held up by"),
        "claimed_by" => ("领取人", "Claimed by"),
        "acknowledged_by" => ("核收人", "Received by"),
        "domain_stage" => ("业务阶段", "Stage"),
        "execution_state" | "state" => ("状态", "State"),
        "authorization_state" => ("用户授权", "Go-ahead"),
        "authorization_evidence" | "evidence" => ("依据", "Evidence"),
        "artifacts" | "external_artifacts" => ("产出", "Artifacts"),
        "verified" => ("已验证", "Verified"),
        "unverified" => ("未验证", "Not verified"),
        "mistake_check" => ("错题自检", "Check against past mistakes"),
        "report" => ("报告", "Report"),
        "verdict" | "decision" | "result" => ("结论", "Verdict"),
        "question" => ("提问", "Question"),
        "answer" => ("答复", "Answer"),
        "trial" => ("用户体验", "Trial by the user"),
        "resolution" => ("收口", "Closed"),
        "reason" => ("原因", "Reason"),
        "impact" | "impact_declaration" => ("影响范围", "Impact"),
        "write_paths" => ("可改动的路径", "May change"),
        "shared_contracts" => ("共用的约定", "Shared contracts"),
        "temporary_executor" => ("临时外包", "Outsourcing"),
        "candidate" => ("候选成果", "Result on offer"),
        "review" => ("审查", "Review"),
        "delivery" => ("交付", "Delivery"),
        "integration" => ("集成测试", "Integration test"),
        "locator" | "tested_commit" => ("提交", "Commit"),
        _ => return None,
    };
    Some(lang.pick(zh, en))
}

/// Whether the value under this key is one of the words that [`state`] knows, and not somebody's text.
pub fn holds_state(key: &str) -> bool {
    ["execution_state", "authorization_state", "state", "decision", "result"].contains(&key)
}

pub fn state(lang: Lang, word: &str) -> Option<&'static str> {
    let (zh, en) = match word {
        "queued" => ("待领取", "queued"),
        "claimed" => ("进行中", "in progress"),
        "blocked" => ("阻断", "blocked"),
        "waiting_input" => ("等待输入", "waiting for input"),
        "completed" => ("已完成", "completed"),
        "acknowledged" => ("统筹已核收", "acknowledged"),
        "none" | "not_applicable" => ("不需要", "not needed"),
        "user_required" => ("待用户确认", "needed"),
        "user_confirmed" => ("用户已确认", "given"),
        "user_rejected" | "rejected_by_user" => ("用户已拒绝", "refused"),
        "requested" | "pending" => ("已请求", "asked for"),
        "accepted" | "confirmed" => ("接受", "accepted"),
        "rejected" => ("不接受", "rejected"),
        "delegated" => ("交给团队判断", "left to the team"),
        "pass" => ("通过", "passed"),
        "fail" => ("不通过", "failed"),
        "standing" => ("仍然成立", "it stands"),
        "lifted_by_pass" => ("复审通过", "a later audit passed"),
        "overruled" => ("统筹决定保留", "the lead kept the work"),
        "work_closed" => ("工作已收口", "the work was closed"),
        "answered" => ("已答复", "answered"),
        "superseded" => ("已取代", "superseded"),
        "abandoned" => ("已放弃", "abandoned"),
        "provisioning" => ("创建中", "being made"),
        "awaiting_rule_confirmation" => ("待确认规则", "to confirm its rules"),
        "active" => ("工作中", "at work"),
        "standby" => ("待命", "on standby"),
        "failed" => ("失败", "failed"),
        "archived" => ("已归档", "archived"),
        "cancelled" => ("已取消", "cancelled"),
        "preflight" => ("初步检查", "first look"),
        "parent-department" => ("所属部门", "its department"),
        "project-global" => ("整个项目", "the whole project"),
        "final" => ("最后检查", "last look"),
        _ => return None,
    };
    Some(lang.pick(zh, en))
}

/// Somebody whom a record names: a session, a department, the user, or a kind of initiator in the log.
pub fn person(lang: Lang, name: &str) -> &str {
    match name {
        USER => lang.pick("用户", "the user"),
        "unnamed" => lang.pick("未署名", "unnamed"),
        other => other,
    }
}

/// Where the user acted, to follow their name. It is empty for an agent.
pub fn place(lang: Lang, via: &str) -> &str {
    match Place::from_str(via, false) {
        Ok(Place::Board) => lang.pick("，在看板上", ", on the board"),
        Ok(Place::Terminal) => lang.pick("，在终端里", ", in their terminal"),
        Ok(Place::Tunnel) => lang.pick("，经隧道在看板上", ", on the board through their tunnel"),
        Err(_) => "",
    }
}
