//! Configurations, plans and states, as a provider sees them.

use std::collections::BTreeMap;
use std::fmt;

/// A Terraform value. A block that comes from the CLI has every attribute and nested block of its schema.
#[derive(Clone, PartialEq, Default)]
pub enum Value {
    #[default]
    Null,
    /// Known only after apply. It can stand at any depth, even for a whole list of blocks.
    Unknown,
    Bool(bool),
    /// Decimal text, because Terraform's numbers have more digits than an `f64`.
    Number(String),
    String(String),
    /// A list, a set or repeated blocks.
    List(Vec<Value>),
    /// A map, an object or a block.
    Map(BTreeMap<String, Value>),
}

/// Leaves out strings and numbers, which may be secrets.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("Null"),
            Self::Unknown => f.write_str("Unknown"),
            Self::Bool(flag) => write!(f, "Bool({flag})"),
            Self::Number(_) => f.write_str("Number(..)"),
            Self::String(_) => f.write_str("String(..)"),
            Self::List(items) => items.fmt(f),
            Self::Map(entries) => entries.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn debug_shows_the_shape_only() {
        let items = vec![
            Value::String("hunter2".into()),
            Value::Number("1234".into()),
        ];
        let value = Value::Map([("a".into(), Value::List(items))].into());
        assert_eq!(format!("{value:?}"), r#"{"a": [String(..), Number(..)]}"#);
    }
}
