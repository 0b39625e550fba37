//! Which program a department's sessions run in, and how.

use serde::Deserialize;

use crate::model::host::{Host, PermissionMode};

/// What one source, such as the flags or a table of the user's settings, says of that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HostChoice {
    pub host: Option<Host>,
    /// The command line of a program that speaks the Agent Client Protocol.
    pub acp: Option<String>,
    pub model: Option<String>,
    pub permission_mode: Option<PermissionMode>,
}

impl HostChoice {
    fn named_host(&self) -> Option<Host> {
        self.host.or(self.acp.as_ref().map(|_| Host::Acp))
    }

    /// Takes each part from the first of the `sources` that gives it. A session that exists stays in its `present` host.
    ///
    /// Hosts spell models differently. So a model is meant for the host that its own source names, or else that a
    /// later source names, and no other host gets it.
    pub fn combine(sources: &[Self], present: Option<Host>) -> Self {
        let first_host = |sources: &[Self]| sources.iter().find_map(Self::named_host);
        let chosen = first_host(sources);
        let host = present.or(chosen);
        let suits_host = |at: usize| first_host(&sources[at..]).or(chosen).is_none_or(|meant| Some(meant) == host);
        let mut models = sources.iter().enumerate().filter(|(at, _)| suits_host(*at));
        Self {
            host,
            acp: sources.iter().find_map(|source| source.acp.clone()),
            model: models.find_map(|(_, source)| source.model.clone()),
            permission_mode: sources.iter().find_map(|source| source.permission_mode),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_goes_only_to_the_host_that_it_was_meant_for() {
        let source =
            |host, model: Option<&str>| HostChoice { host, model: model.map(str::to_owned), ..HostChoice::default() };
        let model = |sources: &[HostChoice], present| HostChoice::combine(sources, present).model;
        let general = source(Some(Host::Claude), Some("large"));
        assert_eq!(model(&[source(None, None), general.clone()], None).unwrap(), "large");
        assert_eq!(model(&[source(None, Some("small")), general.clone()], None).unwrap(), "small");
        assert_eq!(model(&[source(Some(Host::Codex), None), general.clone()], None), None);
        assert_eq!(model(&[general], Some(Host::Codex)), None);
        assert_eq!(model(&[source(None, Some("small"))], Some(Host::Codex)).unwrap(), "small");
    }
}
