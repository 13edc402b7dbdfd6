//! The folder `target/probe`, and the variables by which the command talks to its wrapper.

use std::path::{Path, PathBuf};

/// The names under which this program stands in for the compiler's tools.
pub const RUSTC: &str = "probe-rustc";
pub const RUSTDOC: &str = "probe-rustdoc";
/// The wrapper that the user has set, and the rustdoc.
pub const OWN_WRAPPER: &str = "PROBE_OWN_WRAPPER";
pub const OWN_RUSTDOC: &str = "PROBE_OWN_RUSTDOC";
/// The runtime's folder, whose name changes with its sources.
pub const RUNTIME: &str = "PROBE_RUNTIME";
/// The package that programs with marks of their own depend on.
pub const RUNTIME_PACKAGE: &str = "probe-runtime";

/// Cargo's own output is directly in it, and ours in a folder that no profile or target is named after.
pub struct Place(pub PathBuf);

impl Place {
    /// `tool` is the path of a stand-in.
    pub fn of_tool(tool: &Path) -> Option<Self> {
        Some(Self(tool.parent()?.parent()?.to_owned()))
    }

    pub fn own(&self, name: &str) -> PathBuf {
        self.0.join(".marking").join(name)
    }

    /// The list of the latest fit.
    pub fn fit(&self) -> PathBuf {
        self.0.join("fit.txt")
    }
}

/// The variable that is set if a package is to be marked. Each has its own, so that Cargo rebuilds only those for which
/// the choice changes. Its value is what else the marks depend on, a tab, and the package's folder unless any will do.
pub fn choice_variable(package: &str) -> String {
    format!("PROBE_MARK_{}", package.replace('-', "_"))
}
