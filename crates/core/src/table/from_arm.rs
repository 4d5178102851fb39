//! From ARM's answer to a state. Whatever still means the same keeps the prior state's spelling,
//! so that only a real change shows as drift.

use std::collections::BTreeMap;

use super::{ApiVersion, Kind, Presence, Row, Shape, Table, Text};
use crate::value::{Data, Value};

impl Table {
    pub fn from_arm(&self, prior: &Value, remote: &Value, version: ApiVersion) -> Value {
        let mut state = prior.clone();
        state.merge_at("", body(self.rows, prior, remote, version));
        state
    }
}

fn body(rows: &[Row], prior: &Value, remote: &Value, version: ApiVersion) -> Value {
    let entries = rows.iter().map(|row| {
        let old = prior.get(row.name);
        let path = row.arm_path(version).filter(|_| row.readable);
        let value = match (row.kind, path.map(|path| remote.at(path))) {
            (Kind::Block { shape, rows }, Some(remote)) => {
                Data::List(blocks(row, shape, rows, old, remote, version)).into()
            }
            (Kind::Block { .. }, None) => Data::List(old.items().to_vec()).into(),
            (_, Some(remote)) => argument(row, old, remote),
            (_, None) => match row.presence {
                Presence::Default(default) if old.is_null() => default.data().into(),
                _ => old.clone(),
            },
        };
        (row.name.to_owned(), value)
    });
    Data::Map(entries.collect()).into()
}

fn blocks(
    row: &Row,
    shape: Shape,
    rows: &[Row],
    prior: &Value,
    remote: &Value,
    version: ApiVersion,
) -> Vec<Value> {
    let read = |(index, object): (usize, &Value)| body(rows, prior.item(index), object, version);
    match shape {
        Shape::Groups => regroup(rows, prior, remote, version)
            .iter()
            .enumerate()
            .map(read)
            .collect(),
        _ if shape.is_repeated() => remote.items().iter().enumerate().map(read).collect(),
        _ => {
            // Azure spells some objects out with their defaults and omits others that hold nothing
            // else, so for such an object the configuration decides whether there is a block.
            let block = read((0, remote));
            let is_present = match (prior.items().first(), remote.is_null()) {
                (Some(old), true) => holds_only_defaults(rows, old),
                (Some(_), false) => true,
                (None, true) => false,
                (None, false) => row.is_required() || !holds_only_defaults(rows, &block),
            };
            if is_present { vec![block] } else { Vec::new() }
        }
    }
}

fn holds_only_defaults(rows: &[Row], body: &Value) -> bool {
    rows.iter().all(|row| match (row.kind, body.get(row.name)) {
        (Kind::Block { rows, .. }, blocks) => blocks
            .items()
            .iter()
            .all(|block| holds_only_defaults(rows, block)),
        (_, value) => row.means_same(value, &Value::default()),
    })
}

/// Deals ARM's flat entries out to groups as large as the prior state's, then one to a group.
fn regroup(rows: &[Row], prior: &Value, remote: &Value, version: ApiVersion) -> Vec<Value> {
    let size = |group: &Value| {
        rows.iter()
            .map(|row| group.get(row.name).items().len())
            .sum()
    };
    let mut sizes = prior.items().iter().map(size);
    let mut entries = remote.items();
    let mut groups = Vec::new();
    while let Some(size) = sizes.next().or((!entries.is_empty()).then_some(1)) {
        let (members, rest) = entries.split_at(size.min(entries.len()));
        entries = rest;
        if size > 0 && members.is_empty() {
            continue;
        }
        let kinds = rows.iter().filter_map(|row| {
            let key = row.arm_path(version)?;
            let mut found = members
                .iter()
                .map(|entry| entry.get(key).clone())
                .filter(|member| !member.is_null());
            let value = match row.kind {
                Kind::Block { shape, .. } if shape.is_repeated() => {
                    Data::List(found.collect()).into()
                }
                _ => found.next()?,
            };
            Some((key.to_owned(), value))
        });
        groups.push(Data::Map(kinds.collect()).into());
    }
    groups
}

fn argument(row: &Row, prior: &Value, remote: &Value) -> Value {
    let read = Value::from(convert(row.kind, remote));
    let is_always_set = !matches!(row.presence, Presence::Optional);
    match row.azure_default {
        _ if row.means_same(prior, &read) && !(is_always_set && prior.is_null()) => prior.clone(),
        Some(default) if is_always_set && read.is_null() => default.data().into(),
        _ => read,
    }
}

/// Anything of an unexpected type reads as null, which no schema can refuse.
fn convert(kind: Kind, remote: &Value) -> Data {
    let text = |text: &str| Value::from(Data::String(text.to_owned()));
    match (kind, &remote.data) {
        (Kind::Text(Text::Range { start, end }), _) => {
            match (remote.get(start).as_i64(), remote.get(end).as_i64()) {
                (Some(start), Some(end)) => Data::String(format!("{start}-{end}")),
                _ => Data::Null,
            }
        }
        (Kind::Text(Text::Json), Data::Map(_)) => {
            Data::String(remote.to_exposed_json().to_string())
        }
        (Kind::Text(Text::OneOf(legal)), Data::String(found)) => {
            let spelling = legal
                .iter()
                .copied()
                .find(|value| value.eq_ignore_ascii_case(found));
            text(spelling.unwrap_or(found)).data
        }
        (Kind::Text(_), Data::String(_))
        | (Kind::Bool, Data::Bool(_))
        | (Kind::Int { .. }, Data::Number(_)) => remote.data.clone(),
        (Kind::List(kind) | Kind::Set(kind), Data::List(items)) => Data::List(
            items
                .iter()
                .map(|item| convert(Kind::Text(kind), item).into())
                .collect(),
        ),
        (Kind::Identities, Data::Map(ids)) => Data::List(ids.keys().map(|id| text(id)).collect()),
        (Kind::Map, Data::Map(entries)) => Data::Map(
            entries
                .iter()
                .map(|(key, entry)| (key.clone(), convert(Kind::TEXT, entry).into()))
                .collect(),
        ),
        (Kind::Pairs, Data::List(pairs)) => {
            let entry = |pair: &Value| {
                let value = pair.get("value").as_str().unwrap_or_default();
                Some((pair.get("name").as_str()?.to_owned(), text(value)))
            };
            Data::Map(pairs.iter().filter_map(entry).collect::<BTreeMap<_, _>>())
        }
        _ => Data::Null,
    }
}
