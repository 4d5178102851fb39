//! The rules that a user has switched off.

use crate::value::Value;

#[derive(Clone, Debug, Default)]
pub struct IgnoredRules(Vec<String>);

impl IgnoredRules {
    /// Rule ids, or `*` for all.
    pub fn new(ids: Vec<String>) -> Self {
        Self(ids)
    }

    /// These, and the `ignore_rules` argument of a resource or a provider block.
    pub fn and_those_of(&self, body: &Value) -> Self {
        let listed = body
            .get("ignore_rules")
            .items()
            .iter()
            .filter_map(Value::as_str);
        Self(
            self.0
                .iter()
                .cloned()
                .chain(listed.map(str::to_owned))
                .collect(),
        )
    }

    pub fn covers(&self, rule: &str) -> bool {
        self.0.iter().any(|id| id == rule || id == "*")
    }
}
