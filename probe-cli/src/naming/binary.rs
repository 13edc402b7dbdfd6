//! A program or a library on disk, and what it says of an instruction.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use addr2line::Loader;
use addr2line::gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::{Object as _, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache, SymbolKind};
use probe_format::layout;
use probe_report::process::Object;

use super::demangle::demangle;
use super::origin::{self, OwnCode};
use super::{Lack, Name, PROBES};

type Elf<'a> = object::File<'a, &'a ReadCache<File>>;
/// Functions, each with its addresses.
type Symbols = Vec<(Range<u64>, String)>;

pub struct Binary {
    object: Object,
    /// Each range of the file that is loaded, with the address of its start.
    segments: Vec<(Range<u64>, u64)>,
    /// By their starts.
    symbols: Symbols,
    /// The same from the unwinding tables, which even a stripped binary has.
    extents: OnceCell<Vec<(Range<u64>, ())>>,
    lines: Option<Loader>,
}

/// A function that an instruction is in, inlined or not.
struct Frame {
    symbol: String,
    file: String,
    line: u32,
}

impl Frame {
    fn name(&self) -> Name {
        Name { function: demangle(&self.symbol, &self.file), file: self.file.clone(), line: self.line, lack: None }
    }
}

impl Binary {
    /// Only if it is the very file that ran.
    pub fn open(object: &Object) -> Result<Self, Lack> {
        let path = Path::new(&object.path);
        let status = fs::metadata(path).ok().filter(|status| status.is_file() && object.bytes > 0).ok_or(Lack::Gone)?;
        let mut start = Vec::new();
        let file = File::open(path).map_err(|_| Lack::Gone)?;
        (&file).take(layout::object::START_BYTES as u64).read_to_end(&mut start).map_err(|_| Lack::Gone)?;
        if (status.len(), layout::object::checksum(&start)) != (object.bytes, object.checksum) {
            return Err(Lack::Rebuilt);
        }
        let cache = ReadCache::new(file);
        let elf = Elf::parse(&cache).map_err(|_| Lack::Gone)?;
        // A copy has another time, but a build id in its start tells it from another build.
        let has_id = elf
            .build_id()
            .ok()
            .flatten()
            .is_some_and(|id| !id.is_empty() && start.windows(id.len()).any(|it| it == id));
        let modified = status.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        if !has_id && modified.is_none_or(|time| time.as_nanos() != object.modified_ns.into()) {
            return Err(Lack::Rebuilt);
        }
        let segments = elf.segments().map(|segment| {
            let (offset, bytes) = segment.file_range();
            (offset..offset.saturating_add(bytes), segment.address())
        });
        let (mut symbols, mut with_lines) = (functions(&elf), path.to_owned());
        if let Some((apart, more)) = debug_file(&elf, path) {
            symbols.extend(more);
            with_lines = apart;
        }
        // Of several names for one function, programs call the plainest: `malloc`, and not `__libc_malloc`.
        // After that the longest is taken, as `perf` does.
        symbols.sort_by_cached_key(|(range, name)| {
            let is_internal = name.contains('@') || name.starts_with("__GI_") || name == "cfree";
            (range.start, name.starts_with('_'), is_internal, Reverse(name.len()), name.clone())
        });
        symbols.dedup_by_key(|(range, _)| range.start);
        let lines = Loader::new(with_lines).ok();
        Ok(Self { object: object.clone(), segments: segments.collect(), symbols, extents: OnceCell::new(), lines })
    }

    /// The innermost function of the user's own code, or else the one that the instruction was compiled into.
    pub fn name(&self, offset: u64, own: &OwnCode) -> Name {
        let segment = self.segments.iter().find(|(range, _)| range.contains(&offset));
        let address = segment.map_or(offset, |(range, start)| start.wrapping_add(offset - range.start));
        let mut frames = self.frames(address);
        if let Some((_, symbol)) = holding(&self.symbols, address) {
            // Line tables alone have names without their modules, and a system's have the names behind the public ones.
            match frames.last_mut() {
                Some(outermost) if outermost.symbol.starts_with("_Z") || outermost.symbol.starts_with("_R") => {}
                Some(outermost) => outermost.symbol.clone_from(symbol),
                None => frames.push(Frame { symbol: symbol.clone(), file: String::new(), line: 0 }),
            }
        }
        let names = Vec::from_iter(frames.iter().filter(|frame| !frame.symbol.is_empty()).map(Frame::name));
        let may_be_own = !origin::is_of_system(&self.object.path);
        let is_own = |name: &Name| may_be_own && !name.file.is_empty() && own.has(&name.file);
        match names.iter().find(|name| is_own(name) || origin::is_probe(&name.function)).or(names.last()) {
            Some(name) if origin::is_probe(&name.function) => Name::plain(PROBES),
            Some(name) => name.clone(),
            None => {
                let extents = self.extents.get_or_init(|| extents(&self.object.path).unwrap_or_default());
                let start = holding(extents, address).map_or(address, |(range, ())| range.start);
                Name::of_address(&self.object, start, Lack::Stripped)
            }
        }
    }

    /// The innermost first.
    fn frames(&self, address: u64) -> Vec<Frame> {
        let Some(mut frames) = self.lines.as_ref().and_then(|lines| lines.find_frames(address).ok()) else {
            return Vec::new();
        };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
            symbol: frame.function.and_then(|name| Some(name.raw_name().ok()?.into_owned())).unwrap_or_default(),
            file: frame.location.as_ref().and_then(|location| location.file).unwrap_or_default().to_owned(),
            line: frame.location.and_then(|location| location.line).unwrap_or(0),
        });
        frames.collect()
    }
}

/// The nearest name before an address may be that of another function, so its range must hold the address.
fn holding<T>(sorted: &[(Range<u64>, T)], address: u64) -> Option<&(Range<u64>, T)> {
    let before = &sorted[..sorted.partition_point(|(range, _)| range.start <= address)];
    before.last().filter(|(range, _)| range.contains(&address))
}

fn functions(elf: &Elf) -> Symbols {
    let all = elf.symbols().chain(elf.dynamic_symbols()).filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    let all = all.filter_map(|it| Some((it.address(), it.size(), it.name().ok()?)));
    // The linker's stubs for calls into libraries have no symbols.
    let stubs = elf.sections().filter(|it| it.name().is_ok_and(|name| name.starts_with(".plt")));
    let all = all.chain(stubs.map(|it| (it.address(), it.size(), "[plt]")));
    all.map(|(start, bytes, name)| (start..start.saturating_add(bytes), name.to_owned())).collect()
}

/// The file that a binary's symbols were moved to, with its functions. It must have the same build id.
fn debug_file(elf: &Elf, path: &Path) -> Option<(PathBuf, Symbols)> {
    let id = elf.build_id().ok()??;
    let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let of_system = format!("/usr/lib/debug/.build-id/{}/{}.debug", digits.get(..2)?, digits.get(2..)?);
    let linked =
        elf.gnu_debuglink().ok().flatten().map(|(name, _)| path.with_file_name(&*String::from_utf8_lossy(name)));
    linked.into_iter().chain([of_system.into()]).filter(|path| path.is_file()).find_map(|path| {
        let cache = ReadCache::new(File::open(&path).ok()?);
        let apart = Elf::parse(&cache).ok().filter(|apart| apart.build_id().ok().flatten() == Some(id))?;
        Some((path, functions(&apart)))
    })
}

fn extents(path: &str) -> Option<Vec<(Range<u64>, ())>> {
    let cache = ReadCache::new(File::open(path).ok()?);
    let elf = Elf::parse(&cache).ok()?;
    let section = elf.section_by_name(".eh_frame")?;
    let (table, bases) =
        (EhFrame::new(section.data().ok()?, LittleEndian), BaseAddresses::default().set_eh_frame(section.address()));
    let mut entries = table.entries(&bases);
    let mut extents = Vec::from_iter(std::iter::from_fn(|| entries.next().ok()?).filter_map(|entry| {
        let CieOrFde::Fde(partial) = entry else { return None };
        let function = partial.parse(EhFrame::cie_from_offset).ok()?;
        Some((function.initial_address()..function.end_address(), ()))
    }));
    extents.sort_by_key(|(range, ())| range.start);
    Some(extents)
}
