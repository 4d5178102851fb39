//! One table for each resource type, one row for each attribute.
//!
//! The provider's schema, both directions of the ARM mapping, the diff, the modules and the
//! reference docs all come from these rows.
//!
//! A *bound* value is a resource's body after [`crate::resource::ResourceType::bind`]: a map with
//! every row, in which each block type is a list. Terraform states have the same shape.

mod bind;
mod diff;
mod from_arm;
mod leaves;
mod meaning;
mod row;
mod scalar;
mod secrets;
mod to_arm;

pub use bind::Bound;
pub(crate) use bind::bind;
pub use leaves::Leaf;
pub use row::{Change, Kind, Literal, Presence, Row, Shape, Text};

/// An ARM api-version. They are dates, so they sort as text.
pub type ApiVersion = &'static str;

/// Beside `id`, the one attribute of every resource that has no row: the provider computes it.
pub const SECRET_HASHES: &str = "secret_hashes";

pub struct Table {
    /// The resource type without its provider's prefix.
    pub name: &'static str,
    /// What reports call this kind of pool.
    pub kind: &'static str,
    pub doc: &'static str,
    /// The version used unless a row that is set exists only in another.
    pub api_version: ApiVersion,
    pub rows: &'static [Row],
}
