//! A Terraform module around one resource, of any provider.

use crate::hcl::{Body, quote};
use crate::markdown::{self, code};
use crate::{File, notice};

pub struct Module {
    pub folder: String,
    /// The README's title and opening, in Markdown.
    pub introduction: String,
    pub required_version: String,
    pub provider: Provider,
    pub resource_type: String,
    pub inputs: Vec<Input>,
    pub validations: Vec<Validation>,
    /// What the outputs share.
    pub locals: Body,
    pub outputs: Vec<Output>,
}

pub struct Provider {
    pub name: String,
    pub source: String,
    pub version: String,
}

/// An argument or block of the resource: a variable at the top level, an object's key below it.
pub struct Input {
    pub name: String,
    pub description: String,
    pub required: bool,
    pub form: Form,
}

pub enum Form {
    Argument {
        constraint: String,
        secret: bool,
    },
    /// At most one block.
    Object(Vec<Input>),
    /// One block for each item.
    List(Vec<Input>),
}

pub struct Validation {
    pub variable: String,
    pub condition: String,
    pub message: String,
}

pub struct Output {
    pub name: &'static str,
    pub value: &'static str,
    pub description: &'static str,
}

impl Module {
    pub fn files(self) -> Vec<File> {
        let file = |name: &str, text| File {
            path: format!("{}/{name}", self.folder),
            text,
        };
        let hcl = |name, body: Body| file(name, format!("# {}\n\n{}", notice(), body.text()));
        let resource = Body::default().block(
            &format!("resource {} \"this\"", quote(&self.resource_type)),
            pass_on(&self.inputs, "var"),
        );
        vec![
            file("README.md", self.readme()),
            hcl("versions.tf", self.versions()),
            hcl("variables.tf", self.variables()),
            hcl("main.tf", resource),
            hcl("outputs.tf", outputs(self.locals, &self.outputs)),
        ]
    }

    fn versions(&self) -> Body {
        let provider = Body::default()
            .argument("source", quote(&self.provider.source))
            .argument("version", quote(&self.provider.version));
        let providers = Body::default().argument(&self.provider.name, provider.in_braces());
        let settings = Body::default()
            .argument("required_version", quote(&self.required_version))
            .block("required_providers", providers);
        Body::default().block("terraform", settings)
    }

    fn variables(&self) -> Body {
        self.inputs.iter().fold(Body::default(), |file, input| {
            let validations = self.validations.iter();
            let body = validations
                .filter(|validation| validation.variable == input.name)
                .fold(input.declaration(), |body, validation| {
                    let rule = Body::default()
                        .argument("condition", &validation.condition)
                        .argument("error_message", quote(&validation.message));
                    body.block("validation", rule)
                });
            file.block(&format!("variable {}", quote(&input.name)), body)
        })
    }

    fn readme(&self) -> String {
        let inputs = self.inputs.iter().map(|input| {
            let kind = match &input.form {
                Form::Argument { constraint, .. } => constraint,
                Form::Object(_) => "object",
                Form::List(_) => "list(object)",
            };
            let default = input.default().map_or("required".to_owned(), code);
            let description = input.description.clone();
            [code(&input.name), code(kind), default, description]
        });
        let outputs = self.outputs.iter();
        let outputs = outputs.map(|output| [code(output.name), output.description.to_owned()]);
        markdown::page(&[
            self.introduction.clone(),
            "## Inputs".to_owned(),
            "[variables.tf](variables.tf) has the keys of each object.".to_owned(),
            markdown::table(["Name", "Type", "Default", "Description"], inputs),
            "## Outputs".to_owned(),
            markdown::table(["Name", "Description"], outputs),
        ])
    }
}

impl Input {
    /// Null leaves the choice to the provider, so that a default is stated in one place.
    fn default(&self) -> Option<&'static str> {
        match self.form {
            _ if self.required => None,
            Form::List(_) => Some("[]"),
            Form::Argument { .. } | Form::Object(_) => Some("null"),
        }
    }

    fn declaration(&self) -> Body {
        let body = Body::default()
            .argument("description", quote(&self.description))
            .argument("type", self.constraint());
        match self.default() {
            None => body.argument("nullable", "false"),
            Some("null") => body.argument("default", "null"),
            Some(empty) => body
                .argument("default", empty)
                .argument("nullable", "false"),
        }
    }

    fn constraint(&self) -> String {
        let object = |keys: &[Self]| {
            let body = keys.iter().fold(Body::default(), |body, key| {
                body.argument(&key.name, key.constraint_as_key())
            });
            format!("object({})", body.in_braces())
        };
        match &self.form {
            Form::Argument { constraint, .. } => constraint.clone(),
            Form::Object(keys) => object(keys),
            Form::List(keys) => format!("list({})", object(keys)),
        }
    }

    fn constraint_as_key(&self) -> String {
        let constraint = self.constraint();
        match self.default() {
            None => constraint,
            Some("null") => format!("optional({constraint})"),
            Some(empty) => format!("optional({constraint}, {empty})"),
        }
    }
}

/// The body that hands each key of the object `from` to the resource: arguments, then blocks.
fn pass_on(inputs: &[Input], from: &str) -> Body {
    let arguments = inputs.iter().fold(Body::default(), |body, input| {
        let name = &input.name;
        match input.form {
            Form::Argument { secret: true, .. } => {
                body.argument(name, format!("sensitive({from}.{name})"))
            }
            Form::Argument { .. } => body.argument(name, format!("{from}.{name}")),
            Form::Object(_) | Form::List(_) => body,
        }
    });
    inputs.iter().fold(arguments, |body, input| {
        let name = &input.name;
        let (keys, items) = match &input.form {
            Form::Argument { .. } => return body,
            // `== null` would be sensitive as soon as one leaf of the object is; a splat is not.
            Form::Object(keys) => (keys, format!("{from}.{name}[*]")),
            Form::List(keys) => (keys, format!("{from}.{name}")),
        };
        let dynamic = Body::default()
            .argument("for_each", items)
            .block("content", pass_on(keys, &format!("{name}.value")));
        body.block(&format!("dynamic {}", quote(name)), dynamic)
    })
}

fn outputs(locals: Body, outputs: &[Output]) -> Body {
    let file = Body::default().block("locals", locals);
    outputs.iter().fold(file, |file, output| {
        let body = Body::default()
            .argument("description", quote(output.description))
            .argument("value", output.value);
        file.block(&format!("output {}", quote(output.name)), body)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(name: &str, required: bool, form: Form) -> Input {
        Input {
            name: name.to_owned(),
            description: "Uses ${HOME}.".to_owned(),
            required,
            form,
        }
    }

    fn login() -> Input {
        let text = |secret| Form::Argument {
            constraint: "string".to_owned(),
            secret,
        };
        let keys = vec![input("key", true, text(true))];
        let login = vec![
            input("keys", false, Form::List(keys)),
            input("user", false, text(false)),
        ];
        input("login", false, Form::Object(login))
    }

    #[test]
    fn nested_blocks_become_one_typed_variable() {
        let expected = r#"description = "Uses $${HOME}."
type = object({
  keys = optional(list(object({
    key = string
  })), [])
  user = optional(string)
})
default = null
"#;
        assert_eq!(login().declaration().text(), expected);
    }

    #[test]
    fn every_leaf_is_passed_on_and_secrets_are_marked() {
        let expected = r#"dynamic "login" {
  for_each = var.login[*]

  content {
    user = login.value.user

    dynamic "keys" {
      for_each = login.value.keys

      content {
        key = sensitive(keys.value.key)
      }
    }
  }
}
"#;
        assert_eq!(pass_on(&[login()], "var").text(), expected);
    }
}
