//! `plansight fmt`

use std::fs;

use crate::Folder;

const UNTIDY: &str = "select  a from t -- why\n";

fn tidy() -> String {
    Folder::new().run(&["fmt", "-e", UNTIDY]).stdout
}

#[test]
fn a_bad_statement_is_reported_and_printed_as_written() {
    let run = Folder::new().with("q.sql", "select  1;\nselect  from;").run(&["fmt", "q.sql"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, "SELECT 1;\n\nselect  from;\n"));
    assert!(run.stderr.starts_with("q.sql:2:9: error[SYNTAX_ERROR]"), "{}", run.stderr);
}

#[test]
fn check_names_the_files_that_would_change() {
    let windows = format!("\u{feff}{}", tidy().replace('\n', "\r\n"));
    let folder = Folder::new().with("a.sql", UNTIDY).with("b.sql", tidy()).with("c.sql", windows);
    let run = folder.run(&["fmt", "--check", "a.sql", "b.sql", "c.sql"]);
    assert_eq!((run.status, run.stdout.as_str()), (1, "Would reformat a.sql\n"));
    assert_eq!(folder.read("a.sql"), UNTIDY);
    assert_eq!(folder.run(&["fmt", "--check", "b.sql"]).status, 0);
}

#[test]
fn write_replaces_only_files_without_errors() {
    let folder = Folder::new().with("a.sql", UNTIDY).with("b.sql", "select  1; select from");
    assert_eq!(folder.run(&["fmt", "--write", "."]).status, 1);
    assert_eq!([folder.read("a.sql"), folder.read("b.sql")], [tidy(), "select  1; select from".to_owned()]);
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn write_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new().with("real.sql", UNTIDY).with("locked.sql", UNTIDY);
    fs::set_permissions(folder.path("real.sql"), PermissionsExt::from_mode(0o664)).unwrap();
    fs::set_permissions(folder.path("locked.sql"), PermissionsExt::from_mode(0o444)).unwrap();
    symlink("real.sql", folder.path("link.sql")).unwrap();
    assert_eq!(folder.run(&["fmt", "--write", "locked.sql", "link.sql"]).status, 2);
    assert!(folder.path("link.sql").is_symlink());
    assert_eq!([folder.read("real.sql"), folder.read("locked.sql")], [tidy(), UNTIDY.to_owned()]);
    assert_eq!(fs::metadata(folder.path("real.sql")).unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn what_cannot_be_formatted_in_place_is_refused() {
    let folder = Folder::new().with("l.jsonl", "{\"sql\": \"select 1\"}");
    for arguments in [&["fmt", "--write", "l.jsonl"][..], &["fmt", "--write", "-e", "select 1"]] {
        let run = folder.run(arguments);
        assert_eq!((run.status, run.stdout.as_str()), (2, ""));
    }
}
