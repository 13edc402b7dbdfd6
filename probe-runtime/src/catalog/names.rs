//! A function's name and path, from what `type_name` says of something declared inside it.
//!
//! That text is not guaranteed across compilers, so nothing here can fail: at worst a name is less tidy.

use std::fmt::{self, Display, Formatter};

/// The whole signature, as in `fn heat::Grid<f32>::at(&self, i: usize) -> T`.
pub struct Name<'a> {
    pub qualifiers: &'a str,
    pub inner_type: &'a str,
    pub signature: &'a str,
}

/// The module, the type or trait if any, and the function, as in `heat::Grid::at`.
pub struct Path<'a> {
    pub module: &'a str,
    pub inner_type: &'a str,
}

/// The path of something named by hand.
pub struct NamedPath<'a> {
    pub module: &'a str,
    pub name: &'a str,
}

impl Display for Name<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "{} ", self.qualifiers)?;
        // An `impl` away from its type is printed as `module::<impl Trait for Type>`; it should read like any other.
        let last_impl =
            segments(self.inner_type).enumerate().filter(|(_, segment)| impl_header(segment).is_some()).last();
        for (index, segment) in segments(self.inner_type).skip(last_impl.map_or(0, |(index, _)| index)).enumerate() {
            out.write_str(if index == 0 { "" } else { "::" })?;
            match impl_header(segment) {
                Some((owner, Some(of_trait))) => write!(out, "<{} as {}>", Tidy(owner), Tidy(of_trait))?,
                Some((owner, None)) if owner.starts_with("dyn ") => write!(out, "<{}>", Tidy(owner))?,
                Some((owner, None)) => Tidy(owner).fmt(out)?,
                None => Tidy(segment).fmt(out)?,
            }
        }
        out.write_str(self.signature)
    }
}

impl Display for Path<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (before, function) = segments(self.inner_type).fold(("", ""), |(_, last), next| (last, next));
        let function = own_name(function).unwrap_or(function);
        let in_module = self.module.rsplit(':').next().map(|last| last.trim_start_matches("r#")) == Some(before);
        let (owner, of_trait) = impl_header(before).or_else(|| qualified(before)).unwrap_or((before, None));
        match own_name(owner).or_else(|| own_name(of_trait?)).filter(|_| !in_module) {
            Some(owner) => write!(out, "{}::{function}", NamedPath { module: self.module, name: owner }),
            None => NamedPath { module: self.module, name: function }.fmt(out),
        }
    }
}

impl Display for NamedPath<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut modules = self.module.split("::").filter(|module| !module.is_empty());
        modules.try_for_each(|module| write!(out, "{}::", module.trim_start_matches("r#")))?;
        out.write_str(self.name)
    }
}

/// The function's path segments: without the inner thing itself, closures, async blocks and unnamed constants.
fn segments(inner_type: &str) -> impl Iterator<Item = &str> {
    let mut rest = inner_type;
    let all_but_last = std::iter::from_fn(move || {
        let segment;
        (segment, rest) = split_outside_brackets(rest, "::")?;
        Some(segment)
    });
    all_but_last.filter(|segment| !segment.starts_with('{') && *segment != "_")
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let bytes = text.as_bytes();
    let mut depth = 0usize;
    for (at, byte) in bytes.iter().enumerate() {
        let before = at.checked_sub(1).map(|before| bytes[before]);
        match byte {
            _ if before == Some(b'\'') && bytes.get(at + 1) == Some(&b'\'') => {}
            b'>' if before == Some(b'-') => {}
            b'<' | b'(' | b'[' => depth += 1,
            b'>' | b')' | b']' => depth = depth.saturating_sub(1),
            _ if depth == 0 && bytes[at..].starts_with(separator.as_bytes()) => {
                return Some((text.get(..at)?, text.get(at + separator.len()..)?));
            }
            _ => {}
        }
    }
    None
}

/// The type and the trait of `<impl Trait for Type>` or `<impl Type>`.
fn impl_header(segment: &str) -> Option<(&str, Option<&str>)> {
    let header = segment.strip_prefix("<impl ")?.strip_suffix('>')?;
    let parts = split_outside_brackets(header, " for ");
    Some(parts.map_or((header, None), |(of_trait, owner)| (owner, Some(of_trait))))
}

/// The type and the trait of `<Type as Trait>` or `<Type>`.
fn qualified(segment: &str) -> Option<(&str, Option<&str>)> {
    let inside = segment.strip_prefix('<')?.strip_suffix('>')?;
    let parts = split_outside_brackets(inside, " as ");
    Some(parts.map_or((inside, None), |(owner, of_trait)| (owner, Some(of_trait))))
}

/// `Vec` for `&mut alloc::vec::Vec<u8>`. Slices, tuples, function pointers and type parameters have none.
fn own_name(mut of_type: &str) -> Option<&str> {
    let wrappers = ["&", "'_ ", "mut ", "*const ", "*mut ", "dyn ", "(dyn "];
    while let Some(rest) = wrappers.iter().find_map(|wrapper| of_type.strip_prefix(wrapper)) {
        of_type = rest;
    }
    let name = of_type.split(['<', '(', ')', '[', ' ']).next()?.rsplit(':').next()?;
    (!["", "_", "!", "fn", "for", "unsafe", "extern"].contains(&name)).then_some(name)
}

/// A type without its erased lifetimes.
struct Tidy<'a>(&'a str);

impl Display for Tidy<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        const CHANGES: [(&str, &str); 3] = [(" + '_", ""), ("&'_ ", "&"), ("{{closure}}", "{closure}")];
        let mut rest = self.0;
        while let Some(next) = rest.chars().next() {
            let change = CHANGES.iter().find_map(|(from, to)| Some((*to, rest.strip_prefix(from)?)));
            let mut kept;
            (kept, rest) = change.unwrap_or_else(|| rest.split_at(next.len_utf8()));
            if kept == "<" {
                // Lifetimes come first, and the list stays only if a type follows them.
                rest = rest.trim_start_matches("'_, ");
                (kept, rest) = rest.strip_prefix("'_>").map_or((kept, rest), |after| ("", after));
            }
            out.write_str(kept)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_tidy_whatever_the_compiler_prints() {
        for (inner_type, expected) in [
            ("t::G<'_, f32>::at<&str>::{{closure}}", "t::G<f32>::at<&str>"),
            ("t::L<'_, '_, '_>::l<t::M<'_, '_, u8>>::{{closure}}", "t::L::l<t::M<u8>>"),
            ("t::a<t::L<'_>>::{{closure}}::{{closure}}", "t::a<t::L>"),
            ("t::i<'_, '>', t::main::{{closure}}>::{{closure}}", "t::i<'>', t::main::{closure}>"),
            ("<&(i32, fn(u8) -> a::B) as t::S>::s::{{closure}}", "<&(i32, fn(u8) -> a::B) as t::S>::s"),
            ("t::o::<impl t::S for t::C<u8>>::s::{{closure}}", "<t::C<u8> as t::S>::s"),
            ("t::_::<impl t::C<i8>>::größe::Marker", "t::C<i8>::größe"),
            ("t::o::<impl dyn t::S + '_>::k::Marker", "<dyn t::S>::k"),
        ] {
            assert_eq!(Name { qualifiers: "fn", inner_type, signature: "()" }.to_string(), format!("fn {expected}()"));
        }
    }

    #[test]
    fn a_path_has_the_module_the_owner_and_the_function() {
        for (module, inner_type, expected) in [
            ("t", "t::step::{{closure}}::M", "t::step"),
            ("t::r#type", "t::type::step::M", "t::type::step"),
            ("t", "t::G<'_, _>::at::M", "t::G::at"),
            ("t", "<&mut alloc::vec::Vec<u8> as t::S>::s::M", "t::Vec::s"),
            ("t", "<[_; 2] as t::S<u8>>::s::M", "t::S::s"),
            ("t", "<_ as t::B>::b::M", "t::B::b"),
            ("t", "<dyn t::S>::k::M", "t::S::k"),
            ("t::o", "t::o::<impl t::S for t::C<u8>>::s::M", "t::o::C::s"),
            ("t", "t::outer::{{closure}}::inner::M", "t::outer::inner"),
        ] {
            assert_eq!(Path { module, inner_type }.to_string(), expected);
        }
    }
}
