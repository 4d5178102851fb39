//! Writes plans and states as msgpack: complete, and without write-only values.

use std::collections::BTreeMap;

use rmpv::Value as Packed;

use super::{Fault, Shape, is_decimal, members};
use crate::{Block, PathStep, Type, Value};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unknowns {
    Keep,
    AsNull,
}

/// A part that does not fit the schema is reported and written as null. Giving up instead would lose the id of a
/// resource that has just been created.
pub(crate) fn to_msgpack(
    block: &Block,
    value: &Value,
    unknowns: Unknowns,
) -> (Vec<u8>, Vec<Fault>) {
    let mut encoder = Encoder {
        unknowns,
        path: Vec::new(),
        faults: Vec::new(),
    };
    let packed = encoder.value(Shape::Block(block), value);
    let mut bytes = Vec::new();
    if let Err(error) = rmpv::encode::write_value(&mut bytes, &packed) {
        encoder.report(format!("cannot be written: {error}"));
    }
    (bytes, encoder.faults)
}

struct Encoder {
    unknowns: Unknowns,
    path: Vec<PathStep>,
    faults: Vec<Fault>,
}

impl Encoder {
    fn value(&mut self, shape: Shape, value: &Value) -> Packed {
        match (shape, value) {
            (_, Value::Unknown) if self.unknowns == Unknowns::Keep => Packed::Ext(0, vec![0]),
            (_, Value::Null | Value::Unknown) => absent(shape),
            (Shape::Attribute(Type::Bool), Value::Bool(flag)) => Packed::from(*flag),
            (Shape::Attribute(Type::String), Value::String(text)) => Packed::from(text.as_str()),
            (Shape::Attribute(Type::Number), Value::Number(text)) if is_decimal(text) => text
                .parse::<i64>()
                .map_or_else(|_| Packed::from(text.as_str()), Packed::from),
            (Shape::Attribute(Type::List(item) | Type::Set(item)), Value::List(items)) => {
                self.list(Shape::Attribute(item), items)
            }
            (Shape::Blocks(block), Value::List(items)) => self.list(Shape::Block(block), items),
            (Shape::Attribute(Type::Map(item)), Value::Map(entries)) => {
                self.map(Shape::Attribute(item), entries)
            }
            (Shape::Block(block), Value::Map(entries)) => self.block(block, entries),
            _ => {
                self.report(shape.mismatch());
                absent(shape)
            }
        }
    }

    fn list(&mut self, shape: Shape, items: &[Value]) -> Packed {
        let items = items
            .iter()
            .enumerate()
            .map(|(index, item)| self.child(PathStep::Index(index), shape, item));
        Packed::Array(items.collect())
    }

    fn map(&mut self, shape: Shape, entries: &BTreeMap<String, Value>) -> Packed {
        let entries = entries.iter().map(|(key, entry)| {
            (
                key.as_str().into(),
                self.child(PathStep::Key(key.clone()), shape, entry),
            )
        });
        Packed::Map(entries.collect())
    }

    fn block(&mut self, block: &Block, entries: &BTreeMap<String, Value>) -> Packed {
        for name in entries.keys() {
            if !members(block).any(|member| member.name == name) {
                self.report(format!(
                    "has an attribute {name:?} that is not in the schema"
                ));
            }
        }
        let entries = members(block).map(|member| {
            let packed = match entries.get(member.name) {
                Some(value) if !member.write_only => {
                    self.child(PathStep::Name(member.name.into()), member.shape, value)
                }
                _ => absent(member.shape),
            };
            (member.name.into(), packed)
        });
        Packed::Map(entries.collect())
    }

    fn child(&mut self, step: PathStep, shape: Shape, value: &Value) -> Packed {
        self.path.push(step);
        let packed = self.value(shape, value);
        self.path.pop();
        packed
    }

    fn report(&mut self, problem: String) {
        self.faults.push(Fault {
            path: self.path.clone(),
            problem,
        });
    }
}

fn absent(shape: Shape) -> Packed {
    match shape {
        Shape::Blocks(_) => Packed::Array(Vec::new()),
        Shape::Attribute(_) | Shape::Block(_) => Packed::Nil,
    }
}
