//! Takes apart what GCC and Clang give as `__PRETTY_FUNCTION__`. No standard says what that is, so anything may fail.

/// Stands between a signature and what tells lambdas apart that a compiler spells alike.
pub const ORDINAL_MARK: &str = " #";
/// A lambda's place in a path.
pub const LAMBDA: &str = "{lambda}";
const UNNAMED: &str = "{unnamed}";
/// GCC's and Clang's. A path leaves them out, since nobody writes them.
pub const ANONYMOUS_NAMESPACES: [&str; 2] = ["{anonymous}::", "(anonymous namespace)::"];
/// These take parentheses, and are no functions.
const KEYWORDS: [&str; 6] = ["decltype", "typeof", "__typeof__", "__attribute__", "noexcept", "throw"];

/// The parts of a name such as `T app::Grid<T>::at(int) const [with T = float]`.
#[derive(Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    /// The namespaces, the classes and the function, without template arguments: `app`, `Grid` and `at`.
    pub segments: Vec<String>,
    /// `(int) const`.
    pub parameters: &'a str,
    /// `T = float`, with more after a `;` or a `,`.
    pub arguments: &'a str,
    /// As ` #2`, or empty.
    pub ordinal: &'a str,
}

/// A name as the compiler gave it.
pub fn without_ordinal(name: &str) -> &str {
    let parts = name.rsplit_once(ORDINAL_MARK);
    parts.filter(|(_, ordinal)| ordinal.bytes().all(|byte| is_in_word(byte) || byte == b'.')).map_or(name, |it| it.0)
}

impl<'a> Signature<'a> {
    /// `None` if it does not read as a function's.
    pub fn parse(name: &'a str) -> Option<Self> {
        let whole = without_ordinal(name);
        let (mut rest, mut segments, mut parameters) = (whole, Vec::<String>::new(), None);
        // Whether the next word goes on with the qualified name, and whether a bracket belongs to the last one.
        let (mut is_joined, mut follows_word) = (false, false);
        while let Some(&next) = rest.as_bytes().first() {
            let is_inside = parameters.is_some() && !is_joined;
            if let Some(after) = ANONYMOUS_NAMESPACES.iter().find_map(|it| rest.strip_prefix(it)) {
                segments.truncate(if is_joined { usize::MAX } else { 0 });
                (rest, is_joined) = (after, true);
            } else if let Some(after) = rest.strip_prefix("::") {
                (rest, is_joined, parameters) = (after, true, None);
            } else if is_inside && (rest.starts_with(" [") || next == b')') {
                break;
            } else if let Some((segment, after)) = segment(rest).filter(|_| !is_inside) {
                segments.truncate(if is_joined { usize::MAX } else { 0 });
                // GCC has a lambda's parameters in its name, and Clang shows it as an operator of a class.
                parameters = rest.strip_prefix("<lambda").map(|inner| &inner[..inner.len() - after.len() - 1]);
                follows_word = !KEYWORDS.contains(&&*segment);
                match segments
                    .last_mut()
                    .filter(|last| segment == "operator()" && [UNNAMED, LAMBDA].contains(&last.as_str()))
                {
                    Some(class) => *class = LAMBDA.to_owned(),
                    None => segments.push(segment),
                }
                (rest, is_joined) = (after, false);
                if !follows_word {
                    rest = after_brackets(rest.trim_start())?;
                }
            } else if next == b'(' && follows_word && !is_inside {
                let after = after_brackets(rest)?;
                let qualifiers = after.bytes().take_while(|&byte| is_in_word(byte) || b" &".contains(&byte)).count();
                parameters = Some(rest[..rest.len() - after.len() + qualifiers].trim_end());
                rest = after;
            } else if (next == b'<' && follows_word) || (next == b'(' && is_inside) {
                rest = after_brackets(rest)?;
            } else {
                (rest, follows_word, is_joined) = (&rest[rest.chars().next()?.len_utf8()..], false, false);
            }
        }
        let clause = rest.split_once(" [").and_then(|(_, clause)| clause.strip_suffix(']')).unwrap_or_default();
        let arguments = clause.strip_prefix("with ").unwrap_or(clause);
        Some(Self { segments, parameters: parameters?, arguments, ordinal: &name[whole.len()..] })
    }

    /// What filters match.
    pub fn path(&self) -> String {
        self.segments.join("::")
    }

    /// What the template's parameters stand for. GCC lists typedefs among them, of which those of other scopes are left out.
    pub fn template_arguments(&self) -> Vec<&'a str> {
        let (mut rest, mut start, mut all) = (self.arguments, self.arguments, Vec::new());
        while let Some(next) = rest.chars().next() {
            if ";,".contains(next) && rest[1..].starts_with(' ') {
                all.push(&start[..start.len() - rest.len()]);
                start = &rest[1..];
            }
            rest = after_brackets(rest).unwrap_or(&rest[next.len_utf8()..]);
        }
        let pairs = all.into_iter().chain([start]).filter_map(|argument| argument.split_once(" = "));
        let is_typedef = |name: &str| name.contains(['<', '(']) || name.contains("::");
        pairs.filter(|(name, _)| !is_typedef(name)).map(|(_, value)| value).collect()
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$~".contains(&byte) || !byte.is_ascii()
}

/// The name that a text begins with, and what follows it.
fn segment(text: &str) -> Option<(String, &str)> {
    let kinds = [("lambda", LAMBDA), ("unnamed", UNNAMED), ("anonymous", UNNAMED)];
    let inner = text.strip_prefix(['<', '(']).unwrap_or_default();
    let is_kind = |word| inner.strip_prefix(word).is_some_and(|rest: &str| rest.starts_with(['(', ')', ' ']));
    if let Some((_, name)) = kinds.into_iter().find(|&(word, _)| is_kind(word)) {
        return Some((name.to_owned(), after_brackets(text)?));
    }
    match text.split_at(text.bytes().take_while(|&byte| is_in_word(byte)).count()) {
        ("", _) => None,
        ("operator", rest) => operator(rest),
        (word, rest) => Some((word.to_owned(), rest)),
    }
}

/// Takes what follows the word `operator`.
fn operator(text: &str) -> Option<(String, &str)> {
    let sign = if text.starts_with("()") { 2 } else { text.bytes().take_while(|byte| !b" (".contains(byte)).count() };
    if sign > 0 {
        // A `<` that follows a sign's other characters begins template arguments.
        let end = text[..sign].char_indices().find(|&(at, it)| it == '<' && !text[..at].chars().all(|it| it == '<'));
        let (sign, rest) = text.split_at(end.map_or(sign, |(at, _)| at));
        return Some((format!("operator{sign}"), rest.trim_start()));
    }
    // `new`, `delete`, or the type of a conversion. Clang gives that without its namespace and its arguments.
    let (mut rest, mut name) = (text, "operator".to_owned());
    while !rest.starts_with('(') {
        let next = rest.chars().next()?;
        match next {
            ':' => name.truncate(name.rfind(' ').map_or(0, |at| at + 1)),
            '<' => {}
            _ => name.push(next),
        }
        rest = if next == '<' { after_brackets(rest)? } else { &rest[next.len_utf8()..] };
    }
    Some((name.replace(" *", "*").replace(" &", "&").replace(" [", "["), rest))
}

/// What follows the brackets that a text begins with. Inside others, `<` and `>` may be signs, and do not count.
fn after_brackets(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    b"<([{".contains(bytes.first()?).then_some(())?;
    let (mut angles, mut others) = (0u32, 0u32);
    for (at, &byte) in bytes.iter().enumerate() {
        let before = &bytes[..at];
        let is_spaced = before.ends_with(b" ") && bytes.get(at + 1).is_some_and(|after| b" =".contains(after));
        match byte {
            _ if before.ends_with(b"'") && bytes.get(at + 1) == Some(&b'\'') => {}
            b'(' | b'[' | b'{' => others += 1,
            b')' | b']' | b'}' => others = others.checked_sub(1)?,
            b'<' if others == 0 && !is_spaced => angles += 1,
            b'>' if others == 0 && !before.ends_with(b"-") && (!is_spaced || before.ends_with(b"> ")) => {
                angles = angles.checked_sub(1)?;
            }
            _ => {}
        }
        if angles == 0 && others == 0 {
            return Some(&text[at + 1..]);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::Signature;

    const CASES: &str = include_str!("cpp_signatures.txt");

    /// Each path is followed by the signatures that have it.
    fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
        CASES
            .split("\n\n")
            .flat_map(|case| case.lines().skip(1).map(|name| (name.trim(), case.lines().next().unwrap())))
    }

    #[test]
    fn both_compilers_give_the_same_path() {
        for (name, path) in cases() {
            assert_eq!(Signature::parse(name).map(|it| it.path()).as_deref(), Some(path), "{name}");
        }
    }

    #[test]
    fn the_other_parts_are_found() {
        let gcc =
            "T a::G<T, N>::at(void (*)(int)) const & [with T = std::map<int, char>; char N = ';'; a::size = long] #2";
        let clang = "T a::G<std::map<int, char>, ';'>::at(void (*)(int)) const & [T = std::map<int, char>, N = ';'] #2";
        for signature in [gcc, clang].map(|name| Signature::parse(name).unwrap()) {
            assert_eq!((signature.parameters, signature.ordinal), ("(void (*)(int)) const &", " #2"));
            assert_eq!(signature.template_arguments(), ["std::map<int, char>", "';'"]);
        }
    }

    #[test]
    fn what_is_no_function_is_refused_and_nothing_panics() {
        for name in ["", "main", "top level", "void f(", "a<b f()", "operator", "<lambda(", "a (b)", "decltype(x)"] {
            assert_eq!(Signature::parse(name), None, "{name}");
        }
        for (name, _) in cases() {
            for (at, _) in name.char_indices() {
                [&name[..at], &name[at..]]
                    .map(Signature::parse)
                    .iter()
                    .flatten()
                    .for_each(|it| drop(it.template_arguments()));
            }
        }
    }
}
