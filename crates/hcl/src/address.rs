//! The name of a module, a resource or a value inside one.

use std::fmt;

#[derive(Clone, Default)]
pub struct Address {
    text: String,
    /// Without the punctuation, so that `a.b` and `a["b"]` are the same.
    parts: Vec<String>,
}

impl Address {
    pub fn parts(&self) -> &[String] {
        &self.parts
    }

    pub fn name(&self, name: &str) -> Self {
        let dot = if self.text.is_empty() { "" } else { "." };
        self.then(name, format_args!("{dot}{name}"))
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(key, format_args!("[{key:?}]"))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(&index.to_string(), format_args!("[{index}]"))
    }

    fn then(&self, part: &str, spelling: fmt::Arguments<'_>) -> Self {
        Self {
            text: format!("{}{spelling}", self.text),
            parts: [self.parts.as_slice(), &[part.to_owned()]].concat(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
