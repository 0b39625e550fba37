//! A layer's language, and the one table of file names that follow from it.

use super::words;

words! {
    #[derive(Default)]
    Lang {
        #[default]
        Zh = "zh",
        En = "en",
    }
}

impl Lang {
    /// Both wordings stand side by side, so a missing translation does not compile.
    pub fn pick<T>(self, zh: T, en: T) -> T {
        match self {
            Self::Zh => zh,
            Self::En => en,
        }
    }

    pub fn names(self) -> &'static Names {
        self.pick(&ZH, &EN)
    }
}

/// Where the layer lies within a project.
pub const LAYER: &str = "docs/collaboration";
/// Names within the layer that are the same in every language.
pub const TASKS: &str = "tasks";
pub const LOCKS: &str = ".locks";
/// Records of older protocols that an upgrade keeps and no command reads.
pub const LEGACY: &str = "legacy";
pub const CHECKS: &str = "checks.toml";
pub const DISPATCH: &str = "dispatch-control.json";
/// Present while an upgrade is unfinished.
pub const UPGRADE_MARKER: &str = ".upgrade-transaction.json";

/// Names within the layer, or within a department's folder.
#[derive(Debug, serde::Serialize)]
pub struct Names {
    pub protocol: &'static str,
    pub sessions: &'static str,
    pub roster: &'static str,
    pub routing: &'static str,
    pub launch: &'static str,
    pub task_flow: &'static str,
    pub mistakes: &'static str,
    pub conclusions: &'static str,
    pub templates: &'static str,
    pub work_report: &'static str,
    pub audit_report: &'static str,
    pub conclusion: &'static str,
    pub backups: &'static str,
    pub departments: &'static str,
    pub onboarding: &'static str,
    pub role: &'static str,
    pub handover: &'static str,
    pub inbox: &'static str,
    pub logs: &'static str,
    pub reports: &'static str,
    pub temporary_rules: &'static str,
}

impl Names {
    /// The path within the layer of one of a department's files or folders.
    pub fn of(&self, department: &str, name: &str) -> String {
        format!("{}/{department}/{name}", self.departments)
    }
}

const ZH: Names = Names {
    protocol: "协议版本.json",
    sessions: "会话启动状态.json",
    roster: "部门表.md",
    routing: "路由表.md",
    launch: "会话启动清单.md",
    task_flow: "任务交接模板.md",
    mistakes: "错题集.md",
    conclusions: "专项结论",
    templates: "模板",
    work_report: "工作报告.md",
    audit_report: "审核报告.md",
    conclusion: "专项结论.md",
    backups: "升级备份",
    departments: "部门",
    onboarding: "上岗引导.md",
    role: "岗位说明.md",
    handover: "交接班文档.md",
    inbox: "收件箱.md",
    logs: "日志",
    reports: "报告",
    temporary_rules: "临时执行规则.md",
};

const EN: Names = Names {
    protocol: "protocol.json",
    sessions: "sessions.json",
    roster: "roster.md",
    routing: "routing.md",
    launch: "launch.md",
    task_flow: "task-flow.md",
    mistakes: "mistakes.md",
    conclusions: "conclusions",
    templates: "templates",
    work_report: "work-report.md",
    audit_report: "audit-report.md",
    conclusion: "conclusion.md",
    backups: "backups",
    departments: "departments",
    onboarding: "onboarding.md",
    role: "role.md",
    handover: "handover.md",
    inbox: "inbox.md",
    logs: "logs",
    reports: "reports",
    temporary_rules: "rules.md",
};

/// A path within the layer, as the project and every receipt spell it.
pub fn in_project(within_layer: &str) -> String {
    format!("{LAYER}/{within_layer}")
}
