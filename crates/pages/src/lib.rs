//! Plans and lineage as self-contained HTML pages. Internal to plansight.
//!
//! A page is fixed markup, style and script, with its data as one JSON value in between.
//!
//! # Invariants
//!
//! - Users' text is only ever in the data, which holds no `<`. The scripts show it as text nodes.
//! - A page loads nothing, and its content security policy lets it load nothing.

mod layout;
mod lineage;
mod plan;

pub use crate::lineage::lineage_page;
pub use crate::plan::{PLAN_END, PLAN_START, plan_item};

macro_rules! page_start {
    ($name:literal) => {
        concat!(
            include_str!("../assets/head.html"),
            "<style>\n",
            include_str!("../assets/page.css"),
            "</style>\n",
            include_str!(concat!("../assets/", $name, ".html")),
            "<script type=\"application/json\" id=\"data\">[\n",
        )
    };
}

macro_rules! page_end {
    ($name:literal) => {
        concat!(
            "\n]</script>\n<script type=\"module\">\n",
            include_str!("../assets/page.js"),
            include_str!(concat!("../assets/", $name, ".js")),
            "</script>\n",
        )
    };
}

pub(crate) use {page_end, page_start};

/// JSON that cannot end the `script` element that it stands in.
fn embedded(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("pages have only text for keys").replace('<', "\\u003c")
}
