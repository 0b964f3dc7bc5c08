//! Any plan or text gives a drawing that is bounded and safe for a terminal.

use plansight_catalog::{Type, Value};
use plansight_plan::{Arithmetic, Comparison, List, Node, NodeId, Op, Plan};
use plansight_render::{MAX_DEPTH, MAX_LINES, MAX_TEXT_BYTES, Tree, draw, plan_tree};

fn one_row(plan: &mut Plan) -> NodeId {
    plan.add(Node::Values { columns: List::EMPTY, rows: 1, cells: List::EMPTY })
}

#[test]
fn a_deep_plan_is_cut_with_a_count() {
    let mut plan = Plan::default();
    let leaf = one_row(&mut plan);
    let root = (1..100_000).fold(leaf, |input, count| plan.add(Node::Limit { input, count }));
    let tree = plan_tree(&plan, root);
    assert!(std::iter::successors(Some(&tree), |tree| tree.children.first()).count() <= MAX_DEPTH);
    let drawing = draw(&tree, false);
    let shown = drawing.matches("Limit").count();
    assert!(drawing.ends_with(&format!("… {} more operators\n", 100_000 - shown)));
    assert!(drawing.lines().all(|line| line.chars().count() < 200));
}

#[test]
fn an_expression_of_exponential_size_is_cut() {
    let mut plan = Plan::default();
    let long = plan.literal(Value::Text("9".repeat(1_000).into()), Type::varchar(1_000));
    let sum = (0..200).fold(long, |half, _| plan.expr(Op::Arithmetic(Arithmetic::Add), &[half, half], Type::Integer));
    let predicate = plan.expr(Op::Compare(Comparison::Equal), &[sum, sum], Type::Boolean);
    let input = one_row(&mut plan);
    let root = plan.add(Node::Filter { input, predicate });
    let tree = plan_tree(&plan, root);
    assert!(tree.detail.ends_with('…') && tree.detail.len() <= MAX_TEXT_BYTES + '…'.len_utf8());
    assert_eq!(tree.children, [Tree::new("…", "1 more operator")]);
}

#[test]
fn long_lists_are_cut_with_a_count() {
    let mut tree = Tree::new("Wide", "item, ".repeat(10_000));
    tree.notes = vec!["note".into(); 1_000];
    tree.columns = vec![("name".into(), "type".into()); 1_000];
    let drawing = draw(&tree, false);
    assert!(drawing.contains("more characters") && drawing.contains("… 940 more") && drawing.contains("… 900 more]"));
    assert!(drawing.lines().count() < 120 && drawing.lines().all(|line| line.chars().count() <= 120));
}

#[test]
fn a_long_drawing_is_cut_with_a_count() {
    let tree = Tree { children: vec![Tree::new("Leaf", ""); MAX_LINES + 9], ..Tree::new("Root", "") };
    assert!(draw(&tree, false).ends_with("Leaf\n… 10 more operators\n"));
}

#[test]
fn only_the_drawing_colours_the_terminal() {
    let tree = Tree::new("Name\u{1b}[31m", "a\r\nb\u{202e}");
    assert_eq!(draw(&tree, false), "Name\\u{1b}[31m a\\r\\nb\\u{202e}\n");
    assert_eq!(draw(&tree, true), "\u{1b}[1;36mName\\u{1b}[31m\u{1b}[0m a\\r\\nb\\u{202e}\n");
}
