//! Roles as data: the built-in ones, and those a project defines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::json::Extra;
use super::{Lang, words};

words! {
    /// The three kinds of department. Records and JSON call it `layer`.
    Tier {
        Management = "management",
        Execution = "execution",
        Audit = "audit",
    }
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Management, Self::Execution, Self::Audit];

    pub fn label(self, lang: Lang) -> &'static str {
        let zh = match self {
            Self::Management => "管理层",
            Self::Execution => "执行层",
            Self::Audit => "审核层",
        };
        lang.pick(zh, self.as_str())
    }
}

pub const LEAD: &str = "lead";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    pub id: &'static str,
    zh: &'static str,
    pub tier: Tier,
}

impl Role {
    pub fn find(id: &str) -> Option<Self> {
        BUILT_IN.into_iter().find(|role| role.id == id)
    }

    /// The role and the number in a name such as `dev2` or `开发部2`. A team has only one lead.
    pub fn numbered(name: &str) -> Option<(Self, u8)> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = &name[stem.len()..];
        let role = BUILT_IN.into_iter().find(|role| role.id != LEAD && (role.id == stem || role.zh == stem))?;
        Some((role, number.parse().ok().filter(|_| !number.starts_with('0'))?))
    }

    /// A further department with this role's rules. It is stored as a custom role, which is how 2.0.0 reads it.
    pub fn further(self, number: u8, lang: Lang) -> CustomRole {
        let first = self.department(lang);
        CustomRole {
            name: format!("{first}{number}"),
            layer: self.tier,
            duty: lang.pick(format!("与{first}相同。"), format!("The same as that of {first}.")),
            based_on: Some(self.id.to_owned()),
            extra: Extra::default(),
        }
    }

    /// The name of the role's department and of its folder. In English that is the id.
    pub fn department(self, lang: Lang) -> &'static str {
        lang.pick(self.zh, self.id)
    }
}

pub const BUILT_IN: [Role; 15] = {
    const fn role(id: &'static str, zh: &'static str, tier: Tier) -> Role {
        Role { id, zh, tier }
    }
    [
        role(LEAD, "统筹部", Tier::Management),
        role("do", "执行部", Tier::Execution),
        role("research", "研究部", Tier::Execution),
        role("planning", "策划部", Tier::Execution),
        role("product", "产品部", Tier::Execution),
        role("design", "设计部", Tier::Execution),
        role("dev", "开发部", Tier::Execution),
        role("data", "数据部", Tier::Execution),
        role("auto", "自动化部", Tier::Execution),
        role("content", "内容部", Tier::Execution),
        role("growth", "增长运营部", Tier::Execution),
        role("review", "检验部", Tier::Audit),
        role("test", "测试部", Tier::Audit),
        role("security", "安全部", Tier::Audit),
        role("finance", "财务部", Tier::Audit),
    ]
};

/// A role that the project defined. Its department is named `name` in Chinese and by its id in English.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CustomRole {
    pub name: String,
    pub layer: Tier,
    pub duty: String,
    /// The built-in role whose rules it has, in place of `duty`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub based_on: Option<String>,
    #[serde(flatten)]
    pub extra: Extra,
}
