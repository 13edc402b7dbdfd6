//! A tree and its stack alone: without a session, a thread or a clock.

use probe_format::Kind;
use probe_format::layout::node;

use super::node::Node;
use super::pages::{Memory, Pages};
use super::stack::Stack;
use super::tree::{Pool, Tree, edge};
use crate::catalog::{About, Catalog, Site};
use crate::memory::Arena;
use crate::sys::Word;

struct Calls {
    catalog: Catalog,
    memory: Memory,
    tree: Tree,
    stack: Stack,
    /// In the order in which they were made.
    nodes: Vec<&'static Node>,
}

impl Calls {
    fn new(pool: &'static Pool) -> Self {
        let arena = Arena::new();
        let pages = Pages::private(arena.slice(1 << 18, |_| Word::new()).unwrap());
        let (tree, stack) = (Tree::new(false, pool, &arena).unwrap(), Stack::new(&arena).unwrap());
        Self { catalog: Catalog::new(), memory: Memory { arena, pages }, tree, stack, nodes: Vec::new() }
    }

    fn enter(&mut self, name: &str, tick: Option<u64>) {
        let site = &self.catalog.named_site(crate::catalog::Description { name, ..Default::default() }).unwrap().scope;
        self.enter_site(site, tick);
    }

    fn enter_site(&mut self, site: &'static Site, tick: Option<u64>) {
        let (caller, probe) = (self.stack.top().node(), self.catalog.registry.of_site(site, None).unwrap());
        let known = self.tree.known_child(caller, site, probe.name);
        let add = || self.tree.add_child(caller, edge(caller, site, probe.name), probe, &self.memory);
        let node = known.or_else(add).unwrap();
        if node.id as usize > self.nodes.len() {
            self.nodes.push(node);
        }
        let frame = self.stack.top().known_above().or_else(|| self.stack.grow(&self.memory)).unwrap();
        self.stack.begin(frame, node, tick);
    }

    fn exit(&self, tick: Option<u64>) {
        let leaving = self.stack.top().leaving(self.stack.top().token()).unwrap();
        self.stack.end(leaving, tick.map(|tick| leaving.timing(tick)));
        leaving.node.count_call();
    }

    /// `name@tick` begins a call, and `@tick` ends one. Without a tick it is not timed.
    fn play(&mut self, script: &str) {
        for (name, tick) in script.split_whitespace().map(|step| step.split_once('@').unwrap()) {
            if name.is_empty() { self.exit(tick.parse().ok()) } else { self.enter(name, tick.parse().ok()) }
        }
    }

    /// A line for each node below `parent`: its calls, its total and its self time.
    fn lines(&self, parent: u32, indent: &str) -> Vec<String> {
        let describe = |node: &&Node| {
            let [calls, total, own] = [node::CALLS, node::TOTAL, node::SELF].map(|at| node.words.get()[at].get());
            let line = format!("{indent}{} {calls}x {total}/{own}", node.stats.probe.unwrap().name);
            [vec![line], self.lines(node.id, &format!("{indent}  "))].concat()
        };
        self.nodes.iter().filter(|node| node.parent() == parent).flat_map(describe).collect()
    }
}

fn pool() -> &'static Pool {
    Box::leak(Box::new(Pool::new()))
}

fn tree_of(script: &str) -> Vec<String> {
    let mut calls = Calls::new(pool());
    calls.play(script);
    calls.lines(node::ROOT, "")
}

#[test]
fn a_callees_time_is_not_its_callers_own() {
    let tree = tree_of("main@0 read@10 @30 solve@40 read@50 @55 @90 read@91 @92 @100");
    assert_eq!(tree, ["main 1x 100/29", "  read 2x 21/21", "  solve 1x 50/45", "    read 1x 5/5"]);
}

#[test]
fn recursion_counts_at_the_open_node_and_adds_to_the_total_once() {
    let tree = tree_of("even@0 odd@1 even@3 odd@6 @10 @15 @21 @28");
    assert_eq!(tree, ["even 2x 28/16", "  odd 2x 20/12", "    even 0x 0/0"]);
}

#[test]
fn an_untimed_call_is_counted_and_leaves_its_time_to_its_caller() {
    assert_eq!(tree_of("main@0 step@ @ step@5 @7 @10"), ["main 1x 10/8", "  step 2x 2/2"]);
}

#[test]
fn a_clock_that_goes_back_gives_no_time() {
    assert_eq!(tree_of("main@9 @4"), ["main 1x 0/0"]);
}

#[test]
fn two_sites_of_one_name_share_a_node() {
    static SITES: [Site; 2] = [const { Site::stored(Kind::Scope, 1, &const { About::named("m\0f", "twin") }) }; 2];
    let mut calls = Calls::new(pool());
    for (site, tick) in SITES.iter().cycle().zip([0, 10, 20, 30]) {
        calls.enter_site(site, Some(tick));
        calls.exit(Some(tick + 2));
    }
    assert_eq!(calls.lines(node::ROOT, ""), ["twin 4x 8/8"]);
}

#[test]
fn without_the_pool_a_tree_has_its_own_nodes_and_then_one_for_each_region() {
    let nodes_and_folded = |pool| {
        let mut calls = Calls::new(pool);
        (0..70 * 70).for_each(|pair| calls.play(&format!("outer{}@0 inner{}@1 @2 @3", pair / 70, pair % 70)));
        let counted = calls.nodes.iter().map(|node| node.words.get()[node::CALLS].get()).sum::<u64>();
        assert_eq!(counted, 2 * 70 * 70);
        (calls.nodes.len(), calls.lines(node::FOLDED, "").len())
    };
    assert_eq!(nodes_and_folded(pool()), (70 + 70 * 70, 0));
    let empty = pool();
    while empty.take(1 << 12) {}
    // The outer regions from the 59th on come when the tree is full.
    assert_eq!(nodes_and_folded(empty), (4096 + 12 + 70, 70));
}

#[test]
fn a_new_thread_takes_over_at_the_cost_of_what_the_last_one_met() {
    let mut calls = Calls::new(pool());
    let blocks_to_save = |calls: &Calls| {
        let mut blocks = 0;
        calls.tree.hand_over(|_| blocks += 1);
        blocks
    };
    (0..100).for_each(|number| calls.play(&format!("region{number}@0 @1")));
    assert_eq!(blocks_to_save(&calls), 200, "a node and a region's figures for each");
    calls.play("region7@0 @2");
    assert_eq!((blocks_to_save(&calls), blocks_to_save(&calls)), (2, 0));
    assert_eq!(calls.lines(node::ROOT, "")[6..9], ["region6 1x 1/1", "region7 2x 3/3", "region8 1x 1/1"]);
}
