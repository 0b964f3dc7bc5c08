//! Tokens and statements lie in order, on character boundaries, and do not overlap.

#![no_main]

use plansight_syntax::{ParseOptions, split_script, tokenize};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let statements = split_script(text, &ParseOptions::default()).collect::<Vec<_>>();
    for spans in [tokenize(text).map(|token| token.span).collect(), statements] {
        assert!(spans.iter().all(|span| text.get(span.range()).is_some_and(|part| !part.is_empty())));
        assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start));
    }
});
