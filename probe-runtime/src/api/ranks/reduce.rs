//! Sums the ranks' profiles up the tree, and prints the result at its root.

use std::panic::{AssertUnwindSafe, catch_unwind};

use probe_report::Process;
use probe_report::process::{Liveness, State};
use probe_report::profile::Reduction;
use probe_report::text::render;

use super::tree::Tree;
use crate::control::{self, Settings};
use crate::recorder::lock;
use crate::store::Session;
use crate::sys::{warn, write_stderr};

/// Whatever goes wrong on a rank, it takes its children's messages and sends one, so that no other rank waits for ever.
pub fn report(tree: &Tree, asked: Option<&Settings>) {
    let session = lock().and_then(|state| state.session());
    let mut sums = attempt(|| {
        let mut own = session.filter(|session| control::has_room_for_report(session)).and_then(parse);
        // A session that `probe::finish()` ended early never heard of its rank.
        own.iter_mut().for_each(|process| process.facts.rank = Some(tree.rank));
        Some(Reduction::new(own.as_ref()))
    });
    let mut unsaved = session.is_some_and(Session::is_unsaved);
    for child in tree.children() {
        let message = child.receive();
        unsaved |= child.receive_word() != 0;
        attempt(|| sums.as_mut()?.absorb(&message));
    }
    if let Some(parent) = tree.parent() {
        parent.send(&attempt(|| Some(sums?.into_message())).unwrap_or_default());
        parent.send_word(unsaved.into());
    } else if let Some(view) = asked.and_then(|settings| settings.view(unsaved)) {
        let print = |profile| write_stderr(render(&profile, &control::table_options(view)).as_bytes());
        attempt(|| sums?.finish(tree.size).map(print));
    }
}

fn parse(session: &Session) -> Option<Process> {
    let parsed = Process::parse(&session.final_image(&|_| true), Liveness::certain(State::Exited));
    parsed.inspect_err(|error| warn(format_args!("there is no report: {error}"))).ok()
}

/// The program's allocator may panic. The report then names the ranks whose figures were lost as missing.
fn attempt<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()?
}
