//! What a provider's configuration and resources may hold.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    String,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
}

/// Who sets an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    Optional,
    /// The user, or else the provider. The protocol has no other way to give a default.
    OptionalComputed,
    Computed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attribute {
    pub name: String,
    pub value_type: Type,
    pub presence: Presence,
    pub description: String,
    /// Hidden in the CLI's output, but still in the state.
    pub sensitive: bool,
    /// Arrives in the configuration, and is null in every plan and state, whatever the provider returns.
    pub write_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// A map, or null when absent.
    Single,
    /// A list of maps, empty when absent. A `max_items` of 0 means no limit.
    List { min_items: u32, max_items: u32 },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NestedBlock {
    pub name: String,
    pub nesting: Nesting,
    pub block: Block,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub description: String,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<NestedBlock>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceSchema {
    /// Saved with each state. A state of a higher version is refused.
    pub version: i64,
    pub block: Block,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderSchema {
    pub provider: Block,
    pub resources: BTreeMap<String, ResourceSchema>,
}
