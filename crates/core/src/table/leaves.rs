//! Walking the arguments of a bound value together with their rows.

use super::meaning::is_empty;
use super::{ApiVersion, Change, Kind, Row, Table};
use crate::path::AttributePath;
use crate::value::{Data, Value};

/// One argument, or a block type whose blocks are not known yet.
#[derive(Clone)]
pub struct Leaf<'a> {
    pub path: AttributePath,
    pub row: &'static Row,
    /// The row of the resource's own argument or block that this lies in.
    pub top: &'static Row,
    pub change: Change,
    /// The one api-version that has this attribute, if not all do.
    pub only_in: Option<ApiVersion>,
    /// Whether this is what tells its block from others of the type, as a user's name does.
    pub identifies_block: bool,
    pub value: &'a Value,
}

impl Leaf<'_> {
    /// The one api-version that can carry this value, if it is set and not all can.
    pub fn needs_version(&self) -> Option<ApiVersion> {
        self.only_in.filter(|_| !is_empty(self.value))
    }
}

impl Table {
    pub fn leaves<'a>(&self, bound: &'a Value) -> Vec<Leaf<'a>> {
        let mut leaves = Vec::new();
        for row in self.rows {
            let leaf = Leaf {
                path: AttributePath::default().name(row.name),
                row,
                top: row,
                change: row.change.unwrap_or(Change::Replace),
                only_in: row.only_in,
                identifies_block: false,
                value: bound.get(row.name),
            };
            collect(leaf, &mut leaves);
        }
        leaves
    }

    /// A copy of a bound value with each leaf replaced.
    pub fn map_leaves(
        &self,
        bound: &Value,
        mut replace: impl FnMut(&AttributePath, &'static Row, &Value) -> Value,
    ) -> Value {
        map_body(self.rows, bound, &AttributePath::default(), &mut replace)
    }

    /// The oldest version that any attribute needs: only an older one has what was removed.
    pub fn api_version_for(&self, bound: &Value) -> ApiVersion {
        let leaves = self.leaves(bound).into_iter();
        leaves
            .filter_map(|leaf| leaf.needs_version())
            .min()
            .unwrap_or(self.api_version)
    }
}

fn collect<'a>(leaf: Leaf<'a>, leaves: &mut Vec<Leaf<'a>>) {
    let (Kind::Block { rows, .. }, None) = (leaf.row.kind, leaf.value.as_unknown()) else {
        return leaves.push(leaf);
    };
    for (index, body) in leaf.value.items().iter().enumerate() {
        for (position, row) in rows.iter().enumerate() {
            let inner = Leaf {
                path: leaf.path.index(index).name(row.name),
                row,
                top: leaf.top,
                change: row.change.unwrap_or(leaf.change),
                only_in: row.only_in.or(leaf.only_in),
                identifies_block: position == 0 && row.is_required(),
                value: body.get(row.name),
            };
            collect(inner, leaves);
        }
    }
}

type Replace<'a> = dyn FnMut(&AttributePath, &'static Row, &Value) -> Value + 'a;

fn map_body(
    rows: &'static [Row],
    body: &Value,
    path: &AttributePath,
    replace: &mut Replace,
) -> Value {
    let mut mapped = body.clone();
    for row in rows {
        let (path, value) = (path.name(row.name), body.get(row.name));
        let value = match (row.kind, &value.data) {
            (Kind::Block { rows, .. }, Data::List(blocks)) => {
                let blocks = blocks.iter().enumerate();
                let blocks =
                    blocks.map(|(index, block)| map_body(rows, block, &path.index(index), replace));
                value.with_data(Data::List(blocks.collect()))
            }
            _ => replace(&path, row, value),
        };
        mapped.set(row.name, value);
    }
    mapped
}
