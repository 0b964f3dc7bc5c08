//! The lineage page. The tables get their layer and order here, and the page stacks those that it shows.

use plansight::lineage::{Edge, Graph};
use serde_json::json;

use crate::layout::{Frame, place};
use crate::{embedded, page_end, page_start};

/// The graph as one page.
pub fn lineage_page(graph: &Graph) -> String {
    let mut frames = vec![Frame::sized(1.0, 1.0); graph.tables().len()];
    place(&mut frames, graph.edges().iter().map(|edge| (edge.from.table, edge.to.table)), 1.0);
    let tables = graph.tables().iter().zip(frames).map(|(table, frame)| {
        json!({ "name": table.name, "kind": table.kind, "columns": table.columns, "layer": frame.y, "order": frame.x })
    });
    // A warehouse has many edges, so they go without names.
    let edge = |Edge { from, to, kind, job, line, .. }: &Edge| {
        (from.table, from.column, to.table, to.column, kind.name(), *job, *line)
    };
    #[derive(serde::Serialize)]
    struct Data<'a, E> {
        tables: Vec<serde_json::Value>,
        files: Vec<&'a str>,
        edges: Vec<E>,
        unresolved: usize,
    }
    let data = Data {
        tables: tables.collect(),
        files: graph.jobs().iter().map(|job| job.file.as_str()).collect(),
        edges: graph.edges().iter().map(edge).collect(),
        unresolved: graph.unresolved().len(),
    };
    [page_start!("lineage"), &embedded(&data), page_end!("lineage")].concat()
}
