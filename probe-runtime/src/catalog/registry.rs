//! The probes of this process, and their ids.
//!
//! A site has one probe, and a generic function's site has one more for each instantiation. Regions that read alike
//! share a probe; other kinds never do, since their schemas may differ. The registry outlives a fork, so that a child
//! can publish it all again.

use std::any::Any;
use std::cell::Cell;
use std::sync::OnceLock;

use probe_format::Kind;
use probe_format::layout::{self, encode_text, pair, text_words};

use super::names::{Name, NamedPath, Path};
use super::{Detail, FieldInfo, Schema, Shares, Site};
use crate::memory::{Arena, List, SharedTable, Table, address, intern};
use crate::store::Store;
use crate::sys::{Bounded, Word};

/// Longer names and paths are cut, and marked.
pub const MAX_NAME_BYTES: usize = 16 << 10;

pub struct Probe {
    pub id: u32,
    pub name: &'static str,
    pub path: &'static str,
    /// The first site that had this name.
    pub site: &'static Site,
    /// The id of the probe that this is an instantiation or a phase of, or zero.
    pub origin: u32,
    /// How other profilers know it, once it has been forwarded. Only the recorder knows the type.
    pub targets: OnceLock<&'static (dyn Any + Send + Sync)>,
    /// This and the rest are touched under the lock only.
    pub counter: Shares,
    /// As [`layout::probe::REACHED`] has it.
    reached: Cell<u64>,
    is_throttled: Cell<bool>,
    block: Cell<&'static [Word]>,
}

impl Probe {
    pub fn kind(&self) -> Kind {
        self.site.kind
    }

    pub fn mark_reached(&self) {
        self.mark(1);
    }

    pub fn mark_span(&self) {
        self.mark(layout::probe::SPAN);
    }

    fn mark(&self, bits: u64) {
        self.reached.update(|reached| reached | bits);
        self.block.get().get(layout::probe::REACHED).inspect(|word| word.set(self.reached.get()));
    }

    pub fn is_throttled(&self) -> bool {
        self.is_throttled.get()
    }

    /// Keeps its sites off from their next decision on.
    pub fn throttle(&self) {
        self.is_throttled.set(true);
        self.mark(layout::probe::THROTTLED);
    }

    /// The mark stays, since its figures have a gap.
    pub fn release(&self) {
        self.is_throttled.set(false);
    }

    fn publish(&self, store: &mut Store) {
        let site = self.site;
        let texts = [self.name, self.path, site.category_name(), site.file(), site.description()];
        let class = pair(site.kind as u32, site.level.into());
        let words = [pair(self.id, self.origin), class, site.line.into(), self.reached.get()];
        let length = layout::probe::TEXTS + texts.into_iter().map(text_words).sum::<usize>();
        let body = words.into_iter().chain(texts.into_iter().flat_map(encode_text));
        self.block.set(store.block(layout::probe::KIND, length, body).unwrap_or_default());
        self.counter.forget();
        if let Detail::Event(schema) = site.detail() {
            self.publish_schema(schema, store);
        }
    }

    fn publish_schema(&self, schema: &Schema, store: &mut Store) {
        let publish_fields = |owner: u32, fields: &[FieldInfo], store: &mut Store| {
            for field in fields {
                let length = 3 + text_words(field.name) + field.shape.words().count();
                let words = [pair(self.id, owner), field.summed.into()].into_iter();
                store.block(
                    layout::field::KIND,
                    length,
                    words.chain(encode_text(field.name)).chain(field.shape.words()),
                );
            }
        };
        publish_fields(layout::field::OF_EVENT, schema.fields, store);
        for (number, variant) in schema.outcomes() {
            if let Some(name) = variant.name {
                let body = std::iter::once(pair(self.id, number)).chain(encode_text(name));
                store.block(layout::outcome::KIND, 2 + text_words(name), body);
            }
            publish_fields(number, variant.fields, store);
        }
    }
}

/// The probes that calls have recorded under, for threads to find without the lock.
#[derive(Clone, Copy)]
pub struct KnownCalls(&'static SharedTable<Probe>);

impl KnownCalls {
    pub fn get(self, site: &Site, instance: &str) -> Option<&'static Probe> {
        self.0.get([address(site), address(instance), 0])
    }
}

pub struct Registry {
    /// Also for whatever else lasts as long as the process.
    pub arena: Arena,
    probes: List<Probe>,
    count: u32,
    by_site: Table<Probe>,
    by_name: Table<Probe>,
    known_calls: Option<KnownCalls>,
    /// Room to spell a name and a path in.
    scratch: Option<&'static mut [u8]>,
}

impl Registry {
    pub const fn new() -> Self {
        let (by_site, by_name) = (Table::new(), Table::new());
        Self { arena: Arena::new(), probes: List::EMPTY, count: 0, by_site, by_name, known_calls: None, scratch: None }
    }

    pub fn probes(&self) -> List<Probe> {
        self.probes
    }

    /// The site's own probe, with generic arguments left open.
    pub fn of_site(&mut self, site: &'static Site, mut store: Option<&mut Store>) -> Option<&'static Probe> {
        let key = [address(site), 0, 0];
        let probe = self.by_site.get(key).or_else(|| {
            let origin = if let Detail::Phase(of_enum) = site.detail() {
                self.of_site(of_enum, store.as_deref_mut())?.id
            } else {
                0
            };
            self.define(site, origin, None, store)
        })?;
        self.by_site.get_or(key, &self.arena, || Some(probe))
    }

    pub fn known_calls(&mut self) -> Option<KnownCalls> {
        self.known_calls = self.known_calls.or_else(|| SharedTable::new(&self.arena).map(KnownCalls));
        self.known_calls
    }

    /// The probe that a call records under.
    pub fn of_call(
        &mut self,
        site: &'static Site,
        instance: &str,
        mut store: Option<&mut Store>,
    ) -> Option<&'static Probe> {
        let own = self.of_site(site, store.as_deref_mut())?;
        let probe = if site.name().is_some() { own } else { self.define(site, own.id, Some(instance), store)? };
        probe.mark_reached();
        self.known_calls()?.0.add([address(site), address(instance), 0], probe, &self.arena);
        Some(probe)
    }

    fn define(
        &mut self,
        site: &'static Site,
        origin: u32,
        instance: Option<&str>,
        store: Option<&mut Store>,
    ) -> Option<&'static Probe> {
        if self.scratch.is_none() {
            self.scratch = self.arena.slice(2 * MAX_NAME_BYTES, |_| 0);
        }
        let (for_name, for_path) = self.scratch.as_deref_mut()?.split_at_mut(MAX_NAME_BYTES);
        let [module, _, qualifiers, signature] = site.texts();
        let (name, path) = match (site.name(), site.detail()) {
            (None, Detail::Function(own_type)) => {
                let inner_type = instance.unwrap_or(own_type);
                let name = Bounded::format(for_name, Name { qualifiers, inner_type, signature });
                (name, Bounded::format(for_path, Path { module, inner_type: own_type }))
            }
            (Some(name), Detail::Cpp(path)) => (Bounded::format(for_name, name), Bounded::format(for_path, path)),
            (name, _) => {
                let name = name.unwrap_or_default();
                (Bounded::format(for_name, name), Bounded::format(for_path, NamedPath { module, name }))
            }
        };
        let is_same =
            |probe: &Probe| site.kind.is_region() && (probe.kind(), probe.name, probe.path) == (site.kind, name, path);
        intern(&self.by_name, (name, path), is_same, &self.arena, || {
            let probe = Probe {
                id: self.count + 1,
                name: self.arena.text(name)?,
                path: self.arena.text(path)?,
                site,
                origin,
                targets: OnceLock::new(),
                counter: Shares::default(),
                reached: Cell::new(0),
                is_throttled: Cell::new(false),
                block: Cell::new(&[]),
            };
            let probe = self.probes.push(&self.arena, probe)?;
            self.count += 1;
            if let Some(store) = store {
                probe.publish(store);
            }
            Some(probe)
        })
    }

    /// Gives every linked site its probe, reached or not.
    pub fn complete(&mut self, mut store: Option<&mut Store>) {
        for site in Site::linked() {
            self.of_site(site, store.as_deref_mut());
        }
    }

    /// For a new session, in which nothing has been throttled yet.
    pub fn publish_all(&self, store: &mut Store) {
        for probe in self.probes.iter() {
            probe.reached.update(|reached| reached & !layout::probe::THROTTLED);
            probe.publish(store);
        }
    }
}
