//! A policy that says something other than its author meant does not load.

use serde_json::json;

use super::policy;
use crate::Folder;

const EMAIL: &str = "--user south -e 'SELECT email FROM shop.sales.customers'";
const MASK: &str = r#""columns": [{"name": "email", "mask": "'x'"}]"#;

/// A rule with these keys, and then one that lets everyone read everything.
fn before_an_open_rule(keys: &str) -> Folder {
    policy(&format!(r#""tables": [{{"privileges": ["SELECT"], {keys}}}, {{"privileges": ["SELECT"]}}]"#))
}

#[track_caller]
fn assert_masked(folder: &Folder) {
    let run = folder.ask(&format!("rewrite {EMAIL}"));
    assert!(run.status == 0 && run.stdout.contains("'x'"), "{run:?}");
}

#[track_caller]
fn assert_refused(run: crate::Run, cause: &str) {
    assert!(run.status == 2 && run.stdout.is_empty() && run.stderr.contains(cause), "{cause}: {run:?}");
}

#[test]
fn a_column_rule_in_another_letter_case_leaves_nothing_open() {
    let columns = r#""columns": [{"name": "Email", "mask": "'x'"}, {"name": "TAX_ID", "allow": false}]"#;
    let folder = before_an_open_rule(&format!(r#""table": "customers", {columns}"#));
    let folder = folder.with("plansight.toml", "version = 1");
    let run = folder.ask(&format!("rewrite {EMAIL}"));
    assert!(run.status == 1 && (run.stdout + &run.stderr).contains("spells it with a capital"));
    let status =
        |command| folder.ask(&format!("{command} --user south -e 'SELECT tax_id FROM shop.sales.customers'")).status;
    assert_eq!(["rewrite", "explain", "check --config plansight.toml", "check"].map(status), [1, 1, 1, 0]);
    let who = folder.ask("policy who --format jsonl shop.sales.customers.email");
    assert_eq!(who.each("/direct/0/access"), json!(["masked"]));
}

#[test]
fn a_rule_can_cover_a_columns_next_name() {
    let columns = r#""columns": [{"name": "email", "mask": "'x'"}, {"name": "contact", "mask": "'x'"}]"#;
    assert_masked(&before_an_open_rule(&format!(r#""table": "customers", {columns}"#)));
}

#[test]
fn every_error_of_lint_keeps_every_command_from_running() {
    let cases = [
        (format!(r#""table": "Customers", {MASK}"#), "UPPER_CASE_NAME"),
        (format!(r#""role": "analyst", {MASK}"#), "ROLE_NEVER_HELD"),
        (format!(r#""group": "Analysts", {MASK}"#), "UNKNOWN_GROUP"),
        (format!(r#""user": "north, south", {MASK}"#), "STRAY_CHARACTER"),
        (format!(r#""table": "customers ", {MASK}"#), "STRAY_CHARACTER"),
        (format!(r#""table": "sales.customers", {MASK}"#), "STRAY_CHARACTER"),
        (format!(r#""table": "cust%", {MASK}"#), "STRAY_CHARACTER"),
        (format!(r#""table": "customers", {}"#, MASK.replace("email", "emial")), "UNKNOWN_COLUMN"),
        (r#""table": "customers", "filter": "region = ‘north’""#.to_owned(), "INVALID_ROW_FILTER"),
        (r#""table": "customers", "filter": "regoin = 'north'""#.to_owned(), "INVALID_ROW_FILTER"),
        (r#""table": "customers", "filter": "id IN (SELECT id FROM customers)""#.to_owned(), "PROTECTION_FAILS"),
        (format!(r#""user": ".*"}}, {{"privileges": ["SELECT"], {MASK}"#), "SHADOWED_RULE"),
        (r#""user": "admin"}, {"privileges": [], "table": "Customers""#.to_owned(), "UPPER_CASE_NAME"),
        (r#""user": "south"}, {"privileges": [], "user": "south""#.to_owned(), "SHADOWED_RULE"),
    ];
    for (keys, name) in cases {
        let folder = before_an_open_rule(&keys).with("plansight.toml", "version = 1").with("q.sql", "SELECT 1");
        let name = format!("error[{name}]");
        assert!(folder.ask("policy lint").stdout.contains(&name), "{keys}");
        for command in [
            "rewrite q.sql",
            "explain q.sql",
            "lineage q.sql",
            "check q.sql --config plansight.toml",
            "policy test none.toml",
            "policy who shop.sales.orders",
        ] {
            assert_refused(folder.ask(command), &name);
        }
        assert_eq!(folder.ask("check --user admin q.sql").status, 0, "Trino loads {keys}");
    }
}

#[test]
fn a_guard_that_misses_whom_it_names_does_not_load() {
    let check = |keys: &str| {
        let config = format!("version = 1\n[[guards]]\nname = 'g'\ntype = 'read_only'\n{keys}");
        policy("").with("plansight.toml", config).ask(&format!("check --config plansight.toml {EMAIL}"))
    };
    for (scope, name) in [
        ("groups = 'Analysts'", "UNKNOWN_GROUP"),
        ("groups = ['admins', 'team_*']", "UNKNOWN_GROUP"),
        ("users = 'north, south'", "STRAY_CHARACTER"),
    ] {
        assert_refused(check(scope), &format!("error[{name}]: Guard 'g'"));
        assert_eq!(check(&format!("{scope}\naction = 'warn'")).status, 0);
    }
    assert_eq!(check("groups = ['interns', 'region_*']").status, 0);
}

#[test]
fn a_stray_character_in_a_column_is_found_without_metadata() {
    for name in ["email ", "e\u{200b}mail", r#"\"email\""#, "email, tax_id"] {
        let folder = before_an_open_rule(&MASK.replace("email", name));
        assert_refused(folder.say("rewrite --rules rules.json -e 'SELECT 1'"), "STRAY_CHARACTER");
    }
}

fn masking_analysts(groups: &str) -> Folder {
    before_an_open_rule(&format!(r#""group": "analysts", {MASK}"#)).with("groups.txt", groups)
}

#[test]
fn a_group_line_that_trino_would_misread_is_named_with_the_cause() {
    let cases = [
        ("analysts:north,south # for now", "2:22", "a comment"),
        ("analysts:north,south#temp", "2:21", "a comment"),
        ("analysts:north,south // for now", "2:22", "a comment"),
        ("analysts:north;south", "2:15", "a ';'"),
        ("analysts:north,south;", "2:21", "a ';'"),
        ("analysts:north|south", "2:15", "a '|'"),
        ("analysts:north south", "2:15", "white space"),
        ("analysts:north\tsouth", "2:15", "white space"),
        ("analysts:\"north\",\"south\"", "2:10", "a quote"),
        ("analysts:north,'south'", "2:16", "a quote"),
        ("analysts:north,“south”", "2:16", "a quote"),
        ("\"analysts\":north,south", "2:1", "a quote"),
        ("analysts:north，south", "2:15", "a full-width comma"),
        ("analysts:north,\u{200b}south", "2:16", "an invisible character (U+200B)"),
        ("\u{feff}analysts:north,south", "2:1", "an invisible character (U+FEFF)"),
        ("analysts:x:1001:south,north", "2:11", "/etc/group"),
        ("analysts: [north, south]", "2:11", "'['"),
        ("analysts:north,south.", "2:21", "'.'"),
        ("analysts:*", "2:10", "a '*'"),
        ("admins,analysts:south", "2:7", "a ','"),
        ("analysts:north,s\u{43e}uth", "2:17", "U+043E"),
        ("analysts:north,admins", "2:16", "is a group"),
        (":south", "2:1", "the name of a group"),
        ("analysts,south", "2:1", "CSV"),
    ];
    for (line, place, cause) in cases {
        let run = masking_analysts(&format!("admins:admin\n{line}\n")).ask(&format!("rewrite {EMAIL}"));
        assert!(run.stderr.starts_with(&format!("groups.txt:{place}: ")), "{line}: {run:?}");
        assert_refused(run, cause);
    }
}

#[test]
fn a_group_file_that_trino_reads_as_meant_loads() {
    for groups in [
        "# teams\r\n\r\n analysts : north ,\u{a0}south, \r\n",
        "analysts:north\ranalysts:south",
        "Domain Users:o'brien,josé,svc/host@EXAMPLE.COM,CORP\\j.doe-1\nanalysts:south",
        "# exact: Mary Major\nanalysts:Mary Major,south",
    ] {
        assert_masked(&masking_analysts(groups));
    }
}

#[test]
fn rules_and_guards_for_groups_need_some() {
    for empty in ["", "\n", "# nobody yet\n"] {
        assert_refused(masking_analysts(empty).ask(&format!("rewrite {EMAIL}")), "the group file is empty");
        let guard = "version = 1\n[[guards]]\nname = 'g'\ntype = 'read_only'\ngroups = ['analysts']";
        let folder = policy("").with("groups.txt", empty).with("plansight.toml", guard);
        assert_refused(folder.ask(&format!("check --config plansight.toml {EMAIL}")), "no group file with a group");
    }
    let without = masking_analysts("").say(&format!("rewrite --rules rules.json --metadata schema.sql {EMAIL}"));
    assert_refused(without, "has no group file");
}
