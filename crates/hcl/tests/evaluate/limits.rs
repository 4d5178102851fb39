use poolwright_hcl::{Inputs, evaluate};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{folder, run};

#[track_caller]
fn check_refused(text: &str) {
    let evaluation = run(text);
    assert!(!evaluation.problems.is_empty());
    for problem in &evaluation.problems {
        assert_eq!(
            problem.finding.rule, "config/limit",
            "{}",
            problem.finding.message
        );
    }
}

/// Locals `a0` to `aN`, each made by `link` from the next, which it calls `@`.
fn chain(length: usize, link: &str) -> String {
    let links: String = (0..length)
        .map(|n| {
            format!(
                "a{n} = {}\n",
                link.replace('@', &format!("local.a{}", n + 1))
            )
        })
        .collect();
    format!("locals {{\n{links}a{length} = \"x\"\n}}")
}

#[test]
fn deep_nesting_is_refused() {
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("!", ""),
        ("1 + ", ""),
        ("true ? 1 : ", ""),
        ("\"${", "}\""),
        ("{a = ", "}"),
    ] {
        check_refused(&format!(
            "locals {{\na = {}1{}\n}}",
            open.repeat(20_000),
            close.repeat(20_000)
        ));
    }
    check_refused(&chain(2_100, "@"));
    check_refused(&chain(150, "[@]"));
}

#[test]
fn values_that_explode_are_refused() {
    check_refused(&chain(20, "[@, @]"));
    check_refused(&chain(30, "\"${@}${@}\""));
    for expr in [
        "setproduct(range(999), range(999), range(999))",
        "format(\"%99999999999d\", 1)",
        "indent(1e15, \"\\n\")",
        "replace(format(\"%9999s\", 1), \" \", format(\"%9999s\", 1))",
    ] {
        check_refused(&format!("locals {{ a = {expr} }}"));
    }
    check_refused("resource \"a\" \"b\" { count = 1e12 }");
    check_refused(&"#".repeat(5 << 20));
}

#[test]
fn endless_work_is_refused() {
    check_refused(
        "locals {\nr = range(999)\nbig = format(\"%999999s\", 1)\na = [for x in local.r : [for y in local.r : local.big == local.big]]\n}",
    );
    check_refused("locals { a = templatefile(\"t\", {}) }\n#- t\n${templatefile(\"t\", {})}");
}

fn expression() -> impl Strategy<Value = String> {
    let leaves = [
        "null",
        "true",
        "0",
        "-1",
        "2.5",
        "1e15",
        "\"\"",
        "\"é%s%\"",
        "\"::/0\"",
        "\"10.0.0.0/8\"",
        "[]",
        "{}",
        "var.v",
        "a.b",
        "local.a",
    ];
    let functions = "chunklist cidrhost cidrsubnet cidrsubnets coalesce concat contains distinct element flatten format formatlist indent join length lookup matchkeys merge one parseint range regex replace sensitive setproduct setsubtract slice split substr sum tomap toset transpose try zipmap";
    prop::sample::select(leaves.to_vec())
        .prop_map(str::to_owned)
        .prop_recursive(4, 24, 3, move |inner| {
            let forms = [
                "[A, B]",
                "{a = A, (B) = 1}",
                "(A)[B]",
                "(A)[*].a",
                "(A ? B : A)",
                "(A % B)",
                "(A == B)",
                "\"x${A}\"",
                "{for k, v in A : k => B...}",
            ];
            let form = (
                prop::sample::select(forms.to_vec()),
                inner.clone(),
                inner.clone(),
            )
                .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b));
            let name = prop::sample::select(functions.split(' ').collect::<Vec<_>>());
            let call = (name, prop::collection::vec(inner, 1..4))
                .prop_map(|(name, arguments)| format!("{name}({})", arguments.join(", ")));
            prop_oneof![form, call]
        })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_gives_a_result_whose_problems_have_a_place(expr in expression(), cut in 0_usize..400) {
        let text = format!("variable \"v\" {{}}\nresource \"a\" \"b\" {{}}\nlocals {{ a = {expr} }}\n");
        let damaged: String = text.chars().enumerate().filter(|(at, _)| *at != cut).map(|(_, c)| c).collect();
        for problem in evaluate(folder(&damaged).path(), &Inputs::default()).unwrap().problems {
            let site = problem.finding.origin.site.unwrap();
            prop_assert!(!site.text().is_empty() && !problem.finding.help.is_empty());
        }
    }
}
