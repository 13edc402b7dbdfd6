//! The calls into libotf2 3.x, which is loaded at run time. All `unsafe` of the exports is here.
//!
//! Signatures and constants are those of its C headers, where every enum argument is one byte.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::libc;

use super::spool::{Event, Kind, Transfer};

/// Upstream's names and Debian's, those with a version first.
const NAMES: [&str; 5] =
    ["libotf2.so.10", "libopen-trace-format2.so.10", "libotf2.so", "libopen-trace-format2.so", "libotf2.dylib"];
const HOW_TO_INSTALL: &str = "install OTF2 3.x (`apt install libopen-trace-format2-dev`, `spack install otf2`, or your \
     cluster's module), and put its folder in LD_LIBRARY_PATH or name the file with --otf2-library";
/// New in 3.0, which also changed the signatures of functions that 2.x has.
const ONLY_IN_VERSION_3: &str = "OTF2_GlobalDefWriter_WriteInterComm";

pub const UNDEFINED: u32 = u32::MAX;
pub const ROLE_FUNCTION: u8 = 1;
pub const ROLE_CODE: u8 = 4;
pub const TYPE_UINT8: u8 = 1;
pub const TYPE_UINT64: u8 = 4;
pub const TYPE_INT64: u8 = 8;
pub const TYPE_DOUBLE: u8 = 10;
pub const TYPE_STRING: u8 = 11;

const FILEMODE_WRITE: u8 = 0;
const SUBSTRATE_POSIX: u8 = 1;
const COMPRESSION_NONE: u8 = 1;
const FLUSH: u8 = 1;
const PARADIGM_USER: u8 = 1;
const PARADIGM_MPI: u8 = 4;
const PARADIGM_CLASS_PROCESS: u8 = 0;
const GROUP_TYPE_COMM_LOCATIONS: u8 = 4;
const GROUP_TYPE_COMM_GROUP: u8 = 5;
const LOCATION_GROUP_TYPE_PROCESS: u8 = 1;
const LOCATION_TYPE_CPU_THREAD: u8 = 1;
/// No record may be longer.
const CHUNK_BYTES: u64 = 1 << 20;

type Handle = *mut c_void;
type ErrorCallback = extern "C" fn(Handle, *const c_char, u64, *const c_char, c_int, *const c_char, Handle) -> c_int;

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($argument:ty),*) -> $result:ty;)*) => {
        /// The loaded library.
        pub struct Library {
            $($field: unsafe extern "C" fn($($argument),*) -> $result,)*
            _loaded: libloading::Library,
        }

        impl Library {
            fn bind(loaded: libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: the types are those of the 3.x headers, and the pointers stay with the library.
                unsafe {
                    loaded.get::<Handle>(ONLY_IN_VERSION_3)?;
                    Ok(Self { $($field: *loaded.get(concat!("OTF2_", $symbol))?,)* _loaded: loaded })
                }
            }
        }
    };
}

functions! {
    on_error = "Error_RegisterCallback"(ErrorCallback, Handle) -> Handle;
    describe_error = "Error_GetDescription"(c_int) -> *const c_char;
    open = "Archive_Open"(*const c_char, *const c_char, u8, u64, u64, u8, u8) -> Handle;
    close = "Archive_Close"(Handle) -> c_int;
    set_flush_callbacks = "Archive_SetFlushCallbacks"(Handle, *const FlushCallbacks, Handle) -> c_int;
    set_memory_callbacks = "Archive_SetMemoryCallbacks"(Handle, *const MemoryCallbacks, Handle) -> c_int;
    set_serial = "Archive_SetSerialCollectiveCallbacks"(Handle) -> c_int;
    set_creator = "Archive_SetCreator"(Handle, *const c_char) -> c_int;
    open_event_files = "Archive_OpenEvtFiles"(Handle) -> c_int;
    close_event_files = "Archive_CloseEvtFiles"(Handle) -> c_int;
    open_definition_files = "Archive_OpenDefFiles"(Handle) -> c_int;
    close_definition_files = "Archive_CloseDefFiles"(Handle) -> c_int;
    event_writer = "Archive_GetEvtWriter"(Handle, u64) -> Handle;
    close_event_writer = "Archive_CloseEvtWriter"(Handle, Handle) -> c_int;
    definition_writer = "Archive_GetDefWriter"(Handle, u64) -> Handle;
    close_definition_writer = "Archive_CloseDefWriter"(Handle, Handle) -> c_int;
    global_writer = "Archive_GetGlobalDefWriter"(Handle) -> Handle;
    new_attributes = "AttributeList_New"() -> Handle;
    delete_attributes = "AttributeList_Delete"(Handle) -> c_int;
    add_uint8 = "AttributeList_AddUint8"(Handle, u32, u8) -> c_int;
    add_uint64 = "AttributeList_AddUint64"(Handle, u32, u64) -> c_int;
    add_int64 = "AttributeList_AddInt64"(Handle, u32, i64) -> c_int;
    add_double = "AttributeList_AddDouble"(Handle, u32, f64) -> c_int;
    add_string = "AttributeList_AddStringRef"(Handle, u32, u32) -> c_int;
    enter = "EvtWriter_Enter"(Handle, Handle, u64, u32) -> c_int;
    leave = "EvtWriter_Leave"(Handle, Handle, u64, u32) -> c_int;
    send = "EvtWriter_MpiSend"(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    isend = "EvtWriter_MpiIsend"(Handle, Handle, u64, u32, u32, u32, u64, u64) -> c_int;
    isend_complete = "EvtWriter_MpiIsendComplete"(Handle, Handle, u64, u64) -> c_int;
    irecv_request = "EvtWriter_MpiIrecvRequest"(Handle, Handle, u64, u64) -> c_int;
    recv = "EvtWriter_MpiRecv"(Handle, Handle, u64, u32, u32, u32, u64) -> c_int;
    irecv = "EvtWriter_MpiIrecv"(Handle, Handle, u64, u32, u32, u32, u64, u64) -> c_int;
    cancelled = "EvtWriter_MpiRequestCancelled"(Handle, Handle, u64, u64) -> c_int;
    collective_begin = "EvtWriter_MpiCollectiveBegin"(Handle, Handle, u64) -> c_int;
    collective_end = "EvtWriter_MpiCollectiveEnd"(Handle, Handle, u64, u8, u32, u32, u64, u64) -> c_int;
    paradigm = "GlobalDefWriter_WriteParadigm"(Handle, u8, u32, u8) -> c_int;
    ranks = "GlobalDefWriter_WriteGroup"(Handle, u32, u32, u8, u8, u32, u32, *const u64) -> c_int;
    communicator = "GlobalDefWriter_WriteComm"(Handle, u32, u32, u32, u32, u32) -> c_int;
    clock = "GlobalDefWriter_WriteClockProperties"(Handle, u64, u64, u64, u64) -> c_int;
    string = "GlobalDefWriter_WriteString"(Handle, u32, *const c_char) -> c_int;
    attribute = "GlobalDefWriter_WriteAttribute"(Handle, u32, u32, u32, u8) -> c_int;
    region = "GlobalDefWriter_WriteRegion"(Handle, u32, u32, u32, u32, u8, u8, u32, u32, u32, u32) -> c_int;
    system_node = "GlobalDefWriter_WriteSystemTreeNode"(Handle, u32, u32, u32, u32) -> c_int;
    group = "GlobalDefWriter_WriteLocationGroup"(Handle, u32, u32, u8, u32, u32) -> c_int;
    location = "GlobalDefWriter_WriteLocation"(Handle, u64, u32, u8, u64, u32) -> c_int;
}

impl Library {
    /// The given file, or else the system's.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let names = file.map_or_else(|| NAMES.map(OsStr::new).to_vec(), |file| vec![file.as_os_str()]);
        let mut problem = "the OTF2 library was not found".to_owned();
        for name in names {
            // SAFETY: loading runs the library's initialisers, which the user has asked for by choosing this format.
            match unsafe { libloading::Library::new(name) }.map(Self::bind) {
                Ok(Ok(library)) => return Ok(library),
                Ok(Err(_)) => problem = format!("{} is not OTF2 3.x, and 2.x will not do", name.display()),
                Err(error) if file.is_some() => problem = format!("cannot load the OTF2 library: {:#}", anyhow!(error)),
                Err(_) => {}
            }
        }
        bail!("{problem}; {HOW_TO_INSTALL}")
    }

    /// The library only reports some failures, such as that of the last write to a file, and returns success.
    fn check(&self, returned: c_int) -> Result<()> {
        let code = Some(FIRST_ERROR.load(Ordering::Relaxed)).filter(|&code| code != 0).unwrap_or(returned);
        // SAFETY: it gives a static C string for any code.
        ensure!(code == 0, "{}", unsafe { CStr::from_ptr((self.describe_error)(code)) }.to_string_lossy());
        Ok(())
    }

    fn handle(&self, returned: Handle) -> Result<Handle> {
        self.check(0)?;
        NonNull::new(returned).map(NonNull::as_ptr).context("the OTF2 library failed, and gave no reason")
    }
}

static FIRST_ERROR: AtomicI32 = AtomicI32::new(0);

/// Takes the place of the library's messages on stderr. Codes below zero are warnings.
extern "C" fn note_error(
    _: Handle,
    _: *const c_char,
    _: u64,
    _: *const c_char,
    code: c_int,
    _: *const c_char,
    _: Handle,
) -> c_int {
    if code > 0 && FIRST_ERROR.load(Ordering::Relaxed) == 0 {
        FIRST_ERROR.store(code, Ordering::Relaxed);
    }
    code
}

#[repr(C)]
struct FlushCallbacks {
    before: extern "C" fn(Handle, u8, u64, Handle, bool) -> u8,
    /// With one, each flush would be an event in the trace.
    after: Option<extern "C" fn(Handle, u8, u64) -> u64>,
}

#[repr(C)]
struct MemoryCallbacks {
    allocate: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, u64) -> Handle,
    free_all: unsafe extern "C" fn(Handle, u8, u64, *mut Handle, bool),
}

static FLUSH_CALLBACKS: FlushCallbacks = FlushCallbacks { before: always_flush, after: None };
static MEMORY_CALLBACKS: MemoryCallbacks = MemoryCallbacks { allocate: allocate_only_chunk, free_all: free_chunk };

extern "C" fn always_flush(_: Handle, _: u8, _: u64, _: Handle, _: bool) -> u8 {
    FLUSH
}

/// Refusing a writer its second chunk makes it flush the first. Left alone, each would gather 128 MB.
unsafe extern "C" fn allocate_only_chunk(_: Handle, _: u8, _: u64, chunk: *mut Handle, bytes: u64) -> Handle {
    // SAFETY: `chunk` is the writer's slot for our use, which starts as null.
    unsafe {
        if !(*chunk).is_null() {
            return ptr::null_mut();
        }
        *chunk = libc::malloc(bytes as usize);
        *chunk
    }
}

unsafe extern "C" fn free_chunk(_: Handle, _: u8, _: u64, chunk: *mut Handle, _: bool) {
    // SAFETY: the slot holds null, or what `allocate_only_chunk` put there and the writer has done with.
    unsafe { libc::free(chunk.replace(ptr::null_mut())) }
}

/// A global definition. Texts are the ids of strings.
pub enum Definition<'a> {
    /// For times in nanoseconds.
    Clock {
        length: u64,
        origin_unix_ns: u64,
    },
    String {
        id: u32,
        text: &'a str,
    },
    Attribute {
        id: u32,
        name: u32,
        description: u32,
        r#type: u8,
    },
    Region {
        id: u32,
        name: u32,
        path: u32,
        description: u32,
        role: u8,
        is_mpi: bool,
        file: u32,
        line: u32,
    },
    SystemNode {
        id: u32,
        name: u32,
        class: u32,
        parent: u32,
    },
    Group {
        id: u32,
        name: u32,
        node: u32,
    },
    Location {
        id: u64,
        name: u32,
        events: u64,
        group: u32,
    },
    /// That of MPI.
    Paradigm {
        name: u32,
    },
    /// The one group of all ranks' locations, or a communicator's places in that.
    Ranks {
        id: u32,
        name: u32,
        are_locations: bool,
        members: &'a [u64],
    },
    Communicator {
        id: u32,
        name: u32,
        group: u32,
    },
}

/// An archive being written. After an error it is left open, because closing would write to the failed file again.
pub struct Archive {
    library: Library,
    archive: Handle,
    definitions: Handle,
    attributes: Handle,
}

impl Archive {
    /// `traces.otf2` and what goes with it, in an empty directory.
    pub fn create(library: Library, directory: &Path) -> Result<Self> {
        let (otf2, directory) = (&library, CString::new(directory.as_os_str().as_bytes())?);
        let creator = CString::new(concat!("probe ", env!("CARGO_PKG_VERSION")))?;
        // SAFETY: the library copies the strings, the callbacks are static, and each handle is checked before its use.
        unsafe {
            (otf2.on_error)(note_error, ptr::null_mut());
            let (path, name, chunk) = (directory.as_ptr(), c"traces".as_ptr(), CHUNK_BYTES);
            let archive = (otf2.open)(path, name, FILEMODE_WRITE, chunk, chunk, SUBSTRATE_POSIX, COMPRESSION_NONE);
            let archive = otf2.handle(archive)?;
            otf2.check((otf2.set_flush_callbacks)(archive, &FLUSH_CALLBACKS, ptr::null_mut()))?;
            otf2.check((otf2.set_memory_callbacks)(archive, &MEMORY_CALLBACKS, ptr::null_mut()))?;
            otf2.check((otf2.set_serial)(archive))?;
            otf2.check((otf2.set_creator)(archive, creator.as_ptr()))?;
            otf2.check((otf2.open_event_files)(archive))?;
            otf2.check((otf2.open_definition_files)(archive))?;
            let definitions = otf2.handle((otf2.global_writer)(archive))?;
            let attributes = otf2.handle((otf2.new_attributes)())?;
            Ok(Self { library, archive, definitions, attributes })
        }
    }

    pub fn define(&mut self, definition: Definition) -> Result<()> {
        let (otf2, to) = (&self.library, self.definitions);
        // SAFETY: the writer lives as long as the archive, and copies the string or the members before it returns.
        otf2.check(unsafe {
            match definition {
                Definition::Clock { length, origin_unix_ns } => {
                    (otf2.clock)(to, 1_000_000_000, 0, length, origin_unix_ns)
                }
                Definition::String { id, text } => (otf2.string)(to, id, CString::new(text)?.as_ptr()),
                Definition::Attribute { id, name, description, r#type } => {
                    (otf2.attribute)(to, id, name, description, r#type)
                }
                Definition::Region { id, name, path, description, role, is_mpi, file, line } => {
                    let paradigm = if is_mpi { PARADIGM_MPI } else { PARADIGM_USER };
                    (otf2.region)(to, id, name, path, description, role, paradigm, 0, file, line, line)
                }
                Definition::SystemNode { id, name, class, parent } => (otf2.system_node)(to, id, name, class, parent),
                Definition::Group { id, name, node } => {
                    (otf2.group)(to, id, name, LOCATION_GROUP_TYPE_PROCESS, node, UNDEFINED)
                }
                Definition::Location { id, name, events, group } => {
                    (otf2.location)(to, id, name, LOCATION_TYPE_CPU_THREAD, events, group)
                }
                Definition::Paradigm { name } => (otf2.paradigm)(to, PARADIGM_MPI, name, PARADIGM_CLASS_PROCESS),
                Definition::Ranks { id, name, are_locations, members } => {
                    let r#type = if are_locations { GROUP_TYPE_COMM_LOCATIONS } else { GROUP_TYPE_COMM_GROUP };
                    (otf2.ranks)(to, id, name, r#type, PARADIGM_MPI, 0, members.len().try_into()?, members.as_ptr())
                }
                Definition::Communicator { id, name, group } => (otf2.communicator)(to, id, name, group, UNDEFINED, 0),
            }
        })
    }

    /// Writes all the events of one location.
    pub fn write_events(&mut self, location: u64, fill: impl FnOnce(&mut Events) -> Result<()>) -> Result<()> {
        let (otf2, archive) = (&self.library, self.archive);
        // SAFETY: the archive is open.
        let writer = otf2.handle(unsafe { (otf2.event_writer)(archive, location) })?;
        fill(&mut Events { archive: self, writer })?;
        // SAFETY: each writer is of this archive, and is not used again.
        unsafe {
            otf2.check((otf2.close_event_writer)(archive, writer))?;
            // Readers expect a file of local definitions, even an empty one.
            let definitions = otf2.handle((otf2.definition_writer)(archive, location))?;
            otf2.check((otf2.close_definition_writer)(archive, definitions))
        }
    }

    pub fn close(self) -> Result<()> {
        let otf2 = &self.library;
        // SAFETY: the handles are open, and go away with `self`.
        unsafe {
            otf2.check((otf2.delete_attributes)(self.attributes))?;
            otf2.check((otf2.close_event_files)(self.archive))?;
            otf2.check((otf2.close_definition_files)(self.archive))?;
            otf2.check((otf2.close)(self.archive))
        }
    }
}

/// The writer of one location.
pub struct Events<'a> {
    archive: &'a Archive,
    writer: Handle,
}

impl Events<'_> {
    /// For the next event. `bits` are those of a number of this type, or the id of a string.
    pub fn attach(&mut self, id: u32, r#type: u8, bits: u64) -> Result<()> {
        let (otf2, list) = (&self.archive.library, self.archive.attributes);
        // SAFETY: the list lives as long as the archive.
        otf2.check(unsafe {
            match r#type {
                TYPE_UINT8 => (otf2.add_uint8)(list, id, bits as u8),
                TYPE_UINT64 => (otf2.add_uint64)(list, id, bits),
                TYPE_INT64 => (otf2.add_int64)(list, id, bits as i64),
                TYPE_DOUBLE => (otf2.add_double)(list, id, f64::from_bits(bits)),
                _ => (otf2.add_string)(list, id, bits as u32),
            }
        })
    }

    /// Without its attributes, which are [attached](Self::attach) first.
    pub fn write(&mut self, event: &Event) -> Result<()> {
        let (otf2, to, list, time) = (&self.archive.library, self.writer, self.archive.attributes, event.time);
        let Transfer { peer, communicator, tag, sent, received, request } = event.transfer.unwrap_or_default();
        // SAFETY: the writer is open while `self` lives. It empties the list.
        otf2.check(unsafe {
            match event.kind() {
                Kind::Enter => (otf2.enter)(to, list, time, event.region),
                Kind::Leave => (otf2.leave)(to, list, time, event.region),
                Kind::Send => (otf2.send)(to, list, time, peer, communicator, tag, sent),
                Kind::Isend => (otf2.isend)(to, list, time, peer, communicator, tag, sent, request),
                Kind::IsendComplete => (otf2.isend_complete)(to, list, time, request),
                Kind::IrecvRequest => (otf2.irecv_request)(to, list, time, request),
                Kind::Recv => (otf2.recv)(to, list, time, peer, communicator, tag, received),
                Kind::Irecv => (otf2.irecv)(to, list, time, peer, communicator, tag, received, request),
                Kind::Cancelled => (otf2.cancelled)(to, list, time, request),
                Kind::CollectiveBegin => (otf2.collective_begin)(to, list, time),
                Kind::CollectiveEnd => {
                    (otf2.collective_end)(to, list, time, tag as u8, communicator, peer, sent, received)
                }
            }
        })
    }
}
