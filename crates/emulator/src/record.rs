//! The list of writes, with their secrets taken out.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::Error;
use crate::http::Request;

const REDACTED: &str = "<secret>";
/// Matched in any case and at any depth, so that a refused body gives nothing away either.
const SECRET_NAME_ENDINGS: [&str; 9] = [
    "password",
    "secret",
    "accountkey",
    "saskey",
    "privatekey",
    "token",
    "protectedsettings",
    "connectionstring",
    "customdata",
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RecordedRequest {
    pub method: String,
    /// Path and query.
    pub url: String,
    /// Secrets read `"<secret>"`. Null when there was no body, or it was not a JSON object.
    pub body: Value,
    pub status: u16,
}

pub struct Recorder {
    writes: Vec<RecordedRequest>,
    file: Option<File>,
}

impl Recorder {
    pub fn new(path: Option<PathBuf>) -> Result<Self, Error> {
        let create = |path: PathBuf| {
            File::create(&path)
                .and_then(|mut file| file.write_all(b"[\n]\n").map(|()| file))
                .map_err(|source| Error::Record { path, source })
        };
        Ok(Self {
            writes: Vec::new(),
            file: path.map(create).transpose()?,
        })
    }

    pub fn writes(&self) -> &[RecordedRequest] {
        &self.writes
    }

    pub fn record(&mut self, request: &Request, status: u16) -> io::Result<()> {
        let separator = if self.writes.is_empty() { "" } else { "," };
        let write = RecordedRequest {
            method: request.method().to_owned(),
            url: redact_text(request.url()),
            body: redact("", &request.json().unwrap_or_default()),
            status,
        };
        let entry = serde_json::to_string_pretty(&write)?.replace('\n', "\n  ");
        self.writes.push(write);
        if let Some(file) = &mut self.file {
            // Overwrites the closing "\n]\n", so that the file is whole after every write.
            file.seek(SeekFrom::End(-3))?;
            file.write_all(format!("{separator}\n  {entry}\n]\n").as_bytes())?;
        }
        Ok(())
    }
}

/// The value of the member `name`, fit to be shown.
pub fn redact(name: &str, value: &Value) -> Value {
    let name = name.to_lowercase().replace(['_', '-'], "");
    let is_secret = SECRET_NAME_ENDINGS.iter().any(|end| name.ends_with(end));
    match value {
        Value::Null | Value::Bool(_) => value.clone(),
        _ if is_secret && value != "" => REDACTED.into(),
        Value::String(text) => redact_text(text).into(),
        Value::Array(items) => items.iter().map(|item| redact("", item)).collect(),
        Value::Object(members) => {
            // In `{"name": "DB_PASSWORD", "value": …}` the name says what the value is.
            let label = value["name"].as_str().unwrap_or_default();
            let redacted = members.iter().map(|(name, member)| {
                let meaning = if name == "value" { label } else { name };
                (name.clone(), redact(meaning, member))
            });
            redacted.collect()
        }
        Value::Number(_) => value.clone(),
    }
}

/// Hides a SAS signature in a URL, and a key or password in options or a connection string.
fn redact_text(text: &str) -> String {
    static ASSIGNMENT: LazyLock<Result<Regex, regex_lite::Error>> = LazyLock::new(|| {
        Regex::new(r#"(?i)((?:\bsig|password|accountkey)=)("[^"]*"|'[^']*'|["']?[^&;,\s"']+)"#)
    });
    match &*ASSIGNMENT {
        Ok(pattern) => pattern
            .replace_all(text, format!("${{1}}{REDACTED}"))
            .into(),
        Err(_) => REDACTED.to_owned(),
    }
}
