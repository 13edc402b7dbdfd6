//! Tells the user's own code from that of libraries, which is named only by the function that it was compiled into.

use std::collections::HashSet;

use probe_report::Process;

/// Source files of the compilers and of the system have one of these in their paths.
const OF_TOOLS: [&str; 6] = ["/rustc/", "/rust/deps/", "/lib/rustlib/", "/usr/include/", "/include/c++/", "/lib/gcc/"];
/// Under each of these, Cargo keeps a package two folders down.
const OF_PACKAGES: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
const OUR_CRATES: [&str; 4] = ["probe::", "probe_runtime::", "probe_format::", "probe_c::"];
const OUR_C_FUNCTIONS: [&str; 3] = ["probe_enter", "probe_enter_site", "probe_exit"];

/// The folders of the dependencies that have regions, and so count as the user's own.
pub struct OwnCode(HashSet<String>);

impl OwnCode {
    pub fn of(process: &Process) -> Self {
        Self(process.probes.values().filter_map(|probe| package(&probe.file)).map(str::to_owned).collect())
    }

    pub fn has(&self, file: &str) -> bool {
        !OF_TOOLS.iter().any(|part| file.contains(part)) && package(file).is_none_or(|package| self.0.contains(package))
    }
}

fn package(file: &str) -> Option<&str> {
    let rest = OF_PACKAGES.iter().find_map(|part| file.split_once(part))?.1;
    Some(&rest[..rest.match_indices('/').nth(1)?.0])
}

/// For the path of a binary.
pub fn is_of_system(path: &str) -> bool {
    ["/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/"].iter().any(|folder| path.starts_with(folder))
}

pub fn is_probe(function: &str) -> bool {
    OUR_C_FUNCTIONS.contains(&function)
        || OUR_CRATES.iter().any(|ours| function.trim_start_matches('<').starts_with(ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_is_the_users_own_only_if_it_is_marked() {
        let own = OwnCode(HashSet::from(["index/png-1.0".to_owned()]));
        let files = [
            "/home/a/solver/src/lib.rs",
            "/home/a/.cargo/registry/src/index/png-1.0/src/filter.rs",
            "/home/a/.cargo/registry/src/index/crc-3.2/src/lib.rs",
            "/rustc/59807616e/library/core/src/ptr/mod.rs",
            "/usr/include/c++/12/bits/stl_vector.h",
        ];
        assert_eq!(files.map(|file| own.has(file)), [true, true, false, false, false]);
    }
}
