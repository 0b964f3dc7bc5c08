//! Runs the commands that the manual shows, and compares their output with what it shows.
//!
//! A command is a line of a `console` block that starts with `$ plansight`. `REWRITE=1` refreshes the output.

use std::path::Path;
use std::{env, fs};

use crate::{Run, program};

#[test]
fn the_readme_shows_real_output() {
    compare("README.md");
}

#[test]
fn the_command_line_page_shows_real_output() {
    compare("docs/command-line.md");
}

#[test]
fn the_statements_page_shows_real_output() {
    compare("docs/statements.md");
}

#[test]
fn the_rewrite_page_shows_real_output() {
    compare("docs/rewrite.md");
}

#[test]
fn the_distribution_page_shows_real_output() {
    compare("docs/distribution.md");
}

fn compare(page: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let shown = fs::read_to_string(root.join(page)).unwrap().replace("\r\n", "\n");
    let (mut actual, mut commands) = (String::new(), 0);
    let (mut is_in_console, mut is_output) = (false, false);
    for line in shown.split_inclusive('\n') {
        if line.starts_with("```") {
            is_in_console = line.trim_end() == "```console";
        }
        is_output &= is_in_console && !line.starts_with("$ ");
        if !is_output {
            actual += line;
        }
        if is_in_console && let Some(arguments) = line.strip_prefix("$ plansight ") {
            let run = Run::of(program(&shlex::split(arguments).unwrap()).current_dir(&root), "");
            actual += &(run.stdout + &run.stderr);
            (commands, is_output) = (commands + 1, true);
        }
    }
    assert!(commands > 0);
    if env::var_os("REWRITE").is_some() {
        fs::write(root.join(page), actual).unwrap();
    } else {
        assert!(actual == shown, "{page} is out of date; refresh it with REWRITE=1. It should read:\n{actual}");
    }
}
