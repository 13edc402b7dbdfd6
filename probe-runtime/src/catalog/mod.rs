//! What the program has to record: its sites, the probes that they stand for, and which of them are on.

#[allow(missing_docs, reason = "only generated code sees it")]
mod about;
mod metadata;
mod named;
mod names;
mod registry;
mod schema;
mod selection;
mod shares;
#[allow(missing_docs, reason = "only generated code sees it")]
#[allow(unsafe_code)]
mod site;
#[allow(missing_docs, reason = "only generated code sees it")]
mod skipped;
mod step;

pub use about::About;
pub(crate) use about::Detail;
pub use named::{Description, Named};
pub use registry::{KnownCalls, Probe};
pub use schema::{Decode, Decoding, FieldInfo, Reader, Schema, Shape, Variant};
pub use selection::{Level, Selection};
pub use site::{Site, kept};
pub use skipped::{Skipped, publish_skipped};
pub use step::STEP;

use crate::memory::{Arena, List};
use crate::store::Store;
use metadata::Metadata;
use named::NamedSites;
use registry::Registry;
use shares::Shares;

/// It outlives a session, so that a forked child can publish it all again.
pub struct Catalog {
    pub registry: Registry,
    /// `None` until the variables have been read.
    pub selection: Option<Selection>,
    named: NamedSites,
    metadata: Metadata,
    /// The sites to decide again when the selection changes.
    decided: List<&'static Site>,
}

impl Catalog {
    pub const fn new() -> Self {
        Self {
            registry: Registry::new(),
            selection: None,
            named: NamedSites::new(),
            metadata: Metadata::new(),
            decided: List::EMPTY,
        }
    }

    /// For whatever lasts as long as the process.
    pub fn arena(&self) -> &Arena {
        &self.registry.arena
    }

    /// The sites of a run-time name, with the level, the category and the place of the first time.
    pub fn named_site(&mut self, description: Description) -> Option<&'static Named> {
        self.named.site(description, &self.registry.arena)
    }

    pub fn note(&mut self, key: &str, value: &str, store: Option<&mut Store>) {
        self.metadata.note(key, value, &self.registry.arena, store);
    }

    /// For a new session.
    pub fn publish_all(&self, store: &mut Store) {
        self.registry.publish_all(store);
        self.metadata.publish_all(store);
    }
}
