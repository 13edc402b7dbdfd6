//! What a program is written in, so that hints can speak its language.

use probe_format::Language;
use probe_format::layout::header::flag;

use super::Profile;

impl Profile {
    /// Of several, that which is likeliest to have the main program.
    pub fn language(&self) -> Language {
        match () {
            () if self.has(flag::FORTRAN) || self.is_partly_in(Some(Language::Fortran)) => Language::Fortran,
            () if self.is_partly_in(Some(Language::Cpp)) => Language::Cpp,
            () if self.is_partly_in(Some(Language::C)) => Language::C,
            () if self.is_partly_in(Some(Language::Rust)) => Language::Rust,
            // Rust's probes always have a file.
            () if self.is_partly_in(None) || self.has(flag::C_INTERFACE) => Language::C,
            () => Language::Rust,
        }
    }

    /// `None` asks for a region whose file does not tell.
    pub fn is_partly_in(&self, language: Option<Language>) -> bool {
        let mut regions = self.catalog.iter().map(|listed| &listed.probe).filter(|probe| !probe.kind.is_counter());
        regions.any(|probe| {
            language == if probe.is_cpp_function() { Some(Language::Cpp) } else { Language::of_file(&probe.file) }
        })
    }
}
