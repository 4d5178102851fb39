//! Errors and warnings for the CLI to show.

use crate::Block;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    /// An attribute or a nested block.
    Name(String),
    /// An entry of a map.
    Key(String),
    /// An item of a list, or one of repeated blocks.
    Index(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    /// What the CLI underlines. Empty for the whole resource. For a sensitive or write-only attribute, the block
    /// around it is underlined.
    pub path: Vec<PathStep>,
}

impl Diagnostic {
    pub fn error(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            summary: summary.into(),
            detail: detail.into(),
            path: Vec::new(),
        }
    }

    pub fn warning(summary: impl Into<String>, detail: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(summary, detail)
        }
    }

    #[must_use]
    pub fn at(self, path: Vec<PathStep>) -> Self {
        Self { path, ..self }
    }

    /// The CLI prints the source line that a path leads to, with any literal secret on it. So a path to a secret is
    /// cut back to the block around it, and the attribute is named in the text.
    pub(crate) fn away_from_secrets(mut self, mut block: &Block) -> Self {
        for (position, step) in self.path.iter().enumerate() {
            let PathStep::Name(name) = step else { continue };
            let mut secrets = block
                .attributes
                .iter()
                .filter(|attribute| attribute.sensitive || attribute.write_only);
            if secrets.any(|secret| secret.name == *name) {
                self.detail = format!("{}\n\nAttribute: {name}", self.detail);
                self.path.truncate(position);
                break;
            }
            if let Some(nested) = block.blocks.iter().find(|nested| nested.name == *name) {
                block = &nested.block;
            }
        }
        self
    }
}

pub(crate) fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error)
}
