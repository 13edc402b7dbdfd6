//! The parts of a function's name, and shorter ways to write its types.

use super::characters::{shorten, width};

/// A name such as `async fn <heat::Grid<f32> as heat::Solve>::solve<u8>(&self) -> f64`, taken apart.
pub struct Signature<'a> {
    /// The type of a method, `heat::Grid<f32>`.
    pub owner: Option<&'a str>,
    /// The trait that it implements, `heat::Solve`.
    pub implemented: Option<&'a str>,
    /// `solve<u8>`; for a free function, with its modules.
    pub function: &'a str,
    /// `(&self) -> f64`.
    pub parameters: &'a str,
}

impl<'a> Signature<'a> {
    /// `None` for a name that was given by hand.
    pub fn parse(name: &'a str, path: &str) -> Option<Self> {
        if path.ends_with(name) {
            return None;
        }
        let rest = name.split_once("fn ")?.1;
        let (qualified, parameters) = rest.split_at(outermost(rest, "(").next()?);
        let free = Self { owner: None, implemented: None, function: qualified, parameters };
        let Some(at) = outermost(qualified, "::").last() else { return Some(free) };
        let (before, function) = (&qualified[..at], &qualified[at + 2..]);
        let last = outermost(before, "::").last().map_or(before, |at| &before[at + 2..]);
        let (owner, implemented) = match last.strip_prefix('<').and_then(|inner| inner.strip_suffix('>')) {
            Some(inner) => match outermost(inner, " as ").next() {
                Some(at) => (&inner[..at], Some(&inner[at + 4..])),
                None => (inner, None),
            },
            // Nothing but the convention for names tells a type from a module.
            None if last.starts_with(char::is_uppercase) => (before, None),
            None => return Some(free),
        };
        Some(Self { owner: Some(owner), implemented, function, parameters })
    }
}

/// Each character's offset, with the number of brackets that are open before it.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    text.char_indices().scan(0usize, |depth, (at, character)| {
        let before = *depth;
        match character {
            '<' | '(' | '[' => *depth += 1,
            '>' if text[..at].ends_with('-') => {}
            '>' | ')' | ']' => *depth = before.saturating_sub(1),
            _ => {}
        }
        Some((at, character, before))
    })
}

/// Where `pattern` is, outside all brackets.
fn outermost(text: &str, pattern: &str) -> impl Iterator<Item = usize> {
    depths(text).filter(move |&(at, _, depth)| depth == 0 && text[at..].starts_with(pattern)).map(|(at, ..)| at)
}

/// Keeps the last `outer` segments of each path outside brackets, and the last `inner` of each inside.
pub fn abbreviate(text: &str, outer: usize, inner: usize) -> String {
    let mut short = String::new();
    let mut start = 0;
    let ends = depths(text).filter(|&(_, character, _)| !is_in_word(character) && !"_:#".contains(character));
    for (at, character, depth) in ends.chain([(text.len(), '\0', 0)]) {
        let path = &text[start..at];
        let segments = if depth == 0 { outer } else { inner };
        short.push_str(match character {
            // After `>` a path goes on from a type, and has no modules to lose.
            _ if path.starts_with("::") => path,
            // A closure is known only by the function that it is in.
            '{' => tail(path, segments.saturating_add(1)),
            _ => tail(path, segments),
        });
        start = (at + character.len_utf8()).min(text.len());
        short.push_str(&text[at..start]);
    }
    short
}

/// A demangled name as a region's path would have it: without generic arguments, a trait or parameters.
pub fn plain_path(function: &str) -> String {
    let end = outermost(function, "::").next().filter(|_| function.starts_with('<'));
    let function = match end.and_then(|end| Some((function.get(1..end.checked_sub(1)?)?, &function[end..]))) {
        Some((owner, rest)) => [&owner[..outermost(owner, " as ").next().unwrap_or(owner.len())], rest].concat(),
        None => function.to_owned(),
    };
    let outside = depths(&function).filter(|&(_, character, depth)| depth == 0 && !"<(".contains(character));
    outside.map(|(_, character, _)| character).collect::<String>().trim_end_matches("::").to_owned()
}

/// The last `segments` of a path.
#[inline(never)]
pub fn tail(path: &str, segments: usize) -> &str {
    let (mut before, mut kept) = (path.as_bytes(), path);
    for _ in 0..segments.max(1) {
        let Some(at) = before.windows(2).rposition(|pair| pair == b"::") else { return path };
        (before, kept) = (&before[..at], &path[at + 2..]);
    }
    kept
}

/// All of a signature's punctuation is ASCII.
pub fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || !character.is_ascii()
}

/// Cuts a label to `room` columns. Generic arguments go first, the innermost ones before the others.
pub fn fit(label: &str, room: usize) -> String {
    let mut cut = label.to_owned();
    // The brackets of `<Type as Trait>` hold no arguments, and a lambda is all that tells a kernel from the others.
    let outermost = if label.starts_with('<') || label.contains("lambda") { 2 } else { 1 };
    for depth in (outermost..=3).rev() {
        if width(&cut) > room {
            cut = without_arguments(label, depth);
        }
    }
    shorten(&cut, room).into_owned()
}

/// With `…` for the contents of each `<..>` that is so deep in brackets.
fn without_arguments(label: &str, depth: usize) -> String {
    let mut short = String::new();
    let mut kept_from = 0;
    let mut opening = None;
    for (at, character, before) in depths(label) {
        if character == '<' && before + 1 == depth {
            opening = Some(at);
        } else if character == '>' && before == depth && !label[..at].ends_with('-') {
            let Some(opening) = opening.take() else { continue };
            short.extend([&label[kept_from..=opening], "…"]);
            kept_from = at;
        }
    }
    short + &label[kept_from..]
}

#[cfg(test)]
mod tests {
    use super::fit;

    #[test]
    fn generic_arguments_are_cut_before_the_function_is() {
        let label = "Set<Range>::visit<Limiter<fn() -> Parser>>";
        let expected = [label, "Set<Range>::visit<Limiter<…>>", "Set<…>::visit<…>"];
        assert_eq!([42, 41, 28].map(|room| fit(label, room)), expected);
        assert_eq!(fit("<Error as From<ast::Error>>::from", 30), "<Error as From<…>>::from");
        assert_eq!(fit("a < b, and then some", 9), "a < …some");
    }
}
