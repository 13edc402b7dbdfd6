//! Which regions `PROBE_BUILD_SKIP` builds out.
//!
//! A macro knows a function's name, its file and its crate, but not its module or its type. Those only matter where one
//! file has several functions of a name, and then the text above the function tells them apart.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use probe_format::skip_list::{self, Entry, VARIABLE};
use proc_macro2::{Span, TokenStream};
use quote::quote;

struct List {
    path: PathBuf,
    entries: Result<Vec<Entry>, String>,
}

static LIST: LazyLock<Option<List>> = LazyLock::new(|| {
    let given = env::var(VARIABLE).ok().filter(|path| !path.trim().is_empty())?;
    // Cargo compiles each dependency in its own folder, but leaves this variable as the shell set it.
    let typed_in = env::var_os("PWD").map(|folder| Path::new(&folder).join(given.trim()));
    let path = typed_in.filter(|path| path.exists()).or_else(|| std::path::absolute(given.trim()).ok())?;
    Some(List { entries: skip_list::read(&path), path })
});

/// Items that make Cargo build this crate again when the list changes, and that tell a run how long the list was.
pub fn track(private: &TokenStream) -> TokenStream {
    let of_list = LIST.as_ref().map(|List { path, entries }| match entries {
        Ok(entries) => {
            let (path, length) = (path.to_string_lossy(), entries.len());
            quote! {
                let _ = #private::include_bytes!(#path);
                #private::submit!(#private::Skipped::Entries(#length));
            }
        }
        Err(problem) => syn::Error::new(Span::call_site(), format!("{VARIABLE}: {problem}")).into_compile_error(),
    });
    quote!(const _: () = { let _ = #private::option_env!(#VARIABLE); #of_list };)
}

/// The entry for the function or the named region at `span`, if there is one.
pub fn entry_for(name: &str, span: Span) -> Option<&'static Entry> {
    let entries = LIST.as_ref()?.entries.as_ref().ok()?;
    let (span, name) = (span.unwrap(), name.trim_start_matches("r#"));
    let (file, own_crate) = (span.file(), env::var("CARGO_CRATE_NAME").ok());
    entries.iter().find(|entry| {
        let Some(before) = entry.path.strip_suffix(name).and_then(|before| before.strip_suffix("::")) else {
            return false;
        };
        let has_owner =
            |source: String| may_belong_to(before.rsplit("::").next().unwrap_or_default(), name, &source, span.line());
        own_crate.as_deref().is_none_or(|own| before.split("::").next() == Some(own))
            && Path::new(&file).ends_with(&entry.file)
            && span.local_file().and_then(|path| fs::read_to_string(path).ok()).is_none_or(has_owner)
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

fn count_functions(name: &str, text: &str) -> usize {
    text.split("fn ").skip(1).filter(|after| words(after).next() == Some(name)).count()
}

const OPENERS: [&str; 4] = ["impl", "trait", "mod", "fn"];

/// The head of the item that the function at a line is in, going by indentation. It is empty at the top of the file.
fn header_around(source: &str, line: usize) -> String {
    let lines = Vec::from_iter(source.lines().take(line));
    let Some((own, above)) = lines.split_last() else { return String::new() };
    let indent = |line: &str| line.len() - line.trim_start().len();
    let opens = |line: &&str| words(line).any(|word| OPENERS.contains(&word));
    let is_around = |line: &&str| indent(line) < indent(own) && !line.trim_start().starts_with("//") && opens(line);
    let header = match above.iter().rposition(is_around) {
        Some(start) => above[start..].join(" "),
        None => own.split("fn ").next().unwrap_or_default().to_owned(),
    };
    header.split('{').next().unwrap_or_default().to_owned()
}

/// Whether the function at a line, counted from 1, may be in the type, trait or module `owner`.
fn may_belong_to(owner: &str, name: &str, source: &str, line: usize) -> bool {
    if count_functions(name, source) < 2 {
        return true;
    }
    let header = &header_around(source, line);
    match words(header).find(|word| OPENERS.contains(word)) {
        _ if header.contains('$') => true,
        Some("impl") => words(&without_arguments(header)).take_while(|&word| word != "where").any(|word| word == owner),
        Some(_) => words(header).any(|word| word == owner),
        None => !owner.starts_with(char::is_uppercase) && !has_namesake_in(owner, name, source),
    }
}

/// Whether a function of this name is in an inline module, or in another function, that is called `owner`.
fn has_namesake_in(owner: &str, name: &str, source: &str) -> bool {
    let mut namesakes = source.lines().zip(1..).filter(|(line, _)| count_functions(name, line) > 0);
    namesakes.any(|(_, line)| words(&header_around(source, line)).any(|word| word == owner))
}

/// Without what is in angle brackets, which never names the owner.
fn without_arguments(text: &str) -> String {
    let mut depth = 0;
    let is_outside = |letter: &char| {
        depth += i32::from(*letter == '<') - i32::from(*letter == '>');
        depth == 0 && *letter != '>'
    };
    text.replace("->", "").chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    const SOURCE: &str = "\
impl<T: Fn() -> Line> Grid<T, Strip>
where
    T: Sized,
{
    fn len(&self) {}
    fn only() {}
}
impl From<Grid<u8>> for Strip {
// An impl for Grid.
    fn len() {}
}
impl Sized for [u8] {
    fn len() {}
}
mod inner {
    fn len() {}
}
fn len() {}
impl Line { fn len() {} }";

    #[test]
    fn namesakes_are_told_apart_by_what_is_around_them() {
        let lines_of = |owner| {
            Vec::from_iter(
                [5, 10, 13, 16, 18, 19].into_iter().filter(|&at| super::may_belong_to(owner, "len", SOURCE, at)),
            )
        };
        let found = ["Grid", "Strip", "Sized", "Line", "app", "inner"].map(lines_of);
        assert_eq!(found, [&[5][..], &[10], &[13], &[19], &[18], &[16]]);
        assert!(super::may_belong_to("Renamed", "only", SOURCE, 6));
    }
}
