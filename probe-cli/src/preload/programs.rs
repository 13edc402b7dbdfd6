//! The programs that a command names, their libraries, and what those define.

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSymbol, ReadCache};

pub type Binary<'a> = object::File<'a, &'a ReadCache<File>>;

/// Any word may be a program, since each launcher has its own options. A launcher looks in the working directory too.
pub fn files(command: &[OsString]) -> impl Iterator<Item = PathBuf> {
    command.iter().map(Path::new).filter_map(|word| {
        let path = std::env::var_os("PATH").filter(|_| word.components().count() == 1);
        let folders = path.iter().flat_map(std::env::split_paths).chain([PathBuf::new()]);
        folders.map(|folder| folder.join(word)).find(|file| file.is_file())
    })
}

/// `None` for a file that is no program or library.
pub fn look_at<T>(path: &Path, look: impl FnOnce(&Binary) -> T) -> Option<T> {
    Some(look(&object::File::parse(&ReadCache::new(File::open(path).ok()?)).ok()?))
}

pub fn defines(binary: &Binary, name: &str) -> bool {
    binary.dynamic_symbols().chain(binary.symbols()).any(|symbol| symbol.is_definition() && symbol.name() == Ok(name))
}

/// Those that the loader gives a file.
pub fn libraries(path: &Path) -> Vec<PathBuf> {
    let listing = Command::new("ldd").arg(Path::new(".").join(path)).env_remove(super::PRELOAD).output();
    let listing = listing.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1.rsplit_once(" (")?.0.into())).collect()
}
