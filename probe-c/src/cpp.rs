//! The name and the path of a C++ function.

use probe_format::cpp::{ORDINAL_MARK, Signature};

/// Without a path, the name is its own. `mangled` is the name of a type inside the function, or empty without RTTI;
/// `offset` gives its site's place in its binary.
pub fn name_and_path(signature: &str, mangled: &str, offset: impl FnOnce() -> usize) -> (String, Option<String>) {
    let Some(path) = Signature::parse(signature).map(|parsed| parsed.path()) else {
        return (signature.to_owned(), None);
    };
    // GCC spells all lambdas of a function alike, if their parameters are. Clang does so only for their own bodies.
    let ordinal = match () {
        () if !["<lambda(", "(anonymous class)::", "(lambda)::"].iter().any(|it| signature.contains(it)) => None,
        () if mangled.is_empty() => Some(format!("{:x}", offset())),
        () => ordinals(mangled),
    };
    (ordinal.map_or_else(|| signature.to_owned(), |ordinal| [signature, ORDINAL_MARK, &ordinal].concat()), Some(path))
}

/// Which of their kind the lambdas in a mangled name are, unless all are the first. This is the same on every rank and
/// in the next build, as the order of the first calls is not.
///
/// A lambda's type ends in `E_`, `E0_`, `E1_` and so on; Clang also names some `$_0`, `$_1`. What else happens to look so
/// only makes the result longer.
fn ordinals(mangled: &str) -> Option<String> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let ordinal = |(at, mark): (usize, &str)| {
        let rest = &mangled[at + 1..];
        if mark == "$" {
            let rest = rest.strip_prefix('_')?;
            // The name's length stands before it, and another name's may follow.
            let length = mangled[..at].chars().next_back()?.to_digit(10)?.checked_sub(2)?;
            return rest.get(..digits(rest).min(length as usize))?.parse::<u64>().ok()?.checked_add(1);
        }
        let (number, rest) = rest.split_at(digits(rest));
        (rest.starts_with('_') && mangled[..at].contains("Ul")).then_some(())?;
        if number.is_empty() { Some(1) } else { number.parse::<u64>().ok()?.checked_add(2) }
    };
    let all = Vec::from_iter(mangled.match_indices(['E', '$']).filter_map(ordinal));
    all.iter().any(|&ordinal| ordinal > 1).then(|| Vec::from_iter(all.iter().map(u64::to_string)).join("."))
}

#[cfg(test)]
mod tests {
    use super::name_and_path;

    #[test]
    fn lambdas_that_read_alike_get_other_names() {
        let signature = "void forall(F) [with F = main()::<lambda()>]";
        let cases = [
            ("Z6forallIZ4mainEUlvE_EvT_E1X", ""),
            ("Z6forallIZ4mainEUlvE0_EvT_E1X", " #2"),
            ("Z6forallIZZ4mainENKUlvE11_clEvEUlvE_EvT_E1X", " #13.1"),
            ("ZZ4mainENK3$_2clEvE1X", " #3"),
            ("", " #1f"),
        ];
        for (mangled, ordinal) in cases {
            assert_eq!(
                name_and_path(signature, mangled, || 31),
                (format!("{signature}{ordinal}"), Some("forall".into()))
            );
        }
    }

    #[test]
    fn other_functions_keep_their_names_and_the_unreadable_are_their_own_paths() {
        assert_eq!(name_and_path("void a::E0_()", "", || 1), ("void a::E0_()".into(), Some("a::E0_".into())));
        assert_eq!(name_and_path("top level", "", || 1), ("top level".into(), None));
    }
}
