//! A copy of the file system in which one crate's sources are marked.
//!
//! Only the folders on the way to a marked file are real. All else in them is a link, so any relative path in the
//! sources still leads where it did.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

use super::invocation::Invocation;
use super::runtime::{FOLLOW_THE_FIT, LIBRARY};
use super::scan::{self, Reach, Source};

/// Each marked async function doubles the depth of its future's type.
const DEEPER_TYPES: &str = "#![recursion_limit=\"512\"]";

/// It is removed when this is dropped.
pub struct Mirror<'a>(&'a Path);

impl<'a> Mirror<'a> {
    pub fn write(folder: &'a Path, call: &Invocation, reach: Reach) -> Result<Self> {
        let root = path::absolute(call.root())?;
        let Marked { mut files, folders } = marked_files(&root, reach)?;
        let is_2015 = call.values("--edition").next().is_none_or(|edition| edition == "2015");
        files.entry(in_real_folder(&root)?).and_modify(|text| complete_root(text, is_2015));

        let mirror = Self(folder);
        mirror.remove();
        // The links come last, so that nothing is ever written through one.
        folders.iter().try_for_each(|folder| fs::create_dir_all(mirror.of(folder)))?;
        for (path, text) in &files {
            fs::File::create_new(mirror.of(path))?.write_all(text.as_bytes())?;
        }
        for entry in folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten() {
            let path = entry?.path();
            if !files.contains_key(&path) && !folders.contains(&path) {
                let mirrored = path.is_symlink().then(|| path.canonicalize().ok().filter(|it| folders.contains(it)));
                symlink(mirrored.flatten().map_or(path.clone(), |folder| mirror.of(&folder)), mirror.of(&path))?;
            }
        }
        Ok(mirror)
    }

    fn of(&self, real: &Path) -> PathBuf {
        self.0.join(real.strip_prefix("/").unwrap_or(real))
    }

    fn remove(&self) {
        // Mostly there is none. If one stays, writing the next fails.
        let _ = fs::remove_dir_all(self.0);
    }

    /// The call on the marked files, which still names the real ones. Of several prefixes, rustc takes the last.
    pub fn redirect(&self, call: Invocation) -> Invocation {
        let (root, here) = (PathBuf::from(call.root()), env::current_dir().unwrap_or_default());
        let mut prefixes = vec![(self.0.to_owned(), "/")];
        let users = call.values("--remap-path-prefix").filter_map(|prefix| prefix.rsplit_once('='));
        prefixes.extend(users.filter(|(from, _)| from.starts_with('/')).map(|(from, to)| (self.of(from.as_ref()), to)));
        prefixes.extend(root.is_relative().then(|| (self.of(&here), "")));
        let flags =
            Vec::from_iter(prefixes.iter().map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())));
        call.with(flags).with_root(self.of(&here.join(root)).display().to_string())
    }
}

impl Drop for Mirror<'_> {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Without links, `.` and `..` among its folders. A link to the file itself stays, since paths in it count from there.
fn in_real_folder(path: &Path) -> io::Result<PathBuf> {
    Ok(path.parent().unwrap_or(path).canonicalize()?.join(path.file_name().unwrap_or_default()))
}

#[derive(Default)]
struct Marked {
    /// The marked text of each file that the root may lead to, under any `cfg`.
    files: BTreeMap<PathBuf, String>,
    /// All that rustc passes through on its way to them.
    folders: BTreeSet<PathBuf>,
}

fn marked_files(root: &Path, reach: Reach) -> Result<Marked> {
    let (mut marked, mut seen) = (Marked::default(), BTreeSet::new());
    let mut sources = vec![Source::owning_its_folder(root.to_owned())];
    while let Some(source) = sources.pop() {
        let read = |path: PathBuf| anyhow::Ok((scan::mark(&fs::read_to_string(&path)?, &source, reach)?, path));
        match in_real_folder(&source.path).map_err(Into::into).and_then(read) {
            // The files of its modules depend on how it was named.
            Ok(((text, more), path)) if seen.insert((path.clone(), source.owns_its_folder())) => {
                marked.files.insert(path, text);
                sources.extend(more);
                for folder in source.path.ancestors().skip(1) {
                    marked.folders.extend(folder.canonicalize()?.ancestors().map(Path::to_owned));
                }
            }
            Err(error) if source.path == root => return Err(error).with_context(|| root.display().to_string()),
            // If it is a part of the crate after all, rustc will say what is wrong with it.
            _ => {}
        }
    }
    Ok(marked)
}

/// Adds what a marked crate needs in its root file, and keeps the numbers of its lines.
fn complete_root(text: &mut String, is_2015: bool) {
    if !text.contains("recursion_limit") {
        text.insert_str(scan::start_of_code(text), DEEPER_TYPES);
    }
    *text += &format!("\n{FOLLOW_THE_FIT}\n");
    if is_2015 {
        *text += &format!("extern crate {LIBRARY};\n");
    }
}
