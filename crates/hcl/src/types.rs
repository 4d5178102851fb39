//! Type constraints, and the common type of several values.

use std::collections::BTreeMap;

use crate::value::{Kind, Mapping, Sequence, Val};

#[derive(Clone)]
pub enum Type {
    Any,
    Bool,
    Number,
    String,
    /// A list or a set.
    Sequence(Sequence, Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<Type>),
    Object(BTreeMap<String, Attribute>),
}

#[derive(Clone)]
pub struct Attribute {
    pub constraint: Type,
    /// Set for `optional()`, to null if that names no default.
    pub default: Option<Val>,
}

impl Attribute {
    pub fn required(constraint: Type) -> Self {
        Self {
            constraint,
            default: None,
        }
    }
}

impl Type {
    /// Nulls and unknown values carry no type here, so they go with anything.
    pub fn of(value: &Val) -> Self {
        let element = || Box::new(Self::common_to(value.parts()).unwrap_or(Self::Any));
        match &value.kind {
            Kind::Null | Kind::Unknown(_) => Self::Any,
            Kind::Bool(_) => Self::Bool,
            Kind::Number(_) => Self::Number,
            Kind::String(_) => Self::String,
            Kind::Sequence(Sequence::Tuple, _) => {
                Self::Tuple(value.parts().map(Self::of).collect())
            }
            Kind::Sequence(kind, _) => Self::Sequence(*kind, element()),
            Kind::Mapping(Mapping::Map, _) => Self::Map(element()),
            Kind::Mapping(_, entries) => {
                let typed = entries
                    .parts
                    .iter()
                    .map(|(name, part)| (name.clone(), Attribute::required(Self::of(part))));
                Self::Object(typed.collect())
            }
        }
    }

    /// The type that Terraform converts all of `values` to, if there is one.
    pub fn common_to<'a>(values: impl IntoIterator<Item = &'a Val>) -> Option<Self> {
        Self::unify_all(values.into_iter().map(Self::of))
    }

    fn unify_all(types: impl IntoIterator<Item = Self>) -> Option<Self> {
        let types: Vec<Self> = types.into_iter().collect();
        // Numbers and bools have nothing in common until a string joins them.
        let first = if types.iter().any(|it| matches!(it, Self::String)) {
            Self::String
        } else {
            Self::Any
        };
        types.into_iter().try_fold(first, Self::unify)
    }

    fn unify(self, other: Self) -> Option<Self> {
        use Type::{Any, Bool, Map, Number, Object, String, Tuple};
        Some(match (self, other) {
            (Any, one) | (one, Any) => one,
            (Bool, Bool) => Bool,
            (Number, Number) => Number,
            (String, String | Number | Bool) | (Number | Bool, String) => String,
            (Tuple(a), Tuple(b)) if a.len() == b.len() => Tuple(
                a.into_iter()
                    .zip(b)
                    .map(|(a, b)| a.unify(b))
                    .collect::<Option<_>>()?,
            ),
            (Object(a), Object(b)) if a.keys().eq(b.keys()) => {
                let both = a.into_iter().zip(b.into_values());
                let unified = both.map(|((name, a), b)| {
                    Some((name, Attribute::required(a.constraint.unify(b.constraint)?)))
                });
                Object(unified.collect::<Option<_>>()?)
            }
            (a @ (Object(_) | Map(_)), b @ (Object(_) | Map(_))) => Map(a.element_with(b)?),
            (a @ (Tuple(_) | Self::Sequence(..)), b @ (Tuple(_) | Self::Sequence(..))) => {
                let kind = match (&a, &b) {
                    (Self::Sequence(a, _), Self::Sequence(b, _)) if a == b => *a,
                    (Self::Sequence(kind, _), Tuple(_)) | (Tuple(_), Self::Sequence(kind, _)) => {
                        *kind
                    }
                    (Self::Sequence(Sequence::Unsure, _), _)
                    | (_, Self::Sequence(Sequence::Unsure, _)) => Sequence::Unsure,
                    _ => Sequence::List,
                };
                Self::Sequence(kind, a.element_with(b)?)
            }
            _ => return None,
        })
    }

    fn element_with(self, other: Self) -> Option<Box<Self>> {
        Self::unify_all([self, other].into_iter().flat_map(Self::into_parts)).map(Box::new)
    }

    fn into_parts(self) -> Vec<Self> {
        match self {
            Self::Sequence(_, element) | Self::Map(element) => vec![*element],
            Self::Tuple(parts) => parts,
            Self::Object(attributes) => attributes.into_values().map(|it| it.constraint).collect(),
            _ => Vec::new(),
        }
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    pub fn holds_any(&self) -> bool {
        match self {
            Self::Any => true,
            Self::Sequence(_, element) | Self::Map(element) => element.holds_any(),
            Self::Tuple(parts) => parts.iter().any(Self::holds_any),
            Self::Object(attributes) => attributes.values().any(|it| it.constraint.holds_any()),
            Self::Bool | Self::Number | Self::String => false,
        }
    }

    /// For messages: "a number".
    pub fn noun(&self) -> String {
        match self {
            Self::Any => "a value".to_owned(),
            Self::Bool => "a bool".to_owned(),
            Self::Number => "a number".to_owned(),
            Self::String => "a string".to_owned(),
            Self::Sequence(..) => "a list".to_owned(),
            Self::Tuple(parts) => format!("a list of length {}", parts.len()),
            Self::Map(_) => "a map".to_owned(),
            Self::Object(_) => "an object".to_owned(),
        }
    }
}
