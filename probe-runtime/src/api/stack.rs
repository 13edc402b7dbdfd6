//! This thread's open regions, for an error message.

use std::fmt;
use std::ops::Deref;

use probe_format::characters::escape;

use crate::recorder;

/// One open call of a [`Stack`]. It displays as its name, with control characters spelled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OpenRegion {
    /// A function's whole signature, or the name that it was given.
    pub name: &'static str,
    /// What filters match.
    pub path: &'static str,
    /// The source file of the region.
    pub file: &'static str,
    /// Its line there.
    pub line: u32,
}

/// Open calls, outermost first. It displays as one line for each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stack(Vec<OpenRegion>);

/// This thread's open regions and intervals, as far as they are recorded.
///
/// ```
/// #[probe::region]
/// fn solve() -> Result<(), String> {
///     Err(format!("the residual is not finite, in\n{}", probe::stack()))
/// }
///
/// probe::set_level(0);
/// assert!(solve().unwrap_err().contains("solve() -> Result<(), String>"));
/// ```
#[must_use]
pub fn stack() -> Stack {
    let open = recorder::inspect(|recorder| {
        let open = recorder.open_probes().map(|probe| OpenRegion {
            name: probe.name,
            path: probe.path,
            file: probe.site.file(),
            line: probe.site.line,
        });
        open.collect()
    });
    Stack(open.unwrap_or_default())
}

impl fmt::Display for OpenRegion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&escape(self.name))
    }
}

impl fmt::Display for Stack {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, open @ OpenRegion { file, line, .. }) in self.iter().enumerate() {
            write!(out, "{}{depth:>3}: {open} at {file}:{line}", if depth == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl Deref for Stack {
    type Target = [OpenRegion];

    fn deref(&self) -> &[OpenRegion] {
        &self.0
    }
}

impl IntoIterator for Stack {
    type Item = OpenRegion;
    type IntoIter = std::vec::IntoIter<OpenRegion>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Stack {
    type Item = &'a OpenRegion;
    type IntoIter = std::slice::Iter<'a, OpenRegion>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}
