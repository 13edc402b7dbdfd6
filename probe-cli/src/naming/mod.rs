//! Gives samples their names: from those that were saved with the run, or else from the binaries.

mod binary;
mod demangle;
mod origin;
mod saved;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use probe_format::collections::Map;
use probe_format::layout::header::flag;
use probe_format::layout::sample;
use probe_report::Process;
use probe_report::process::{Address, Object, Place};
use serde::{Deserialize, Serialize};

use crate::terminal::warn;
use binary::Binary;
use origin::OwnCode;
use saved::Saved;

const PROBES: &str = "[probes]";
/// An object without names is worth a warning from one part in so many of the samples.
const PARTS_FOR_A_WARNING: u64 = 50;

/// Why an address has no name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Lack {
    Stripped,
    Gone,
    Rebuilt,
}

#[derive(Clone, Serialize, Deserialize)]
struct Name {
    function: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    file: String,
    #[serde(default)]
    line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lack: Option<Lack>,
}

impl Name {
    fn plain(function: &str) -> Self {
        Self { function: function.to_owned(), file: String::new(), line: 0, lack: None }
    }

    fn of_address(object: &Object, address: u64, lack: Lack) -> Self {
        let file = object.path.rsplit('/').next().unwrap_or_default();
        Self { lack: Some(lack), ..Self::plain(&format!("{file}+{address:#x}")) }
    }
}

/// Serves all processes of a run, which mostly have the same objects.
#[derive(Default)]
pub struct Namer {
    /// Whether names are saved beside each run file.
    saves: bool,
    binaries: HashMap<Object, Result<Binary, Lack>>,
    /// Each place once, since profiles tell places apart by their addresses.
    places: HashSet<Arc<Place>>,
    /// The CPU time of all samples, and of those without a name by their object's path.
    sampled_ns: u64,
    unnamed_ns: BTreeMap<(Lack, String), u64>,
}

impl Namer {
    /// For a run that has just ended, whose binaries are as they were.
    pub fn saving() -> Self {
        Self { saves: true, ..Self::default() }
    }

    /// Fills in the places of a process from the run file at `path`.
    pub fn name(&mut self, path: &Path, process: &mut Process) {
        let mut addresses = BTreeMap::<Address, u64>::new();
        for (&(_, address), hits) in process.threads.iter().flat_map(|thread| &thread.samples) {
            let nanos = addresses.entry(address).or_default();
            *nanos = nanos.saturating_add(hits.nanos);
        }
        if addresses.is_empty() {
            return;
        }
        addresses.insert(Address::UNSAMPLED, 0);
        let lacks_only_kernel = process.has(flag::USER_SAMPLES) && !process.has(flag::UNSAMPLED_THREAD);
        let (mut saved, own, mut places) = (Saved::beside(path), OwnCode::of(process), Map::default());
        for (address, nanos) in addresses {
            let object = process.objects.get(&address.object);
            let name = match object {
                // Such as `[vdso]`, which is the kernel's code for reading clocks.
                Some(object) if object.path.starts_with('[') => Name::plain(&object.path),
                Some(object) => self.find(object, address.offset, &mut saved, &own),
                None if address == Address::UNSAMPLED => {
                    Name::plain(if lacks_only_kernel { "[kernel]" } else { "[not sampled]" })
                }
                None => Name::plain(if address.offset == sample::PROBES { PROBES } else { "[unknown]" }),
            };
            self.sampled_ns = self.sampled_ns.saturating_add(nanos);
            if let Some((lack, object)) = name.lack.zip(object) {
                let sum = self.unnamed_ns.entry((lack, object.path.clone())).or_default();
                *sum = sum.saturating_add(nanos);
            }
            places.insert(address, self.place(name));
        }
        process.places = Arc::new(places);
        if self.saves {
            saved.write().unwrap_or_else(|error| warn(format_args!("the samples' names are not saved: {error:#}")));
        }
    }

    fn find(&mut self, object: &Object, offset: u64, saved: &mut Saved, own: &OwnCode) -> Name {
        let known = saved.get(object, offset);
        // Symbols may have been installed since.
        if let Some(known) = known.as_ref().filter(|known| known.lack.is_none()) {
            return known.clone();
        }
        match self.binaries.entry(object.clone()).or_insert_with(|| Binary::open(object)) {
            Ok(binary) => saved.keep(object, offset, binary.name(offset, own)),
            Err(lack) => known.unwrap_or_else(|| Name::of_address(object, offset, *lack)),
        }
    }

    fn place(&mut self, Name { function, file, line, .. }: Name) -> Arc<Place> {
        let place = Arc::new(Place { function, file, line });
        self.places.get(&place).cloned().unwrap_or_else(|| {
            self.places.insert(place.clone());
            place
        })
    }

    /// One line for each reason why samples show as addresses.
    pub fn warn_of_addresses(self) {
        let mut objects = BTreeMap::<_, BTreeSet<_>>::new();
        for ((lack, path), _) in
            self.unnamed_ns.iter().filter(|&(_, &nanos)| nanos >= self.sampled_ns / PARTS_FOR_A_WARNING)
        {
            objects.entry((*lack, origin::is_of_system(path))).or_default().insert(path.as_str());
        }
        for ((lack, is_of_system), paths) in objects {
            let again = "record again with `probe run --sample`, which keeps the names with the run";
            let (cause, remedy) = match lack {
                Lack::Stripped if is_of_system => {
                    ("is stripped", "install its debug symbols, as libc6-dbg has them for libc")
                }
                Lack::Stripped => ("is stripped", "build it with symbols, as `probe cargo` does, and record again"),
                Lack::Gone => ("is gone or unreadable", again),
                Lack::Rebuilt => ("has been rebuilt since the run", again),
            };
            let paths = probe_report::text::some_of(paths.into_iter().collect());
            warn(format_args!("samples show as addresses where the binary {cause}: {paths}; {remedy}"));
        }
    }
}
