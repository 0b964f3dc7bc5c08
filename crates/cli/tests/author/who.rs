//! `policy who`

use serde_json::{Value, json};

use super::{SCHEMA, policy};
use crate::Folder;

const VIEWS: &str = "
    CREATE VIEW lent SECURITY DEFINER AS SELECT id, lower(email) AS address FROM customers;
    CREATE VIEW own SECURITY INVOKER AS SELECT id, email FROM customers;
    CREATE VIEW both_ways SECURITY INVOKER AS SELECT email FROM own UNION ALL SELECT address FROM lent;
    CREATE VIEW ids SECURITY DEFINER AS SELECT id FROM customers WHERE email IS NOT NULL;";
const RULES: &str = r#""tables": [
    {"group": "admins", "privileges": ["GRANT_SELECT"]},
    {"user": "etl_\\d+|loader", "table": "customers", "privileges": ["SELECT"], "filter": "id > 5"},
    {"user": "broken", "table": "customers", "privileges": ["SELECT"], "filter": "id IN (SELECT id FROM orders)"},
    {"user": "south", "table": "customers", "privileges": ["SELECT"], "columns": [{"name": "email", "allow": false}]},
    {"group": "analysts", "table": "customers", "privileges": ["SELECT"],
     "columns": [{"name": "email", "mask": "'x'"}, {"name": "tax_id", "allow": false}]},
    {"user": "elsewhere", "table": "orders", "privileges": ["SELECT"]},
    {"group": "analysts", "table": "lent|own|both_ways|ids", "privileges": ["SELECT"]}]"#;

fn folder() -> Folder {
    policy(RULES).with("schema.sql", format!("{SCHEMA}{VIEWS}"))
}

fn who(arguments: &str) -> Value {
    let run = folder().ask(&format!("policy who --format json --catalog shop --schema sales {arguments}"));
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{run:?}"))
}

/// `access rule: names` for each set of readers, with `!` if they see more than directly.
fn outline(readers: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("*").to_owned();
    let line = |it: &Value| {
        let names: Vec<_> = it["who"].as_array().unwrap().iter().map(|subject| text(&subject["name"])).collect();
        let mark = if it["exceeds_direct"] == true { "!" } else { "" };
        format!("{}{mark} {}: {}", text(&it["access"]), text(&it["rule"]), names.join(" "))
    };
    readers.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_column_is_raw_filtered_masked_or_denied_for_everyone_whom_the_files_name() {
    let direct = &who("customers.email --view-owner admin")["direct"];
    let expected = [
        "raw tables[0]: admin admins",
        "filtered tables[1]: loader etl_…",
        "masked tables[4]: north analysts",
        "denied tables[3]: south",
        "denied tables: broken",
        "denied tables: interns region_north *",
    ];
    assert_eq!(outline(direct), expected);
    assert_eq!(direct[1]["filters"][0]["sql"], "id > 5");
    let mask =
        json!({"table": "shop.sales.customers", "column": "email", "sql": "'x'", "rule": "tables[4]", "line": 7});
    assert_eq!(direct[2]["masks"], json!([mask]));
    assert!(direct[4]["failure"].as_str().unwrap().contains("shop.sales.orders"));
}

#[test]
fn a_mask_on_one_column_leaves_the_others_raw() {
    assert!(outline(&who("customers.id")["direct"]).contains(&"raw tables[4]: north analysts".to_owned()));
    let analysts = &who("customers")["direct"][3];
    assert_eq!((&analysts["access"], &analysts["denied_columns"]), (&json!("masked"), &json!(["tax_id"])));
}

#[test]
fn a_definer_view_lends_its_owners_sight_and_an_invoker_view_does_not() {
    let answer = who("customers.email --view-owner admin");
    let views = answer["views"].as_array().unwrap();
    let heads: Value = views.iter().map(|view| json!([view["view"], view["columns"], view["owner"]])).collect();
    let expected = json!([
        ["shop.sales.both_ways", ["email"], null],
        ["shop.sales.lent", ["address"], "admin"],
        ["shop.sales.own", ["email"], null],
    ]);
    assert_eq!((heads, &answer["gaps"]), (expected, &json!([])));
    assert_eq!(outline(&views[0]["readers"])[1..], ["raw! tables[6]: north analysts"]);
    assert_eq!(outline(&views[1]["readers"]), ["raw tables[0]: admin admins", "raw! tables[6]: north south analysts"]);
    assert_eq!(outline(&views[2]["readers"])[1..], ["masked tables[6]: north analysts"]);
    assert_eq!(who("lent.address --view-owner admin")["views"][0]["view"], "shop.sales.both_ways");
}

#[test]
fn an_owner_lends_only_what_it_may_pass_on_and_an_unknown_one_is_a_gap() {
    assert_eq!(outline(&who("customers.email --view-owner loader")["views"][1]["readers"]), [""; 0]);
    assert!(who("customers.email")["gaps"][0].as_str().unwrap().starts_with("shop.sales.lent runs with"));
}

#[test]
fn it_agrees_with_check_for_each_user() {
    let folder = folder();
    for column in ["id", "email", "tax_id"] {
        let (mut log, mut denied) = (String::new(), Vec::new());
        for readers in who(&format!("customers.{column}"))["direct"].as_array().unwrap() {
            for user in readers["who"].as_array().unwrap().iter().filter(|subject| subject["kind"] == "user") {
                log += &format!(
                    "{}\n",
                    json!({"user": user["name"], "sql": format!("SELECT {column} FROM shop.sales.customers")})
                );
                denied.push(if readers["access"] == "denied" { readers["rule"].clone() } else { Value::Null });
            }
        }
        std::fs::write(folder.path("log.jsonl"), log).unwrap();
        assert_eq!(denied.len(), 5);
        assert_eq!(folder.ask("check --format jsonl log.jsonl").each("/error/denial/rule"), json!(denied));
    }
}

#[test]
fn a_name_is_read_as_sql_has_it_and_a_wrong_one_gets_a_suggestion() {
    assert_eq!(who(r#"'Shop."sales".CUSTOMERS.Email'"#)["column"], "email");
    for (name, hint) in
        [("shop.sales.custmers", "'customers'?"), ("shop.sales.customers.emial", "'email'?"), ("''", "--metadata")]
    {
        let run = folder().ask(&format!("policy who {name}"));
        assert!(run.status == 2 && run.stderr.contains(hint), "{run:?}");
    }
}

/// Each of so many groups meets each of so many views, which would not finish if every pair were tried.
#[test]
fn thousands_of_views_and_rules_take_linear_time() {
    const COUNT: usize = 4_000;
    let each = |text: &str| (0..COUNT).map(|at| text.replace('#', &at.to_string())).collect::<String>();
    let views = each("CREATE TABLE t# (id bigint); CREATE VIEW v# SECURITY DEFINER AS SELECT id FROM orders;");
    let rules = each(
        r#"{"group": "g#", "schema": "sales", "table": "orders", "privileges": ["SELECT"], "filter": "id = #"},
           {"group": "g#", "table": "v#|t#", "privileges": []},"#,
    );
    let folder = policy(&format!(r#""tables": [{rules} {{"privileges": ["SELECT", "GRANT_SELECT"]}}]"#))
        .with("schema.sql", format!("{SCHEMA}{views}"))
        .with("groups.txt", each("g#:u#\n"));
    let run = folder.ask("policy who --view-owner admin shop.sales.orders");
    assert_eq!(run.stdout.matches("\nThrough ").count(), COUNT, "{}", run.stderr);
    // Each view is closed to one group and its member, and spares all others their filter.
    assert_eq!(run.stdout.matches(&format!(", {} more\n", 2 * (COUNT - 1) - 12)).count(), COUNT);
    assert_eq!(run.stdout.matches("more than they can see directly").count(), COUNT);
}
