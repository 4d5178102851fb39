//! Write-only values under real terraform and real tofu: sent when they change, and never lost.

use std::fs;

use serde_json::{Value as Json, json};

use crate::stack::{POOL, Stack, each_engine, pool_id, with_user};
use crate::support::{Ran, SECRET_MARK, TWO_NODES, pool};

fn with_blob_mount(credential: &str) -> String {
    let blob = format!(
        "account_name = \"a\"\ncontainer_name = \"c\"\nrelative_mount_path = \"m\"\n{credential}"
    );
    pool(
        POOL,
        &format!("{TWO_NODES}mount {{\nazure_blob_file_system {{\n{blob}\n}}\n}}"),
    )
}

fn mounted_with(stack: &Stack) -> Json {
    let blob =
        &stack.stored()["properties"]["mountConfiguration"][0]["azureBlobFileSystemConfiguration"];
    json!([blob["accountKey"], blob["sasKey"]])
}

fn import_again(stack: &Stack) {
    stack
        .run(&["state", "rm", "poolwright_batch_pool.this"])
        .exits(0);
    stack
        .run(&["import", "poolwright_batch_pool.this", &pool_id()])
        .exits(0);
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_rotated_secret_is_sent_and_never_stored_or_logged() {
    let variable = format!(
        "variable \"password\" {{\n ephemeral = true\n default = \"first-{SECRET_MARK}\"\n}}\n"
    );
    each_engine(&(variable + &with_user("var.password")), |stack| {
        stack.converge();
        stack.edit("first-", "second-");
        let traced = Ran::of(
            stack
                .command(&["apply", "-auto-approve"])
                .env("TF_LOG", "trace"),
        );
        traced
            .exits(0)
            .says("This change drains the pool")
            .never_says(SECRET_MARK);
        stack.plan().exits(0);
        assert_eq!(
            stack.stored()["properties"]["userAccounts"][0]["password"],
            format!("second-{SECRET_MARK}")
        );
        assert!(!stack.state_text().contains(SECRET_MARK));
    });
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_switch_of_credential_is_sent_after_an_import_and_on_the_way_back() {
    let (key, sas) = ("account_key = \"K\"", "sas_key = \"S\"");
    each_engine(&with_blob_mount(key), |stack| {
        stack.converge();
        import_again(&stack);
        assert!(stack.converge().1.is_empty());
        stack.edit(key, sas);
        stack.converge();
        assert_eq!(mounted_with(&stack), json!([null, "S"]));
        stack.edit(sas, key);
        stack.converge();
        assert_eq!(mounted_with(&stack), json!(["K", null]));
    });
}

#[test]
#[ignore = "needs terraform and tofu"]
fn a_secret_that_turned_null_is_unchanged_and_no_other_change_erases_it() {
    let linux = "\"pw\"\nlinux_user_configuration {\nssh_private_key = \"KEY\"\n}";
    each_engine(&with_user(linux), |stack| {
        let key = || {
            stack.stored()["properties"]["userAccounts"][0]["linuxUserConfiguration"]["sshPrivateKey"].clone()
        };
        stack.converge();
        stack.edit("\"KEY\"", "null");
        stack.plan().exits(0);
        stack.edit("\"Admin\"", "\"NonAdmin\"");
        stack
            .apply()
            .exits(1)
            .says("SecretNotAvailable")
            .says("ssh_private_key");
        assert_eq!((stack.emulator.writes().len(), key()), (1, json!("KEY")));
        stack.edit("null", "\"\"");
        stack.converge();
        assert_eq!(key(), Json::Null);
    });
}

#[test]
#[ignore = "needs terraform and tofu"]
fn an_ignored_password_is_not_sent_along_with_another_change() {
    let ignoring = "lifecycle {\nignore_changes = [user_accounts[0].password]\n}\nfixed_scale {";
    each_engine(
        &with_user("\"first\"").replace("fixed_scale {", ignoring),
        |stack| {
            stack.converge();
            stack.edit("\"first\"", "\"second\"");
            stack.edit("nodes = 2", "nodes = 3");
            stack.converge();
            stack.edit("\"Admin\"", "\"NonAdmin\"");
            stack.apply().exits(1).says("SecretNotAvailable");
            assert_eq!(
                stack.stored()["properties"]["userAccounts"][0]["password"],
                "first"
            );
        },
    );
}

#[test]
#[ignore = "needs terraform and tofu"]
fn an_imported_pool_plans_under_ignore_changes() {
    each_engine(
        &with_user("\"pw\"").replace("\"Admin\"", "\"NonAdmin\""),
        |stack| {
            stack.converge();
            import_again(&stack);
            let main = fs::read_to_string(stack.dir.join("main.tf")).unwrap();
            let ignoring = main.replace(
                "fixed_scale {",
                "lifecycle {\nignore_changes = all\n}\nfixed_scale {",
            );
            stack.edit(&main, &ignoring);
            assert!(stack.converge().1.is_empty());
        },
    );
}
