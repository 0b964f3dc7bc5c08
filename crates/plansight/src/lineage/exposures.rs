//! Finds where the values that a policy hides in one column can be read in another.
//!
//! Whoever runs a job is taken to see its sources unmasked.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use plansight_base::Name;
use plansight_catalog::Security;
use plansight_policy::who::{Peers, peers};
use plansight_policy::{AccessRules, Actor, Identity, Policy, Protection};

use super::draft::Relation;
use super::{EdgeKind, Exposure, Graph, Node, STAR};
use crate::Session;

const LONGEST_PATH: usize = 32;
const MOST_NAMED: usize = 20;

/// Indices of the policy's sets of peers.
type People = BTreeSet<usize>;

/// Also counts the columns that are hidden from someone.
pub(super) fn find(
    graph: &Graph,
    relations: &[Relation],
    policy: &Policy,
    session: &Session,
) -> (Vec<Exposure>, usize) {
    let Some(rules) = &policy.rules else { return (Vec::new(), 0) };
    let peers = peers(policy);
    let hidden = relations.iter().map(|relation| {
        let mut hidden: BTreeMap<Name, People> = BTreeMap::new();
        for (at, Peers { identity, .. }) in peers.iter().enumerate().filter(|_| relation.is_in_catalog()) {
            for column in rules.protection(identity, &relation.name).iter().flat_map(|it| hidden_columns(it)) {
                hidden.entry(column.clone()).or_default().insert(at);
            }
        }
        hidden
    });
    let (hidden, readers) = (hidden.collect(), HashMap::new());
    let mut search = Search { graph, relations, policy, rules, session, peers: &peers, hidden, readers };

    let (mut exposures, mut protected) = (Vec::new(), 0);
    for table in 0..relations.len() {
        for (column, people) in search.hidden[table].clone() {
            let known = graph.tables[table].columns.iter().position(|name| *name == column);
            if let Some(start) = known.map(|at| Node::of(table, at)).or(graph.star(table)) {
                protected += 1;
                exposures.extend(search.exposures_of(start, &column, people));
            }
        }
    }
    (exposures, protected)
}

fn hidden_columns(protection: &Protection) -> impl Iterator<Item = &Name> {
    protection.masks.iter().map(|(column, _)| column).chain(&protection.denied)
}

struct Search<'a> {
    graph: &'a Graph,
    relations: &'a [Relation],
    policy: &'a Policy,
    rules: &'a AccessRules,
    session: &'a Session,
    peers: &'a [Peers],
    /// By table and column, from whom it is hidden.
    hidden: Vec<BTreeMap<Name, People>>,
    /// By table, who can read it.
    readers: HashMap<usize, People>,
}

/// Where a value has got to.
struct Hop<'a> {
    node: Node,
    /// The column's name. A `*` passes on that of the source.
    column: &'a str,
    /// The hop before, and the edge from there.
    previous: Option<(usize, usize)>,
    count: usize,
    kind: EdgeKind,
}

impl<'a> Search<'a> {
    /// Breadth first. The search for someone ends at a column that is hidden from them, which has its own.
    fn exposures_of(&mut self, start: Node, source: &str, people: People) -> Vec<Exposure> {
        let graph = self.graph;
        let mut hops = vec![Hop { node: start, column: source, previous: None, count: 0, kind: EdgeKind::Copied }];
        let mut reached = HashMap::from([((start, source), people.clone())]);
        let (mut queue, mut exposures) = (VecDeque::from([(0, people)]), Vec::new());
        while let Some((at, people)) = queue.pop_front() {
            let Hop { node, column, count, kind, .. } = hops[at];
            for index in graph.edges_from(node) {
                let edge = &graph.edges[index];
                let Some(target) = graph.column(edge.to).filter(|_| edge.kind.carries_value() && !edge.counts) else {
                    continue;
                };
                if self.is_hidden_from_owner(edge.to.table, node.table, column) {
                    continue;
                }
                let is_passed_on = target == STAR && graph.column(edge.from) == Some(STAR);
                let target = if is_passed_on { column } else { target };
                let (seen, hidden) =
                    (reached.entry((edge.to, target)).or_default(), self.hidden[edge.to.table].get(target));
                let is_shown = |person: &usize| hidden.is_none_or(|hidden| !hidden.contains(person));
                let people: People = people.iter().copied().filter(|it| is_shown(it) && seen.insert(*it)).collect();
                if people.is_empty() {
                    continue;
                }
                let (previous, kind) = (Some((at, index)), edge.kind.after(kind));
                hops.push(Hop { node: edge.to, column: target, previous, count: count + 1, kind });
                let readers: Vec<_> = self.readers(edge.to.table).intersection(&people).copied().collect();
                if !readers.is_empty() {
                    exposures.push(self.exposure(&hops, &readers));
                }
                queue.push_back((hops.len() - 1, people));
            }
        }
        exposures
    }

    /// A definer view shows what its owner sees.
    fn is_hidden_from_owner(&self, view: usize, table: usize, column: &str) -> bool {
        let Some(view) = self.relations[view].view.as_ref().filter(|it| it.security == Security::Definer) else {
            return false;
        };
        let owner = self.policy.view_owner(view, &self.session.state);
        let protection =
            owner.and_then(|owner| self.rules.protection(&self.policy.identity(owner), &self.relations[table].name));
        protection.is_some_and(|protection| hidden_columns(&protection).any(|hidden| hidden == column))
    }

    /// An invoker view has none, since it shows no more than its reader sees of the tables behind it.
    fn readers(&mut self, table: usize) -> &People {
        let relation = &self.relations[table];
        let is_readable =
            relation.is_in_catalog() && relation.view.as_ref().is_none_or(|it| it.security == Security::Definer);
        let can_read = |identity: &Arc<Identity>| {
            let actor = Actor { identity: identity.clone(), lends_rights: false };
            self.rules.check_execute_query(identity).is_ok()
                && self.rules.check_select(&actor, &relation.name, &[]).is_ok()
        };
        let readers =
            || (0..self.peers.len()).filter(|&at| is_readable && can_read(&self.peers[at].identity)).collect();
        self.readers.entry(table).or_insert_with(readers)
    }

    /// Of the last hop.
    fn exposure(&self, hops: &[Hop<'_>], readers: &[usize]) -> Exposure {
        let name = |hop: &Hop<'_>| format!("{}.{}", self.graph.tables[hop.node.table].name, hop.column);
        let last = &hops[hops.len() - 1];
        let back = std::iter::successors(last.previous, |&(hop, _)| hops[hop].previous);
        let mut path: Vec<_> = back.take(LONGEST_PATH).map(|(_, edge)| edge).collect();
        path.reverse();

        let all = || readers.iter().map(|&at| &self.peers[at].who);
        let mut subjects: Vec<_> = all().flat_map(|who| who.iter().take(MOST_NAMED)).collect();
        subjects.sort_by_key(|subject| (subject.is_user(), *subject));
        let mut who: Vec<_> = subjects.iter().take(MOST_NAMED).map(ToString::to_string).collect();
        let unnamed = all().map(Vec::len).sum::<usize>() - who.len();
        who.extend((unnamed > 0).then(|| format!("{unnamed} more")));
        Exposure { source: name(&hops[0]), target: name(last), kind: last.kind, who, hops: last.count, path }
    }
}
