//! Plans, lineage and the gateway's console as self-contained HTML pages. Internal to plansight.
//!
//! A page is fixed markup, style and script from `assets/`, with its data as one JSON value in between.
//!
//! # Invariants
//!
//! - Users' text is only ever in the data, which holds no `<`. The scripts show it as text nodes.
//! - A page loads nothing, and its content security policy lets it load nothing. Only the console may ask its server.

mod console;
mod layout;
mod lineage;
mod picture;
mod plan;

pub use crate::console::console_page;
pub use crate::lineage::lineage_page;
pub use crate::plan::{PLAN_END, PLAN_START, StageView, plan_item, plan_page, stage_views};

macro_rules! page_start {
    ($markup:literal, connect = $connect:literal) => {
        concat!(
            include_str!("../assets/head.html"),
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; form-action 'none'; ",
            "style-src 'unsafe-inline'; script-src 'unsafe-inline'; connect-src ",
            $connect,
            "\">\n<style>\n",
            include_str!("../assets/page.css"),
            "</style>\n",
            include_str!(concat!("../assets/", $markup, ".html")),
            "<script type=\"application/json\" id=\"data\">[\n",
        )
    };
}

macro_rules! page_end {
    ($($script:literal),+) => {
        concat!(
            "\n]</script>\n<script type=\"module\">\n",
            include_str!("../assets/page.js"),
            $(include_str!(concat!("../assets/", $script, ".js")),)+
            "</script>\n",
        )
    };
}

pub(crate) use {page_end, page_start};

/// JSON that cannot end the `script` element that it stands in.
fn embedded(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("pages have only text for keys").replace('<', "\\u003c")
}
