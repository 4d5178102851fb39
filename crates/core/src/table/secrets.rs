//! Putting write-only values back into a planned state, which never holds them.

use super::{Kind, Leaf, Row, Table};
use crate::value::{Data, Value};

impl Table {
    /// Whether an argument of this name is a secret, in any block.
    pub fn is_secret_name(&self, name: &str) -> bool {
        fn among(rows: &[Row], name: &str) -> bool {
            rows.iter().any(|row| match row.kind {
                Kind::Block { rows, .. } => among(rows, name),
                _ => row.secret && row.name == name,
            })
        }
        among(self.rows, name)
    }

    /// `planned` with the secrets of `config`.
    ///
    /// Sending `config` itself looks simpler, but only the plan honours `ignore_changes`. That also
    /// lets the two hold different blocks, so blocks are paired by their first argument (a user's
    /// name, a registry's server): a password must never go to another account.
    pub fn with_secrets(&self, planned: &Value, config: &Value) -> Value {
        graft(self.rows, planned, config)
    }
}

impl Leaf<'_> {
    /// Whether this change ends the use of a secret: its block now describes something else, or
    /// signs in another way.
    pub fn supersedes(&self, secret: &Leaf) -> bool {
        let is_credential = self.row.secret || self.row.arm == Some("identityReference.resourceId");
        let block = self.path.parent();
        (is_credential && block == secret.path.parent())
            || (self.identifies_block && secret.path.steps().starts_with(block))
    }
}

fn graft(rows: &[Row], planned: &Value, config: &Value) -> Value {
    let mut grafted = planned.clone();
    for row in rows {
        let (value, configured) = (planned.get(row.name), config.get(row.name));
        if row.secret {
            grafted.set(row.name, configured.clone().into_secret());
        } else if let (Kind::Block { shape, rows }, Data::List(_)) = (row.kind, &value.data) {
            let key = rows
                .first()
                .filter(|key| shape.is_repeated() && !key.is_block());
            let blocks = value.items().iter().enumerate().map(|(index, block)| {
                let is_twin = |other: &&Value| {
                    key.is_none_or(|key| key.means_same(block.get(key.name), other.get(key.name)))
                };
                let mut candidates =
                    std::iter::once(configured.item(index)).chain(configured.items());
                candidates
                    .find(is_twin)
                    .map_or_else(|| block.clone(), |twin| graft(rows, block, twin))
            });
            grafted.set(row.name, value.with_data(Data::List(blocks.collect())));
        }
    }
    grafted
}
