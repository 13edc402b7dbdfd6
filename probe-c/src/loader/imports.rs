//! The tables through which a program and its libraries call each other.
//!
//! Defining another library's function would catch its calls only if ours came first on the link line, and would clash
//! in a static link. Changing the callers' tables works in any order, and only when it is wanted.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ops::Range;
use std::slice;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Release;

use libc::{Elf64_Phdr, Elf64_Sym, dl_phdr_info};

use super::{Address, find, keep, symbol};

// The tags of an ELF file's dynamic section.
const PLTRELSZ: usize = 2;
const STRTAB: usize = 5;
const SYMTAB: usize = 6;
const RELA: usize = 7;
const RELASZ: usize = 8;
const JMPREL: usize = 23;
/// `GLOB_DAT` and `JUMP_SLOT`, the relocations that put a function's address in a table.
const OF_FUNCTIONS: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };

#[repr(C)]
struct Relocation {
    offset: usize,
    info: u64,
    _addend: i64,
}

/// Where a program or a library keeps the address of a function.
struct Slot {
    /// Which of the wanted ones that is.
    index: usize,
    /// Empty for the program.
    file: CString,
    place: usize,
    /// Whether the loader has made its page read-only.
    is_sealed: bool,
}

/// Stops when `visit` gives `false`.
fn each_object(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn call(object: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes an object, and what was given to it below.
        unsafe { (!(*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*object)).into() }
    }
    // SAFETY: `call` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// How many libraries have ever been loaded.
pub fn loads() -> u64 {
    let mut loads = 0;
    each_object(&mut |object| {
        loads = object.dlpi_adds;
        false
    });
    loads
}

/// Sends the calls of these functions where `choose` says. That gets a name's index, and what a caller would reach.
pub fn redirect(names: &[&CStr], mut choose: impl FnMut(usize, Address) -> Option<Address>) {
    let mut slots = Vec::new();
    each_object(&mut |object| {
        // SAFETY: the loader keeps the object during the visit.
        unsafe { add_slots(object, names, &mut slots) };
        true
    });
    // Not during the visits, which hold one of the loader's locks.
    for slot in slots {
        let name = names[slot.index];
        // This keeps the caller loaded, and waits for another thread that is still loading it.
        let Some(caller) = keep(&slot.file) else { continue };
        let reached = find(name).or_else(|| symbol(caller.as_ptr(), name));
        if let Some(target) = reached.and_then(|reached| choose(slot.index, reached)) {
            // SAFETY: the slot's object is loaded, and `choose` answers for the function's type.
            unsafe { slot.set(target) };
        }
    }
}

fn page_of(address: usize) -> usize {
    // SAFETY: it only reads a constant.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}

/// # Safety
///
/// The object is loaded.
unsafe fn add_slots(object: &dl_phdr_info, names: &[&CStr], slots: &mut Vec<Slot>) -> Option<()> {
    let base = object.dlpi_addr as usize;
    // SAFETY: a loaded object has these headers and tables, at the addresses and of the sizes that it gives.
    unsafe {
        let headers = slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
        let span = |header: &Elf64_Phdr| -> Range<usize> {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_memsz as usize
        };
        let segment = |kind| headers.iter().find(|header| header.p_type == kind).map(span);
        let dynamic = segment(libc::PT_DYNAMIC)?;
        let entries =
            slice::from_raw_parts(dynamic.start as *const [usize; 2], dynamic.len() / size_of::<[usize; 2]>());
        let value =
            |tag| entries.iter().take_while(|entry| entry[0] != 0).find(|entry| entry[0] == tag).map(|it| it[1]);
        // Some loaders have added the base already.
        let address = |tag| value(tag).map(|value| if value < base { base + value } else { value });
        let (symbols, texts) = (address(SYMTAB)? as *const Elf64_Sym, address(STRTAB)? as *const c_char);
        let sealed = segment(libc::PT_GNU_RELRO).map_or(0..0, |span| page_of(span.start)..page_of(span.end));
        let table = |(start, bytes)| {
            Some(slice::from_raw_parts(address(start)? as *const Relocation, value(bytes)? / size_of::<Relocation>()))
        };
        let relocations = [(JMPREL, PLTRELSZ), (RELA, RELASZ)].into_iter().filter_map(table).flatten();
        for relocation in relocations.filter(|relocation| OF_FUNCTIONS.contains(&(relocation.info as u32))) {
            let name = CStr::from_ptr(texts.add((*symbols.add((relocation.info >> 32) as usize)).st_name as usize));
            if let Some(index) = names.iter().position(|wanted| *wanted == name) {
                let (file, place) = (CStr::from_ptr(object.dlpi_name).into(), base + relocation.offset);
                slots.push(Slot { index, file, place, is_sealed: sealed.contains(&place) });
            }
        }
    }
    Some(())
}

impl Slot {
    /// # Safety
    ///
    /// Its object is loaded, and the target can stand for the function.
    unsafe fn set(&self, target: Address) {
        // SAFETY: the caller's promise. The loader wrote to the slot, so it is in data. Callers read it whole.
        unsafe {
            let protect =
                |rights| !self.is_sealed || libc::mprotect(page_of(self.place) as *mut c_void, 1, rights) == 0;
            if protect(libc::PROT_READ | libc::PROT_WRITE) {
                AtomicUsize::from_ptr(self.place as *mut usize).store(target.number(), Release);
                protect(libc::PROT_READ);
            }
        }
    }
}
