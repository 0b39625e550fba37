//! `roles`: the built-in roles, and when a project needs each.

use crate::model::role::{BUILT_IN, Tier};
use crate::ops::prelude::*;
use crate::views::documents::RoleDescription;

#[derive(Debug, Args)]
pub struct Request {
    /// The language of the descriptions [default: the layer's, or else en]
    #[arg(long)]
    pub language: Option<Lang>,
}

#[derive(Debug, Serialize)]
pub struct Roles {
    roles: Vec<RoleRow>,
    #[serde(skip)]
    lang: Lang,
}

#[derive(Debug, Serialize)]
struct RoleRow {
    id: &'static str,
    /// The department's name in this language. In English that is the id.
    name: &'static str,
    layer: Tier,
    #[serde(flatten)]
    description: RoleDescription,
}

pub fn roles(call: &Call, request: Request) -> Result<Roles> {
    let lang = request.language.or_else(|| Some(call.layer().ok()?.lang)).unwrap_or(Lang::En);
    let roles = BUILT_IN.map(|role| RoleRow {
        id: role.id,
        name: role.department(lang),
        layer: role.tier,
        description: RoleDescription::built_in(lang, role.id),
    });
    Ok(Roles { roles: roles.into(), lang })
}

impl Outcome for Roles {
    fn text(&self) -> String {
        let when = self.lang.pick("何时需要:", "Needed when: ");
        let mut lines = Vec::new();
        for role in &self.roles {
            lines.push(receipt!(role.id, role.name, role.layer.label(self.lang)));
            lines.push(format!("    {}\n    {when}{}", role.description.duty, role.description.needed_when));
        }
        lines.push(self.lang.pick(ADVICE_ZH, ADVICE_EN).to_owned());
        lines.join("\n")
    }
}

const ADVICE_ZH: &str = "
团队须有 lead、至少一个执行角色和一个审核角色。部门能少则少:
    lead,do,review                没有明确的专业分工
    lead,dev,test                 小型软件
    lead,product,design,dev,test  应用、网站或服务
同一角色的第二个部门写作 dev2。其他角色用 --custom-role ID:NAME:KIND:DUTY 定义。";

const ADVICE_EN: &str = "
A team needs the lead, an execution role and an audit role. Use the fewest departments:
    lead,do,review                no clear specialisms
    lead,dev,test                 small software
    lead,product,design,dev,test  an app, site or service
A second department with the rules of dev is dev2. Define any other role with --custom-role ID:NAME:KIND:DUTY.";
