//! Any text parses or gets an error inside it, and formatting what parses is idempotent.

#![no_main]

use plansight_syntax::{ParseOptions, format_script, parse_statement};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = ParseOptions::default();
    match parse_statement(text, &options) {
        Err(error) => assert!(error.span().is_some_and(|span| text.get(span.range()).is_some())),
        Ok(_) => {
            let formatted = format_script(text, &options);
            if formatted.errors.is_empty() {
                assert_eq!(format_script(&formatted.text, &options).text, formatted.text);
            }
        }
    }
});
