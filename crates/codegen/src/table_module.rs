//! The parts of a module that follow from a table alone.

use poolwright_core::resource::PROVIDER_ADDRESS;
use poolwright_core::resource::{Dialect, ResourceType};
use poolwright_core::table::{Kind, Row, Shape, Table, Text};

use crate::hcl::{Body, quote};
use crate::module::{Form, Input, Module, Provider, Validation};

pub fn resource_type(table: &'static Table) -> String {
    let dialect = Dialect::Poolwright;
    ResourceType { table, dialect }.to_string()
}

/// What the table's module and its reference page are called.
pub fn slug(table: &Table) -> String {
    table.name.replace('_', "-")
}

/// A module with no outputs yet. It validates the enums at the top level and, one level down, those
/// in `nested_enums` (block, argument). The provider checks all the others.
pub fn module(table: &'static Table, nested_enums: &[(&str, &str)]) -> Module {
    let validations = table.rows.iter();
    let validations = validations.flat_map(|row| enum_validations(row, nested_enums));
    Module {
        folder: format!("modules/{}", slug(table)),
        introduction: format!("# The `{}` module\n\n{}", slug(table), table.doc),
        // One constraint serves Terraform and OpenTofu. Both have write-only arguments from 1.11.
        required_version: ">= 1.11.0".to_owned(),
        provider: Provider {
            name: "poolwright".to_owned(),
            source: PROVIDER_ADDRESS.to_owned(),
            version: format!(">= {}", env!("CARGO_PKG_VERSION")),
        },
        resource_type: resource_type(table),
        inputs: inputs(table.rows),
        validations: validations.collect(),
        locals: Body::default(),
        outputs: Vec::new(),
    }
}

fn inputs(rows: &[Row]) -> Vec<Input> {
    let input = |row: &Row| Input {
        name: row.name.to_owned(),
        description: row.doc.to_owned(),
        required: row.is_required(),
        form: form(row),
    };
    rows.iter().map(input).collect()
}

fn form(row: &Row) -> Form {
    let constraint = match row.kind {
        Kind::Text(_) => "string",
        Kind::Bool => "bool",
        Kind::Int { .. } => "number",
        Kind::List(_) | Kind::Set(_) | Kind::Identities => "list(string)",
        Kind::Map | Kind::Pairs => "map(string)",
        Kind::Block {
            shape: Shape::One | Shape::Single,
            rows,
        } => return Form::Object(inputs(rows)),
        Kind::Block { rows, .. } => return Form::List(inputs(rows)),
    };
    Form::Argument {
        constraint: constraint.to_owned(),
        secret: row.secret,
    }
}

fn enum_validations(row: &Row, nested_enums: &[(&str, &str)]) -> Vec<Validation> {
    let name = row.name;
    let validation = |condition, message| Validation {
        variable: name.to_owned(),
        condition,
        message,
    };
    let Kind::Block { rows, .. } = row.kind else {
        let own = enum_test(row, &format!("var.{name}"));
        let own = own.map(|(test, legal)| validation(test, format!("Set {name} to {legal}.")));
        return own.into_iter().collect();
    };
    rows.iter()
        .filter(|inner| nested_enums.contains(&(name, inner.name)))
        .filter_map(|inner| {
            let (test, legal) = enum_test(inner, &format!("item.{}", inner.name))?;
            Some(validation(
                format!("alltrue([for item in var.{name}[*] : {test}])"),
                format!("Set {name}.{} to {legal}.", inner.name),
            ))
        })
        .collect()
}

/// For an enum: an expression that tests `value`, and the legal values in words.
fn enum_test(row: &Row, value: &str) -> Option<(String, String)> {
    let Kind::Text(Text::OneOf(legal)) = row.kind else {
        return None;
    };
    let legal: Vec<_> = legal.iter().copied().map(quote).collect();
    // `contains` refuses null, and `||` evaluates both sides before Terraform 1.12.
    let list = legal.join(", ");
    let test = format!("{value} == null ? true : contains([{list}], {value})");
    Some((test, legal.join(" or ")))
}
