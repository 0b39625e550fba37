//! Finding a layer's language and protocol version from its files.

use serde_json::{Map, Value};

use super::{STOPPED, UNUSABLE};
use crate::clock::Moment;
use crate::error::{Code, Error, Result};
use crate::model::Lang;
use crate::model::json::{self, Extra};
use crate::model::lang::{LAYER, in_project};
use crate::model::protocol::{self, OLDEST, is_older};
use crate::store::damaged;
use crate::store::draft::Draft;

/// The version of a layer from before versions were written down.
const UNVERSIONED: &str = "0.0.0";

#[derive(Debug)]
pub struct LayerVersion {
    pub lang: Lang,
    pub version: String,
    /// The version file, or nothing if the layer has none.
    pub(super) protocol: Map<String, Value>,
}

impl LayerVersion {
    /// Refuses a folder that is no layer, and a layer newer than this program.
    pub fn read(draft: &Draft) -> Result<Self> {
        let holds = |name: &str| {
            draft.is_planned(&in_project(name)) || draft.root().join(in_project(name)).symlink_metadata().is_ok()
        };
        let speaks = |lang: &Lang| [lang.names().protocol, lang.names().sessions].into_iter().any(holds);
        let found = [Lang::Zh, Lang::En].into_iter().find(speaks);
        let lang = found.or(holds(Lang::Zh.names().roster).then_some(Lang::Zh)).ok_or_else(|| {
            Error::new(Code::Damaged, format!("{LAYER} holds no version file, session state or roster"))
                .hint("restore them from git; if the folder is no layer, move it away and create one")
                .exit(UNUSABLE)
        })?;
        let protocol = read_object(draft, lang.names().protocol)?;
        let sessions = read_object(draft, lang.names().sessions)?;
        let stated = [&protocol, &sessions].map(|record| record.as_ref()?.get("protocol_version")?.as_str());
        for found in stated.into_iter().flatten() {
            is_older(found).map_err(|error| error.exit(STOPPED))?;
        }
        let version = stated.into_iter().flatten().next().unwrap_or(UNVERSIONED).to_owned();
        Ok(Self { lang, version, protocol: protocol.unwrap_or_default() })
    }

    pub(super) fn timezone(&self) -> Option<&str> {
        self.protocol.get("timezone")?.as_str()
    }

    /// The time in the zone that the command names, or else in the layer's.
    pub fn now(&self, timezone: Option<&str>) -> Result<Moment> {
        let place = if timezone.is_some() { "--timezone".to_owned() } else { in_project(self.lang.names().protocol) };
        Moment::now(timezone.or(self.timezone())).map_err(|error| error.at(place))
    }

    /// Whether the layer has a layout of the Python scripts.
    pub fn is_old(&self) -> bool {
        self.is_before(OLDEST)
    }

    pub(super) fn is_before(&self, other: &str) -> bool {
        protocol::is_before(&self.version, other)
    }
}

/// A JSON object of the layer, whatever its keys.
pub(super) fn read_object(draft: &Draft, within_layer: &str) -> Result<Option<Map<String, Value>>> {
    let text = draft.read_text(&in_project(within_layer)).map_err(super::stopped)?;
    let object = text.map(|text| json::parse::<Extra>(&text).map_err(|error| damaged(within_layer, error)));
    Ok(object.transpose().map_err(super::stopped)?.map(|extra| extra.0))
}
