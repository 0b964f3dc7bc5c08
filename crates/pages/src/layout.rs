//! Places the boxes of a graph in layers.

use std::collections::{BTreeMap, HashSet};

use petgraph::unionfind::UnionFind;
use rust_sugiyama::configure::{Config, RankingType};
use serde::Serialize;

/// The layout recurses along paths, and its callers bound how many boxes there are.
const STACK_BYTES: usize = 64 << 20;
/// Past so many edges, the steps that only tidy up take too long.
const MOST_TIDIED_EDGES: usize = 300;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Frame {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

impl Frame {
    pub(crate) fn sized(width: f64, height: f64) -> Self {
        Self { width, height, ..Self::default() }
    }

    pub(crate) fn moved(self, x: f64, y: f64) -> Self {
        Self { x: self.x + x, y: self.y + y, ..self }
    }

    /// The frame from the origin that holds all of `frames`.
    pub(crate) fn around(frames: &[Self]) -> Self {
        let most = |end: fn(&Self) -> f64| frames.iter().map(end).fold(0.0, f64::max);
        Self::sized(most(|it| it.x + it.width), most(|it| it.y + it.height))
    }
}

/// Moves the frames so that edges point down, unless they close a cycle. Unconnected parts stand side by side.
///
/// In a tree, the edges from one box go from left to right in their order.
pub(crate) fn place(frames: &mut [Frame], edges: impl IntoIterator<Item = (usize, usize)>, gap: f64) {
    let mut seen = HashSet::new();
    let is_new = |&(from, to): &(usize, usize)| from != to && seen.insert((from.min(to), from.max(to)));
    let edges: Vec<_> = edges.into_iter().filter(is_new).collect();
    let mut left = 0.0;
    stacker::grow(STACK_BYTES, || {
        for part in parts(frames.len(), &edges) {
            let placed = part.placed(frames, gap);
            part.members.iter().zip(&placed).for_each(|(&at, frame)| frames[at] = frame.moved(left, 0.0));
            left += Frame::around(&placed).width + gap;
        }
    });
}

/// Boxes that are connected. The ends of its edges are places in `members`.
#[derive(Default)]
struct Part {
    members: Vec<usize>,
    edges: Vec<(u32, u32)>,
}

/// The layout would find these too, but it copies the whole graph for each.
fn parts(count: usize, edges: &[(usize, usize)]) -> impl Iterator<Item = Part> {
    let (mut sets, mut parts) = (UnionFind::new(count), BTreeMap::<usize, Part>::new());
    edges.iter().for_each(|&(from, to)| _ = sets.union(from, to));
    let join = |at| {
        let members = &mut parts.entry(sets.find(at)).or_default().members;
        members.push(at);
        members.len() as u32 - 1
    };
    let places: Vec<_> = (0..count).map(join).collect();
    // The layout takes the last edge first.
    for &(from, to) in edges.iter().rev() {
        parts.entry(sets.find(from)).or_default().edges.push((places[from], places[to]));
    }
    parts.into_values()
}

impl Part {
    /// The frames of its members, from the origin.
    fn placed(&self, frames: &[Frame], gap: f64) -> Vec<Frame> {
        let mut placed: Vec<_> =
            self.members.iter().map(|&at| Frame::sized(frames[at].width, frames[at].height)).collect();
        let boxes: Vec<_> = (0..).zip(placed.iter().map(|frame| (frame.width, frame.height))).collect();
        let tidies = self.edges.len() <= MOST_TIDIED_EDGES;
        let ranking_type = if tidies { RankingType::MinimizeEdgeLength } else { RankingType::Up };
        let config = Config {
            vertex_spacing: gap,
            dummy_vertices: tidies,
            transpose: tidies,
            ranking_type,
            ..Config::default()
        };
        let layouts = rust_sugiyama::from_vertices_and_edges(&boxes, &self.edges, &config);
        for (at, (x, y)) in layouts.into_iter().flat_map(|(centers, ..)| centers) {
            placed[at] = placed[at].moved(x - placed[at].width / 2.0, y - placed[at].height / 2.0);
        }
        let least = |side: fn(&Frame) -> f64| placed.iter().map(side).fold(f64::INFINITY, f64::min);
        let (left, top) = (least(|it| it.x), least(|it| it.y));
        placed.iter().map(|frame| frame.moved(-left, -top)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_two_boxes_of_any_graph_overlap(
            widths in prop::collection::vec(1.0..400.0, 1..16),
            ends in prop::collection::vec((0..16usize, 0..16usize), 0..30),
        ) {
            let mut frames: Vec<_> = widths.iter().map(|&width| Frame::sized(width, 500.0 - width)).collect();
            place(&mut frames, ends.iter().map(|(from, to)| (from % widths.len(), to % widths.len())), 10.0);
            let is_before = |a: &Frame, b: &Frame| a.x + a.width <= b.x || a.y + a.height <= b.y;
            for (at, a) in frames.iter().enumerate() {
                prop_assert!(frames[..at].iter().all(|b| is_before(a, b) || is_before(b, a)), "{frames:?}");
            }
        }
    }

    #[test]
    fn inputs_stand_below_their_reader_and_in_order() {
        let mut frames = [Frame::sized(10.0, 10.0); 7];
        let edges = [(0, 1), (0, 2), (1, 3), (1, 4), (2, 5), (2, 6)];
        place(&mut frames, edges, 5.0);
        assert!(edges.iter().all(|&(reader, input)| frames[reader].y < frames[input].y));
        assert!(frames[3..].is_sorted_by_key(|frame| frame.x), "{frames:?}");
    }
}
