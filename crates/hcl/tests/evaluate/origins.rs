use poolwright_core::value::Value;

use crate::{line_of, problems, run};

#[track_caller]
fn check(value: &Value, site: &str) {
    assert_eq!(line_of(value.origin.site.as_ref()), site);
}

const POOL_MODULE: &str = r#"
#- pool/main.tf
variable "name" {}
variable "spot" { default = false }
variable "slots" { default = 1 }
variable "image" { type = object({ sku = string }) }
variable "start_task" {
  type = object({
    retries       = optional(number, 3)
    user_identity = object({ user_name = string })
  })
}
resource "a" "b" {
  name     = "pool-${lower(var.name)}"
  priority = var.spot ? "Spot" : "Regular"
  slots    = var.slots
  own      = "literal"
  image {
    sku = var.image.sku
  }
  dynamic "start_task" {
    for_each = var.start_task[*]
    iterator = task
    content {
      retries = task.value.retries
      dynamic "user_identity" {
        for_each = task.value.user_identity == null ? [] : [task.value.user_identity]
        content {
          user_name = sensitive(try(user_identity.value.user_name, null))
        }
      }
    }
  }
}
"#;

const INPUTS: &str = r#"
  name = "A"
  spot = true
  image = {
    sku = local.sku
  }
  start_task = {
    user_identity = {
      user_name = "x"
    }
  }
}
locals {
  sku = "server"
}"#;

fn check_callers_lines(body: &Value) {
    check(body, r#"module "outer" {"#);
    check(body.get("name"), r#"name = "A""#);
    check(body.get("priority"), "spot = true");
    check(body.get("own"), r#"own      = "literal""#);
    check(body.get("image").first(), "image = {");
    let sku = body.get("image").first().get("sku");
    check(sku, "sku = local.sku");
    assert_eq!(line_of(sku.origin.definition.as_ref()), r#"sku = "server""#);
    let task = body.get("start_task").first();
    check(task, "start_task = {");
    check(task.get("retries"), "start_task = {");
    check(task.get("user_identity"), "user_identity = {");
    check(task.get("user_identity").first(), "user_identity = {");
    check(
        task.get("user_identity").first().get("user_name"),
        r#"user_name = "x""#,
    );
}

#[test]
fn a_value_keeps_its_callers_line() {
    let evaluation = run(&format!(
        "module \"outer\" {{\nsource = \"./pool\"{INPUTS}{POOL_MODULE}"
    ));
    assert_eq!(problems(&evaluation), [""; 0]);
    let body = &evaluation.resources[0].body;
    check_callers_lines(body);
    check(body.get("slots"), r#"module "outer" {"#);
    assert!(
        evaluation
            .secret_spans
            .iter()
            .any(|span| span.text() == r#""x""#)
    );
}

#[test]
fn the_outermost_caller_has_the_line() {
    let names = ["name", "spot", "image", "start_task"];
    let declared = names
        .map(|name| format!("variable \"{name}\" {{}}\n"))
        .concat();
    let passed = names.map(|name| format!("{name} = var.{name}\n")).concat();
    let wrapper = format!(
        "\n#- wrapper/main.tf\n{declared}module \"inner\" {{\nsource = \"../pool\"\n{passed}}}"
    );
    let evaluation = run(&format!(
        "module \"outer\" {{\nsource = \"./wrapper\"{INPUTS}{wrapper}{POOL_MODULE}"
    ));
    let body = &evaluation.resources[0].body;
    check_callers_lines(body);
    check(body.get("slots"), r#"module "inner" {"#);
    let path = &body.get("own").origin.site.as_ref().unwrap().file.path;
    assert!(path.ends_with("pool/main.tf") && !path.to_string_lossy().contains(".."));
}

#[test]
fn a_named_value_is_blamed_where_it_is_used_and_shown_where_it_is_spelt() {
    let main = r#"variable "pools" { type = map(object({ size = string })) }
resource "a" "b" {
  for_each = var.pools
  size = each.value.size
  one { x = 1 }
}"#;
    for (file, spelt) in [
        (
            "terraform.tfvars\npools = { k = {\nsize = \"D2\"\n} }",
            r#"size = "D2""#,
        ),
        (
            "terraform.tfvars.json\n{\"pools\": {\"k\": {\n\"size\": \"D2\"\n}}}",
            r#""size": "D2""#,
        ),
    ] {
        let evaluation = run(&format!("{main}\n#- {file}"));
        let body = &evaluation.resources[0].body;
        check(body.get("size"), "size = each.value.size");
        assert_eq!(line_of(body.get("size").origin.definition.as_ref()), spelt);
        assert_eq!(
            body.origin.site.as_ref().unwrap().text(),
            r#"resource "a" "b""#
        );
        assert_eq!(
            body.get("one")
                .first()
                .get("x")
                .origin
                .site
                .as_ref()
                .unwrap()
                .text(),
            "x = 1"
        );
    }
}
