//! The parts of a function's name, and shorter ways to write its types.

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
    let ends = depths(text).filter(|&(_, character, _)| !character.is_alphanumeric() && !"_:#".contains(character));
    for (at, character, depth) in ends.chain([(text.len(), '\0', 0)]) {
        let path = &text[start..at];
        // After `>` a path goes on from a type, and has no modules to lose.
        short.push_str(if path.starts_with("::") { path } else { tail(path, if depth == 0 { outer } else { inner }) });
        start = (at + character.len_utf8()).min(text.len());
        short.push_str(&text[at..start]);
    }
    short
}

/// The last `segments` of a path.
pub fn tail(path: &str, segments: usize) -> &str {
    path.rmatch_indices("::").nth(segments.saturating_sub(1)).map_or(path, |(at, _)| &path[at + 2..])
}
