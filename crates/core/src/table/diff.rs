//! What differs between two bound values, and what that does to the pool.

use std::collections::BTreeMap;

use super::{Leaf, Table};
use crate::value::Value;

impl Table {
    /// The leaves whose meaning differs. Secrets are left out, since no state holds them.
    pub fn diff<'a>(&self, prior: &'a Value, planned: &'a Value) -> Vec<Leaf<'a>> {
        let by_path = |leaf: Leaf<'a>| (leaf.path.clone(), leaf);
        let mut before: BTreeMap<_, _> = self.leaves(prior).into_iter().map(by_path).collect();
        let absent = Value::default();
        let mut changed = Vec::new();
        for leaf in self.leaves(planned) {
            if leaf.value.as_unknown().is_some() {
                // Blocks that are not known yet are not thereby removed.
                before.retain(|path, _| !path.overlaps(&leaf.path));
            }
            let old = before.remove(&leaf.path).map_or(&absent, |old| old.value);
            if !leaf.row.means_same(old, leaf.value) {
                changed.push(leaf);
            }
        }
        changed.extend(
            before
                .into_values()
                .filter(|old| !old.row.means_same(old.value, &absent)),
        );
        changed.retain(|leaf| !leaf.row.secret);
        changed
    }

    /// `planned`, with the prior spelling wherever both are set and mean the same.
    pub fn keep_spelling(&self, prior: &Value, planned: &Value) -> Value {
        let before = self
            .leaves(prior)
            .into_iter()
            .map(|leaf| (leaf.path, leaf.value));
        let before: BTreeMap<_, _> = before.collect();
        self.map_leaves(planned, |path, row, value| {
            let is_same =
                |old: &&&Value| !old.is_null() && !value.is_null() && row.means_same(old, value);
            before
                .get(path)
                .filter(is_same)
                .map_or(value, |old| old)
                .clone()
        })
    }
}
