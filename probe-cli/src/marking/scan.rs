//! Finds the functions of a source file, and the further files that it names.
//!
//! It goes by tokens, so every edition reads alike. A mark is put at the end of what comes before its function, which
//! keeps the lines and nearly always the columns.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The copy of `#[region]` that a marked `impl` gives its functions. It passes over what cannot be marked, and gives way
/// to an attribute of the user's.
const MARK: &str = "#[::__probe::__private::instrument(__inherited,crate=::__probe)]";

/// After these, a `!` is no call of a macro.
const BEFORE_A_NOT: [&str; 4] = ["if", "while", "match", "return"];

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    PlainItems,
    /// Also the functions that the crate's private `macro_rules!` write, and those in macros such as `cfg_if!`. Any other
    /// macro may make text or data of its input.
    MacrosToo,
}

/// A file that may be a part of the crate.
pub struct Source {
    pub path: PathBuf,
    /// Where its modules' files are.
    modules: PathBuf,
}

impl Source {
    /// A crate's root, a `mod.rs`, or a file that `#[path]` names.
    pub fn owning_its_folder(path: PathBuf) -> Self {
        Self { modules: path.parent().unwrap_or(&path).to_owned(), path }
    }

    pub fn owns_its_folder(&self) -> bool {
        self.path.parent() == Some(&self.modules)
    }
}

/// After any byte-order mark and `#!` line.
pub fn start_of_code(text: &str) -> usize {
    let code = text.trim_start_matches('\u{feff}');
    let is_script = code.strip_prefix("#!").is_some_and(|rest| !rest.trim_start().starts_with('['));
    text.len() - if is_script { code.split_once('\n').map_or("", |(_, rest)| rest) } else { code }.len()
}

/// The marked text, and the files to go on with, which need not exist.
pub fn mark(text: &str, source: &Source, reach: Reach) -> Result<(String, Vec<Source>)> {
    let (before, code) = text.split_at(start_of_code(text));
    let tokens: TokenStream = code.parse().map_err(|error| anyhow!("{error}"))?;
    let folder = source.path.parent().unwrap_or(&source.path);
    let mut scan = Scan { code, folder, reach, edits: Vec::new(), sources: Vec::new(), has_panic_handler: false };
    scan.walk(tokens, None, Context { modules: &source.modules, paths: folder, marks: true });
    ensure!(!scan.has_panic_handler, "it has a panic handler of its own, and the recorder needs `std`");

    scan.edits.sort_by_key(|(range, _)| range.start);
    let (mut marked, mut done) = (before.to_owned(), 0);
    for (range, new) in &scan.edits {
        marked.extend([&code[done..range.start], new]);
        done = range.end;
    }
    Ok((marked + &code[done..], scan.sources))
}

#[derive(Clone, Copy)]
struct Context<'a> {
    /// The folders that `mod name;` and `#[path]` start from.
    modules: &'a Path,
    paths: &'a Path,
    marks: bool,
}

struct Scan<'a> {
    code: &'a str,
    folder: &'a Path,
    reach: Reach,
    edits: Vec<(Range<usize>, String)>,
    sources: Vec<Source>,
    has_panic_handler: bool,
}

fn word(token: Option<&TokenTree>) -> String {
    match token {
        Some(TokenTree::Group(_)) | None => String::new(),
        Some(token) => token.to_string(),
    }
}

fn group(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    if let Some(TokenTree::Group(group)) = token { Some(group).filter(|it| it.delimiter() == delimiter) } else { None }
}

/// The text of a string without escapes.
fn plain_string(token: &TokenTree) -> Option<String> {
    let text = word(Some(token));
    let inside = text.trim_start_matches('r').trim_matches('#').strip_prefix('"')?.strip_suffix('"')?;
    (!inside.contains('\\')).then(|| inside.to_owned())
}

/// What stands before an item's keyword.
#[derive(Default)]
struct Head {
    /// What is between the brackets of each outer attribute.
    attributes: Vec<Vec<TokenTree>>,
    /// Where a mark goes.
    mark_at: Option<usize>,
    is_const: bool,
    length: usize,
}

impl Head {
    fn has(&self, name: &str) -> bool {
        let last_of_path = |attribute: &Vec<TokenTree>| {
            word(attribute.iter().take_while(|it| matches!(it, TokenTree::Ident(_)) || word(Some(it)) == ":").last())
        };
        self.attributes.iter().any(|attribute| last_of_path(attribute) == name)
    }

    /// The values of `path =`, also under `cfg_attr`.
    fn paths(&self) -> Vec<String> {
        let inner = self.attributes.iter().filter_map(|attribute| group(attribute.get(1), Delimiter::Parenthesis));
        let lists = inner.map(|list| Vec::from_iter(list.stream())).chain(self.attributes.iter().cloned());
        let values = |list: Vec<TokenTree>| {
            Vec::from_iter(
                list.windows(3).filter(|it| word(it.first()) == "path").filter_map(|it| plain_string(&it[2])),
            )
        };
        lists.flat_map(values).collect()
    }
}

impl Scan<'_> {
    /// `end_before` is that of the last piece of code before the tokens.
    fn walk(&mut self, tokens: TokenStream, mut end_before: Option<usize>, context: Context) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let head = self.head(rest, end_before);
            let (all, item) = (rest, &rest[head.length..]);
            let ends = |token: &TokenTree| word(Some(token)) == ";" || group(Some(token), Delimiter::Brace).is_some();
            let item = &item[..item.iter().position(ends).map_or(item.len(), |last| last + 1)];
            rest = &rest[head.length + item.len()..];
            end_before = item.last().map(|last| last.span().byte_range().end);
            self.walk_groups(&all[..head.length], Context { marks: false, ..context });
            self.item(&head, item, Context { marks: context.marks && !head.has("region"), ..context });
        }
    }

    fn head(&self, tokens: &[TokenTree], end_before: Option<usize>) -> Head {
        let mut head = Head { mark_at: end_before, ..Head::default() };
        loop {
            let rest = &tokens[head.length..];
            let is_inner = word(rest.get(1)) == "!";
            let repeated =
                group(rest.get(1), Delimiter::Parenthesis).map(|it| word(it.stream().into_iter().next().as_ref()));
            let length = match (&*word(rest.first()), group(rest.get(1 + usize::from(is_inner)), Delimiter::Bracket)) {
                ("#", Some(attribute)) => {
                    head.attributes.extend((!is_inner).then(|| Vec::from_iter(attribute.stream())));
                    2 + usize::from(is_inner)
                }
                ("$", _) if repeated.is_some_and(|first| first == "#") && rest.len() > 2 => 3,
                _ => break,
            };
            head.length += length;
            // The tokens of a doc comment have its span, and a mark must not land in that.
            let is_comment = self.code[rest[0].span().byte_range().start..].starts_with('/');
            if !is_comment || is_inner {
                head.mark_at = (!is_comment).then(|| rest[length - 1].span().byte_range().end);
            }
        }
        head.mark_at = head.mark_at.or(tokens.get(head.length).map(|first| first.span().byte_range().start));
        loop {
            let (next, after) = (word(tokens.get(head.length)), tokens.get(head.length + 1));
            head.is_const |= next == "const";
            head.length += match &*next {
                "pub" if group(after, Delimiter::Parenthesis).is_some() => 2,
                "extern" if matches!(after, Some(TokenTree::Literal(_))) => 2,
                "$" if word(after).contains("vis") => 2,
                "pub" | "default" | "const" | "async" | "unsafe" | "safe" | "extern" => 1,
                _ => return head,
            };
        }
    }

    /// `item` runs from its keyword to its first braces or `;`. It may also be a statement, or a part of one.
    fn item(&mut self, head: &Head, item: &[TokenTree], context: Context) {
        let (keyword, body) = (word(item.first()), group(item.last(), Delimiter::Brace));
        let has_name = matches!(item.get(1), Some(TokenTree::Ident(_))) || word(item.get(1)) == "$";
        let in_macros = Context { marks: context.marks && self.reach == Reach::MacrosToo, ..context };
        // The name of a macro that is called here.
        let called = item.len().checked_sub(3).filter(|&at| word(item.get(at + 1)) == "!").map(|at| word(item.get(at)));
        match (&*keyword, body) {
            ("mod", _) if has_name => return self.module(head, item, context),
            ("fn", _) if has_name && (body.is_some() || word(item.last()) != ";") => {
                self.has_panic_handler |= head.has("panic_handler") && !head.has("cfg");
                let mark_at = head.mark_at.filter(|_| context.marks && !head.is_const);
                self.edits.extend(mark_at.map(|at| (at..at, MARK.to_owned())));
            }
            ("macro_rules", Some(rules)) => {
                // An exported macro's code lands in crates that lack the runtime.
                let context = Context { marks: in_macros.marks && !head.has("macro_export"), ..context };
                for rule in Vec::from_iter(rules.stream()).windows(2).filter(|pair| word(pair.first()) == ">") {
                    self.walk_groups(&rule[1..], context);
                }
                return;
            }
            (_, Some(body)) if called.is_some_and(|name| name.starts_with("cfg_")) => {
                return self.enter(body, in_macros);
            }
            _ => {}
        }
        self.walk_groups(item, context);
    }

    fn enter(&mut self, group: &Group, context: Context) {
        self.walk(group.stream(), Some(group.span_open().byte_range().end), context);
    }

    fn walk_groups(&mut self, tokens: &[TokenTree], context: Context) {
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            let before = |back: usize| word(at.checked_sub(back).map(|at| &tokens[at]));
            let is_name = |name: String| {
                name.ends_with(|last: char| last.is_alphanumeric() || last == '_') && !BEFORE_A_NOT.contains(&&*name)
            };
            let is_macro = before(1) == "!" && is_name(before(2));
            if is_macro {
                self.included(&before(2), group, context);
            }
            self.enter(group, Context { marks: context.marks && !is_macro, ..context });
        }
    }

    fn included(&mut self, by_macro: &str, arguments: &Group, context: Context) -> Option<()> {
        let literal = arguments.stream().into_iter().next()?;
        let path = self.folder.join(plain_string(&literal).filter(|path| path.ends_with(".rs"))?);
        match by_macro {
            "include" if context.marks => self.sources.push(Source::owning_its_folder(path)),
            // The file may be a module too, and as data it must stay as it is.
            "include_str" | "include_bytes" => self.edits.push((literal.span().byte_range(), format!("{path:?}"))),
            _ => {}
        }
        Some(())
    }

    fn module(&mut self, head: &Head, item: &[TokenTree], context: Context) {
        let name = word(item.get(1));
        let (paths, own) = (head.paths(), context.modules.join(name.trim_start_matches("r#")));
        if let Some(body) = group(item.last(), Delimiter::Brace) {
            let own = paths.first().map_or(own, |path| context.paths.join(path));
            return self.enter(body, Context { modules: &own, paths: &own, ..context });
        }
        self.sources.extend(paths.iter().map(|path| Source::owning_its_folder(context.paths.join(path))));
        // A macro may name any of its neighbours.
        let neighbours = fs::read_dir(context.modules).into_iter().flatten().flatten();
        let any = neighbours.take_while(|_| name == "$").map(|entry| entry.path().with_extension(""));
        for modules in any.chain([own]) {
            self.sources.push(Source::owning_its_folder(modules.join("mod.rs")));
            self.sources.push(Source { path: modules.with_extension("rs"), modules });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{MARK, Reach, Source, mark};

    fn scanned(text: &str, reach: Reach) -> (String, Vec<String>) {
        let source = Source { path: "/p/src/a.rs".into(), modules: "/p/src/a".into() };
        let (marked, sources) = mark(text, &source, reach).unwrap();
        (marked.replace(MARK, "@"), sources.iter().map(|source| source.path.display().to_string()).collect())
    }

    #[test]
    fn marks_go_where_the_at_signs_are() {
        let cases = [
            "@fn a() {}@ // fn b() {}\n/// Docs.\npub(crate) async unsafe fn c<T: Fn(u8)>() where T: Sized {}",
            "\u{feff}#!/bin/run\n//! Docs.\n@fn é() {}\n#[test]@\n/** Docs. */\nextern \"C\" fn b() {}",
            "#![no_std]@\nfn a() -> [u8; 1] { let f: fn() = a;@ fn inner() {} if !(|| {@ fn b() {} })() {} }",
            "trait T { fn a(u8);@ fn b() {} const fn c() {} const D: fn() = e; }\nextern \"C\" { fn f(); }",
            "impl<const N: usize> A<{ N }> {@ fn a() {} }\nmod m {\n#![allow(x)]@ fn b() {} }",
            "#[probe::region(skip)] impl A { fn a() {} } #[region] fn b() {} #[cfg_attr(x, region)]@ fn c() {}",
            "@fn a() { quote! { fn b() {} }; stringify!(fn c() {}); }\nsuite! { fn d() {} }",
            "cfg_if::cfg_if! { if #[cfg(a)] {@ fn a() {} } else {@ fn b() {} } }",
            "macro_rules! m { (fn $a:ident() {}) => { $(@fn $a() {})* }; () => { $(#[$m])*@ $vis fn b() $body } }",
            "#[macro_export] macro_rules! m { () => { fn a() {} } }",
        ];
        for case in cases {
            assert_eq!(scanned(&case.replace('@', ""), Reach::MacrosToo).0, case);
        }
        assert!(!scanned(&cases[7..].concat().replace('@', ""), Reach::PlainItems).0.contains('@'));
    }

    #[test]
    fn modules_and_included_code_are_followed_and_data_stays_unmarked() {
        let text = r#"mod r#b; mod c { #[path = "x.rs"] mod d; } #[cfg_attr(unix, path = "../y.rs")] mod e;
            include!("z.rs"); const OWN: &str = include_str!("a.rs");"#;
        let (marked, paths) = scanned(text, Reach::PlainItems);
        let expected =
            ["a/b/mod.rs", "a/b.rs", "a/c/x.rs", "a/c/d/mod.rs", "a/c/d.rs", "../y.rs", "a/e/mod.rs", "a/e.rs", "z.rs"];
        assert_eq!(paths, expected.map(|path| format!("/p/src/{path}")));
        assert!(marked.ends_with(r#"include_str!("/p/src/a.rs");"#), "{marked}");
    }
}
