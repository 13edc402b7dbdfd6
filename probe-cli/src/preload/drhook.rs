//! `--drhook`: our DrHook, loaded ahead of the one that a program was built with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use object::{Object, ObjectSymbol, ObjectSymbolTable, RelocationTarget};

use super::programs::{self, Binary, defines, look_at};
use super::{PRELOAD, PROBE_C, can_name, probe_c};
use crate::environment::inherited;
use crate::terminal::warn;

/// Where fiat's Fortran calls its C, and where we step in.
const JOINT: &str = "c_drhook_start_";
/// Only ours has this.
const OURS: &str = "probe_drhook";
/// How each compiler spells what is in the module `YOMHOOK`.
const COMPILERS: [(&str, &str); 5] = [
    ("__yomhook_MOD_", "gfortran"),
    ("yomhook_mp_", "Intel's compiler"),
    ("_QMyomhook", "LLVM's Flang"),
    ("$yomhook_", "Cray's compiler"),
    ("yomhook_dr_hook", "NVIDIA's compiler or classic Flang"),
];
const REBUILD: &str = "build it with probe's `yomhook.f90` and link it with `-lprobe_c`";

/// Our library, after a word on any program that it cannot serve.
pub fn library_for(command: &[OsString]) -> Result<PathBuf> {
    let library = probe_c();
    ensure!(can_name(&library), "LD_PRELOAD cannot name {}, for its space or colon; move probe-c", library.display());
    let loads = || Command::new("true").env(PRELOAD, &library).output().is_ok_and(|output| output.stderr.is_empty());
    ensure!(
        look_at(&library, |binary| defines(binary, JOINT)).unwrap_or_else(loads),
        "--drhook needs the {PROBE_C} of this release; install it with `probe-c/install.sh PREFIX`, and add \
         PREFIX/lib/pkgconfig to PKG_CONFIG_PATH"
    );
    let files = Vec::from_iter(programs::files(command));
    let found = Vec::from_iter(files.iter().filter_map(|file| Some((file, Found::in_program(file)?))));
    found.iter().filter_map(|(file, found)| found.remark(file)).for_each(warn);
    // What a script starts cannot be seen from here.
    if found.len() == files.len() && !files.is_empty() && found.iter().all(|(_, found)| *found == Found::default()) {
        let names = Vec::from_iter(files.iter().map(|file| file.display().to_string())).join(" or ");
        warn(format_args!(
            "found no DrHook in {names}, nor in a library linked to it; mark it with `probe.h` or the module `probe`, \
             and leave out --drhook"
        ));
    }
    Ok(library)
}

/// Turns DrHook on, unless the user has chosen. Its traps would end a program that runs well without it.
pub fn variables() -> Vec<(&'static str, &'static str)> {
    let wanted = [("DR_HOOK", "1"), ("DR_HOOK_TRAPFPE", "0")];
    wanted.into_iter().filter(|(name, _)| inherited("DR_HOOK").is_none() && inherited(name).is_none()).collect()
}

/// What a program and its libraries have of DrHook.
#[derive(Default, PartialEq)]
struct Found {
    compiler: Option<&'static str>,
    is_ours: bool,
    /// The library that has fiat's, and whether its calls go through the loader.
    fiat: Option<(PathBuf, bool)>,
    /// Whether the program's own file has one.
    is_static: bool,
}

impl Found {
    /// `None` for a file that is no program.
    fn in_program(program: &Path) -> Option<Self> {
        let is_static = look_at(program, |binary| [JOINT, "Dr_Hook"].iter().any(|name| defines(binary, name)))?;
        let mut found = Self { is_static, ..Self::default() };
        for file in [program.to_owned()].into_iter().chain(programs::libraries(program)) {
            look_at(&file, |binary| {
                let is_ours = defines(binary, OURS);
                found.is_ours |= is_ours;
                found.compiler = found.compiler.or_else(|| compiler(binary));
                if file != program && !is_ours && defines(binary, JOINT) {
                    found.fiat = Some((file.clone(), asks_loader(binary)));
                }
            });
        }
        Some(found)
    }

    fn remark(&self, program: &Path) -> Option<String> {
        let (program, from) = (program.display(), self.compiler.map(|it| format!(" from {it}")).unwrap_or_default());
        Some(match (&self.fiat, self.compiler) {
            _ if self.is_ours => return None,
            _ if self.is_static => format!(
                "{program} has a DrHook{from} linked statically, which cannot be replaced; link it with the shared \
                 libfiat, or with `-lprobe_c` ahead of it"
            ),
            (Some((library, false)), _) => format!(
                "{program} has a DrHook{from} in {}, which was linked to call only itself, as -Bsymbolic does; link \
                 that without, or take the program and {REBUILD}",
                library.display()
            ),
            (Some(_), None | Some("gfortran")) | (None, None) => return None,
            (Some(_), Some(_)) => format!(
                "{program} has a DrHook{from}, and --drhook has been tried only with gfortran's; if nothing is \
                 recorded, {REBUILD}"
            ),
            (None, Some(_)) => {
                format!("{program} has a module YOMHOOK{from}, but no shared fiat behind it to replace; {REBUILD}")
            }
        })
    }
}

fn compiler(binary: &Binary) -> Option<&'static str> {
    let mut names = binary.dynamic_symbols().chain(binary.symbols()).filter_map(|symbol| symbol.name().ok());
    names.find_map(|name| COMPILERS.iter().find(|(mark, _)| name.contains(mark))).map(|&(_, compiler)| compiler)
}

fn asks_loader(binary: &Binary) -> bool {
    let name = |index| binary.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok();
    let mut targets = binary.dynamic_relocations().into_iter().flatten().map(|(_, relocation)| relocation.target());
    targets.any(|target| matches!(target, RelocationTarget::Symbol(index) if name(index) == Some(JOINT)))
}
