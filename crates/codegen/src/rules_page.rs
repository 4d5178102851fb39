//! The list of rules.

use poolwright_core::finding::Category;
use poolwright_core::rules;

use crate::File;
use crate::markdown::{self, code};

const INTRODUCTION: &str = "\
# Rules

`poolwright check` and the provider's plan run these rules on every pool. A finding is an error when the pool is sure to
fail, and a warning when there is doubt. A rule that needs an unknown value stays silent, and `check` lists it as not checked.

To switch one off, pass its id to `--ignore`, or list it in the pool's `ignore_rules`.

Findings whose id starts with `schema/` are not listed here. They report an argument that is missing, unknown, or not of
the type and values that [the resource's page](batch-pool.md) gives.";

const CATEGORIES: [(Category, &str); 4] = [
    (Category::Invalid, "Terraform or Azure refuses the pool."),
    (
        Category::Broken,
        "Azure accepts the pool, and it never works.",
    ),
    (
        Category::Retired,
        "Something is past, or close to, its end of support.",
    ),
    (Category::Risky, "The pool works, with a surprise."),
];

pub fn page() -> File {
    let mut paragraphs = vec![INTRODUCTION.to_owned()];
    for (category, meaning) in CATEGORIES {
        let rules = rules::all().filter(|rule| rule.category == category);
        let mut rules: Vec<_> = rules.collect();
        rules.sort_by_key(|rule| rule.id);
        let rows = rules.iter().map(|rule| {
            let explanation = format!("{} [Source]({})", rule.explanation, rule.source);
            [code(rule.id), explanation]
        });
        paragraphs.extend([
            format!("## Category {}", code(category.as_str())),
            meaning.to_owned(),
            markdown::table(["Rule", "Why"], rows),
        ]);
    }
    File {
        path: "docs/rules.md".to_owned(),
        text: markdown::page(&paragraphs),
    }
}
