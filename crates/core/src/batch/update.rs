//! From changed attributes to the requests that make the change. The executor makes no choices.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::TABLE;
use crate::table::{ApiVersion, Change, Leaf};
use crate::value::Value;

const SCALE_SETTINGS: &str = "properties.scaleSettings";

/// A pool's `scaleSettings`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale(Value);

impl Scale {
    /// From a request or a reply. A pool with neither kind of scale is an empty one.
    pub fn of(body: &Value) -> Self {
        match body.at(SCALE_SETTINGS) {
            settings if settings.is_null() => Self::dedicated(0),
            settings => Self(settings.clone()),
        }
    }

    /// Running tasks finish before their nodes go.
    pub fn dedicated(nodes: u64) -> Self {
        let fixed = json!({
            "targetDedicatedNodes": nodes,
            "targetLowPriorityNodes": 0,
            "nodeDeallocationOption": "TaskCompletion",
        });
        Self(json!({"fixedScale": fixed}).into())
    }

    /// The same, where Azure tries for this long rather than for its default 15 minutes.
    pub fn with_resize_timeout(mut self, iso8601: &str) -> Self {
        self.0
            .merge_at("fixedScale.resizeTimeout", json!(iso8601).into());
        self
    }

    pub fn is_auto(&self) -> bool {
        !self.0.get("autoScale").is_null()
    }

    /// The dedicated and Spot targets; `None` for a formula, or while one is unknown.
    pub fn fixed_targets(&self) -> Option<(u64, u64)> {
        let target = |name| match self.0.get("fixedScale").get(name).exposed() {
            absent if absent.is_null() => Some(0),
            target => u64::try_from(target.as_i64()?).ok(),
        };
        let targets = target("targetDedicatedNodes").zip(target("targetLowPriorityNodes"));
        targets.filter(|_| !self.is_auto())
    }

    pub fn patch(&self) -> Value {
        let mut patch = Value::default();
        patch.merge_at(SCALE_SETTINGS, self.0.clone());
        patch
    }
}

#[derive(Debug)]
pub struct Update {
    /// The version for reads and for changes of scale.
    pub api_version: ApiVersion,
    /// The PATCH for all but the scale: only the properties that changed, each whole. There are two
    /// when one change removes what only the old version has and another is sent in the new one.
    pub patches: BTreeMap<ApiVersion, Value>,
    /// Azure takes these patches only while the pool has no nodes.
    pub drain: bool,
    /// Whether the scale itself changed.
    pub rescale: bool,
    pub scale: Scale,
    /// Abort a resize that is under way rather than wait for it.
    pub stop_resize: bool,
}

impl Update {
    /// `planned` is a bound value with its secrets.
    pub fn new(planned: &Value, changes: &[Leaf]) -> Self {
        let api_version = TABLE.api_version_for(planned);
        let mut versions = BTreeMap::new();
        for leaf in changes {
            if let Some(property) = leaf.top.arm.map(patched_property) {
                let version = versions.entry(property).or_insert(api_version);
                *version = leaf.only_in.unwrap_or(*version);
            }
        }
        let rescale = versions.remove(SCALE_SETTINGS).is_some();

        let mut patches = BTreeMap::<_, Value>::new();
        for (property, version) in versions {
            let value = match TABLE.to_arm(planned, version).at(property) {
                absent if absent.is_null() => cleared(property).into(),
                value => value.clone(),
            };
            patches
                .entry(version)
                .or_default()
                .merge_at(property, value);
        }
        Self {
            api_version,
            patches,
            drain: changes.iter().any(|leaf| leaf.change == Change::Drain),
            rescale,
            scale: Scale::of(&TABLE.to_arm(planned, api_version)),
            stop_resize: planned.get("stop_pending_resize_operation").as_bool() == Some(true),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty() && !self.rescale
    }

    /// Whether a patch holds this leaf's property, and so replaces all of it in Azure.
    pub fn resends(&self, leaf: &Leaf) -> bool {
        let property = leaf.top.arm.map(patched_property);
        property.is_some_and(|property| {
            self.patches
                .values()
                .any(|patch| !patch.at(property).is_null())
        })
    }
}

/// The unit in which a PATCH replaces things: `identity`, `tags`, or one entry of `properties`.
fn patched_property(arm_path: &str) -> &str {
    let end = arm_path.match_indices('.').nth(1).map(|(at, _)| at);
    end.and_then(|end| arm_path.get(..end)).unwrap_or(arm_path)
}

/// A PATCH keeps what it leaves out, so removing a property means sending its empty form.
fn cleared(property: &str) -> Json {
    match property.trim_start_matches("properties.") {
        "identity" => json!({"type": "None"}),
        "displayName" => json!(""),
        "targetNodeCommunicationMode" => json!("Default"),
        "taskSchedulingPolicy" => json!({"nodeFillType": "Spread"}),
        "upgradePolicy" => json!({"mode": "manual"}),
        "networkConfiguration" | "resourceTags" | "startTask" | "tags" => json!({}),
        _ => json!([]),
    }
}
