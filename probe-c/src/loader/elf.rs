//! The tables of a loaded program or library: what it defines, and where it keeps the addresses of what it calls.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use super::Address;

// The tags of the dynamic section.
const PLTRELSZ: usize = 2;
const HASH: usize = 4;
const STRTAB: usize = 5;
const SYMTAB: usize = 6;
const RELA: usize = 7;
const RELASZ: usize = 8;
const JMPREL: usize = 23;
const GNU_HASH: usize = 0x6fff_fef5;
/// `GLOB_DAT` and `JUMP_SLOT`, the relocations that put a function's address in a table.
const OF_FUNCTIONS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };

#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    _addend: i64,
}

/// There is one only during a visit, for which the loader keeps it mapped.
#[repr(transparent)]
pub struct Object(dl_phdr_info);

/// Stops when `visit` gives `false`.
pub fn each_object(mut visit: &mut dyn FnMut(&Object) -> bool) {
    unsafe extern "C" fn call(object: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object, and what was given to it below.
        unsafe { (!(*visit.cast::<&mut dyn FnMut(&Object) -> bool>())(&*object.cast())).into() }
    }
    // SAFETY: `call` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

impl Object {
    pub fn loads(&self) -> u64 {
        self.0.dlpi_adds
    }

    fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: the loader gives the headers and their number.
        let headers: &[Elf64_Phdr] = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |header| header.p_type == kind).map(|header| {
            let start = self.base().wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        })
    }

    pub fn offset_of(&self, address: Address) -> Option<usize> {
        let address = address.number();
        self.segments(libc::PT_LOAD).any(|span| span.contains(&address)).then(|| address.wrapping_sub(self.base()))
    }

    fn value(&self, tag: usize) -> Option<usize> {
        let span = self.segments(libc::PT_DYNAMIC).next()?;
        // SAFETY: the segment is a list of tags and values.
        let entries =
            unsafe { slice::from_raw_parts(span.start as *const [usize; 2], span.len() / size_of::<[usize; 2]>()) };
        entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|entry| entry[1])
    }

    fn table<T>(&self, tag: usize) -> Option<*const T> {
        // Some loaders have added the base already.
        self.value(tag).map(|value| if value < self.base() { self.base() + value } else { value } as *const T)
    }

    /// Gives a symbol and its name. Its argument has to be an index from one of this object's tables.
    fn symbols<'a>(&'a self) -> Option<impl Fn(usize) -> (&'a Elf64_Sym, &'a CStr)> {
        let (symbols, texts) = (self.table::<Elf64_Sym>(SYMTAB)?, self.table::<c_char>(STRTAB)?);
        // SAFETY: such an index is within the symbols, and a symbol's name within the texts.
        Some(move |index| unsafe {
            (&*symbols.add(index), CStr::from_ptr(texts.add((*symbols.add(index)).st_name as usize)))
        })
    }

    /// The indices of the symbols that may have this name.
    fn candidates(&self, name: &CStr) -> Option<Range<usize>> {
        // SAFETY: these are the two hash tables' layouts. The older is used only for its number of symbols.
        unsafe {
            let Some(table) = self.table::<u32>(GNU_HASH) else {
                return Some(0..*self.table::<u32>(HASH)?.add(1) as usize);
            };
            let [buckets, first_hashed, filter_words, _] = table.cast::<[u32; 4]>().read().map(|it| it as usize);
            let hash =
                name.to_bytes().iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
            let table = table.add(4 + 2 * filter_words);
            let start = Some(*table.add((hash as usize).checked_rem(buckets)?) as usize)
                .filter(|&it| it >= first_hashed.max(1))?;
            let is_last = |index: &usize| *table.add(buckets + index - first_hashed) & 1 != 0;
            Some(start..(start..).find(is_last)? + 1)
        }
    }

    pub fn definition(&self, name: &CStr) -> Option<Address> {
        let mut symbols = self.candidates(name)?.map(self.symbols()?);
        let (symbol, _) = symbols.find(|&(symbol, its)| symbol.st_shndx != 0 && its == name)?;
        Address::new(self.base().wrapping_add(symbol.st_value as usize))
    }

    /// As [`super::redirect`], whose caller answers for the targets.
    pub(super) fn redirect(&self, names: &[&CStr], choose: &mut dyn FnMut(usize) -> Option<Address>) -> bool {
        let Some(symbol) = self.symbols() else { return true };
        let table = |(start, bytes)| {
            // SAFETY: these tags give a table's place and its size.
            Some(unsafe {
                slice::from_raw_parts(self.table::<Relocation>(start)?, self.value(bytes)? / size_of::<Relocation>())
            })
        };
        let relocations = [(JMPREL, PLTRELSZ), (RELA, RELASZ)].into_iter().filter_map(table).flatten();
        relocations.filter(|it| OF_FUNCTIONS.contains(&(it.info as u32))).fold(true, |is_whole, relocation| {
            let (_, name) = symbol((relocation.info >> 32) as usize);
            let target = names.iter().position(|wanted| *wanted == name).and_then(&mut *choose);
            target.is_none_or(|target| self.set(self.base() + relocation.offset, target)) && is_whole
        })
    }

    /// Returns `false` if the loader is not done with the slot, or the system refuses.
    fn set(&self, place: usize, target: Address) -> bool {
        // SAFETY: a relocation's place is an aligned word of data, which callers read whole. Its page is made read-only
        // again only if it was so before.
        unsafe {
            let page_of = |address: usize| address & !(libc::sysconf(libc::_SC_PAGESIZE) as usize - 1);
            let (slot, page) = (AtomicUsize::from_ptr(place as *mut usize), page_of(place) as *mut c_void);
            let is_sealed =
                self.segments(libc::PT_GNU_RELRO).any(|it| (page_of(it.start)..page_of(it.end)).contains(&place));
            // As the linker left it, the slot has zero or an offset in the file.
            let end = self.segments(libc::PT_LOAD).map(|span| span.end.wrapping_sub(self.base())).max().unwrap_or(0);
            let is_unset = self.base() != 0 && slot.load(Relaxed) < end.min(self.base());
            // The loader seals these pages last, so one that is still writable is being loaded. The kernel tells, by
            // refusing to `or` a zero into a read-only word.
            let (or_zero, wake) = (libc::FUTEX_OP_OR << 28, libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG);
            let is_writable = || libc::syscall(libc::SYS_futex, place, wake, 0, 0usize, place, or_zero) >= 0;
            if is_unset || (is_sealed && is_writable()) {
                return false;
            }
            let protect = |rights| !is_sealed || libc::mprotect(page, 1, rights) == 0;
            protect(libc::PROT_READ | libc::PROT_WRITE) && {
                slot.store(target.number(), Release);
                protect(libc::PROT_READ)
            }
        }
    }
}
