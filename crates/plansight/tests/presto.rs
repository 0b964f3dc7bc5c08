//! What the cases under `cases/presto` cannot show.

use plansight::{Dialect, Session};

#[test]
fn formatting_loses_no_clause() {
    let session = Session::builder().dialect(Dialect::Presto).build().unwrap();
    let kept = "create table t (a bigint, primary key (a))";
    let formatted = session.format(&format!("{kept};\nrefresh materialized view v where a=1"));
    assert_eq!(formatted.text, format!("{kept};\n\nREFRESH MATERIALIZED VIEW v WHERE a = 1;\n"));
    assert_eq!(formatted.errors.len(), 1);
}
