//! The MPI that the program has loaded. This library is built without any, so it knows the handles of each family.

use std::ffi::{CStr, c_char, c_int, c_void};

use probe::host::ranks::{self, Mpi, World};
use probe::host::warn;
use probe_format::Language;

use crate::guarded;
use crate::loader::find;

/// A pointer, or for MPICH an `int`. Either is passed in a whole register.
type Handle = usize;

/// `MPI_COMM_WORLD` and `MPI_BYTE` of MPICH and its descendants, and of the ABI of MPI 5.
const OF_MPICH: [Handle; 2] = [0x4400_0000, 0x4c00_010d];
const OF_STANDARD: [Handle; 2] = [0x101, 0x247];
const LIKE_MPICH: [&str; 3] = ["MPICH", "Intel(R) MPI", "ParaStation"];

#[derive(Clone, Copy)]
struct Loaded {
    world: Handle,
    byte: Handle,
    is_initialized: extern "C" fn(&mut c_int),
    is_finalized: extern "C" fn(&mut c_int),
    duplicate: extern "C" fn(Handle, &mut Handle),
    free: extern "C" fn(&mut Handle),
    rank: extern "C" fn(Handle, &mut c_int),
    size: extern "C" fn(Handle, &mut c_int),
    send: unsafe extern "C" fn(*const u8, c_int, Handle, c_int, c_int, Handle),
    receive: unsafe extern "C" fn(*mut u8, c_int, Handle, c_int, c_int, Handle, *mut c_void),
}

/// # Safety
///
/// `F` is the type of a pointer to the function.
unsafe fn function<F: Copy>(name: &CStr) -> Option<F> {
    // SAFETY: the caller's promise. A program does not unload its MPI during a call.
    find(name).map(|address| unsafe { address.function() })
}

fn handles() -> Option<[Handle; 2]> {
    if let Some((world, byte)) = find(c"ompi_mpi_comm_world").zip(find(c"ompi_mpi_byte")) {
        return Some([world.number(), byte.number()]);
    }
    // No MPI allows a longer text.
    let (mut text, mut length, mut abi, mut minor) = (vec![0u8; 8192], 0, -1, 0);
    // SAFETY: these are the standard's types, and both may be called at any time.
    unsafe {
        function::<extern "C" fn(&mut c_int, &mut c_int)>(c"PMPI_Abi_get_version")
            .inspect(|get| get(&mut abi, &mut minor));
        function::<extern "C" fn(*mut c_char, &mut c_int)>(c"PMPI_Get_library_version")?(
            text.as_mut_ptr().cast(),
            &mut length,
        );
    }
    let text = String::from_utf8_lossy(&text);
    if abi == 1 { Some(OF_STANDARD) } else { LIKE_MPICH.iter().any(|name| text.contains(name)).then_some(OF_MPICH) }
}

impl Loaded {
    fn find() -> Option<Self> {
        let [world, byte] = handles()?;
        // SAFETY: these are the standard's types. An error ends the job, or leaves a result as it was.
        unsafe {
            Some(Self {
                world,
                byte,
                is_initialized: function(c"PMPI_Initialized")?,
                is_finalized: function(c"PMPI_Finalized")?,
                duplicate: function(c"PMPI_Comm_dup")?,
                free: function(c"PMPI_Comm_free")?,
                rank: function(c"PMPI_Comm_rank")?,
                size: function(c"PMPI_Comm_size")?,
                send: function(c"PMPI_Send")?,
                receive: function(c"PMPI_Recv")?,
            })
        }
    }
}

fn answer(ask: impl FnOnce(&mut c_int)) -> u32 {
    let mut answer = 0;
    ask(&mut answer);
    answer.unsigned_abs()
}

impl Mpi for Loaded {
    fn has_begun_and_ended(&self) -> [bool; 2] {
        [self.is_initialized, self.is_finalized].map(|ask| answer(|flag| ask(flag)) != 0)
    }

    fn copy_world(&self) -> Box<dyn World> {
        let mut handle = 0;
        (self.duplicate)(self.world, &mut handle);
        Box::new(Communicator { mpi: *self, handle })
    }
}

struct Communicator {
    mpi: Loaded,
    handle: Handle,
}

impl World for Communicator {
    fn rank_and_size(&self) -> [u32; 2] {
        [self.mpi.rank, self.mpi.size].map(|ask| answer(|number| ask(self.handle, number)))
    }

    fn send(&self, to: u32, message: &[u8]) {
        // SAFETY: it reads so many bytes.
        unsafe { (self.mpi.send)(message.as_ptr(), message.len() as c_int, self.mpi.byte, to as c_int, 0, self.handle) }
    }

    fn receive(&self, from: u32, message: &mut [u8]) {
        let (length, mut status) = (message.len() as c_int, [0u64; 8]);
        // SAFETY: it writes at most so many bytes, and a status, which is half of that room in these families.
        unsafe {
            (self.mpi.receive)(
                message.as_mut_ptr(),
                length,
                self.mpi.byte,
                from as c_int,
                0,
                self.handle,
                status.as_mut_ptr().cast(),
            );
        }
    }
}

impl Drop for Communicator {
    fn drop(&mut self) {
        (self.mpi.free)(&mut self.handle);
    }
}

fn loaded(caller: &str) -> Option<Loaded> {
    let found = guarded(Loaded::find).flatten().filter(|_| cfg!(target_endian = "little"));
    if found.is_none() {
        warn(format_args!(
            "`{caller}()` found no shared library of Open MPI or of MPICH's family; start the job with `probe run` for one report"
        ));
    }
    found
}

pub fn init() {
    loaded("probe_mpi_init").inspect(|mpi| ranks::init(mpi, Language::C));
}

pub fn finish() {
    loaded("probe_mpi_finish").map_or_else(probe::finish, |mpi| ranks::finish(&mpi, Language::C));
}
