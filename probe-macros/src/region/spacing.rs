//! Types and patterns on one line, spaced as rustfmt spaces them.

use crate::tokens::{contents, fragments, is_pair, is_punct, split_list};
use proc_macro2::{Delimiter, Group, TokenTree};

/// Words that never own the `(`, `<` or `::` after them.
const PREFIX_WORDS: &[&str] = &["as", "const", "dyn", "else", "if", "impl", "match", "mut", "ref"];
const LONG_SYMBOLS: &[&str] = &["..=", "...", "..", "::", "->", "=>"];
const LONG_OPERATORS: &[&str] = &["<<", ">>", "<=", ">=", "==", "!=", "&&", "||"];

/// How a piece of text sits among its neighbours.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A name, a literal, a closing `>`: what a suffix attaches to.
    Operand,
    /// `mut`, `'a`, `+`, `->`: a space on both sides.
    Spaced,
    /// `&`, `*`, `?`: no space after.
    Prefix,
    /// `::`, `<`, `..`, the `!` of a macro: no space after, nor after an operand.
    Joint,
    /// `(..)` and `[..]`: an operand with no space after another.
    Brackets,
    /// `,`, `;`, `:`: no space before.
    Separator,
}

#[derive(Default)]
struct Line {
    text: String,
    last: Option<Role>,
    /// Inside an array's length or a const argument, where `*`, `&` and `<` may be binary operators.
    in_expression: bool,
    open_angles: usize,
}

pub fn one_line(tokens: &[TokenTree]) -> String {
    Line::default().write(&fragments::flatten(tokens))
}

impl Line {
    fn write(mut self, mut tokens: &[TokenTree]) -> String {
        while let Some(token) = tokens.first() {
            let mut length = 1;
            match token {
                TokenTree::Group(group) => self.group(group),
                TokenTree::Punct(_) => length = self.symbol(tokens),
                TokenTree::Ident(_) | TokenTree::Literal(_) => {
                    let word = token.to_string();
                    self.push(&word, if PREFIX_WORDS.contains(&word.as_str()) { Role::Spaced } else { Role::Operand });
                }
            }
            tokens = &tokens[length..];
        }
        self.text
    }

    fn follows_operand(&self) -> bool {
        matches!(self.last, Some(Role::Operand | Role::Brackets))
    }

    fn push(&mut self, text: &str, role: Role) {
        let attaches = match role {
            Role::Separator => true,
            Role::Joint | Role::Brackets => self.follows_operand(),
            Role::Operand | Role::Spaced | Role::Prefix => false,
        };
        if !attaches && !matches!(self.last, None | Some(Role::Prefix | Role::Joint)) {
            self.text.push(' ');
        }
        self.text.push_str(text);
        self.last = Some(role);
    }

    /// Writes what begins with the punctuation at the head of `tokens`, and returns how many tokens that took.
    fn symbol(&mut self, tokens: &[TokenTree]) -> usize {
        let is_operator = self.in_expression && self.open_angles == 0 && self.follows_operand();
        let mut long = LONG_SYMBOLS.iter().chain(if is_operator { LONG_OPERATORS } else { &[] });
        let symbol = long.find(|long| begins_with(tokens, long)).map_or_else(|| tokens[0].to_string(), |s| (*s).into());
        match (symbol.as_str(), tokens.get(1)) {
            ("#", Some(TokenTree::Group(_))) => return 2,
            ("'", Some(lifetime)) => {
                self.push(&format!("'{lifetime}"), Role::Spaced);
                return 2;
            }
            (",", None) => {}
            (",", Some(next)) if is_punct(next, '>') => {}
            ("," | ":" | ";", _) => {
                self.in_expression |= symbol == ";";
                self.push(&symbol, Role::Separator);
            }
            ("::" | "." | ".." | "..=" | "...", _) => self.push(&symbol, Role::Joint),
            ("!", _) if self.follows_operand() => self.push("!", Role::Joint),
            ("!", _) if !self.in_expression => self.push("!", Role::Operand),
            ("+" | "=" | "->" | "=>" | "|" | "@", _) => self.push(&symbol, Role::Spaced),
            _ if is_operator => self.push(&symbol, Role::Spaced),
            ("<", _) => {
                self.open_angles += 1;
                self.push("<", Role::Joint);
            }
            (">", _) => {
                self.open_angles = self.open_angles.saturating_sub(1);
                self.text.push('>');
                self.last = Some(Role::Operand);
            }
            _ => self.push(&symbol, Role::Prefix),
        }
        symbol.len()
    }

    fn group(&mut self, group: &Group) {
        let tokens = fragments::flatten(&contents(group));
        // Braces after a name belong to a struct pattern; any others hold a const argument.
        let is_block = group.delimiter() == Delimiter::Brace && !self.follows_operand();
        let inside = Line { in_expression: self.in_expression || is_block, ..Line::default() }.write(&tokens);
        let is_tuple_of_one = || {
            !self.follows_operand() && tokens.last().is_some_and(|l| is_punct(l, ',')) && split_list(&tokens).len() == 1
        };
        match group.delimiter() {
            Delimiter::Parenthesis if is_tuple_of_one() => self.push(&format!("({inside},)"), Role::Brackets),
            Delimiter::Parenthesis | Delimiter::None => self.push(&format!("({inside})"), Role::Brackets),
            Delimiter::Bracket => self.push(&format!("[{inside}]"), Role::Brackets),
            Delimiter::Brace if inside.is_empty() => self.push("{}", Role::Operand),
            Delimiter::Brace => self.push(&format!("{{ {inside} }}"), Role::Operand),
        }
    }
}

fn begins_with(tokens: &[TokenTree], symbol: &str) -> bool {
    symbol.as_bytes().windows(2).enumerate().all(|(at, pair)| is_pair(tokens, at, pair[0].into(), pair[1].into()))
}

#[cfg(test)]
mod tests {
    use proc_macro2::TokenStream;

    fn respaced(text: &str) -> String {
        super::one_line(&text.parse::<TokenStream>().unwrap().into_iter().collect::<Vec<_>>())
    }

    #[test]
    fn formatted_text_stays_as_it_is() {
        for text in [
            "&'a mut self",
            "self: Pin<&mut Self>",
            "grid: &'a mut [T; N]",
            "x: &&'static (u8, [u8])",
            "f: impl Fn(u8) -> u8 + 'a",
            "f: &mut (dyn for<'a> FnMut(&'a str) -> &'a str + Send)",
            "f: unsafe extern \"C\" fn(*const T, *mut *mut u8, ...) -> !",
            "x: &mut <T as Tr>::X",
            "x: Vec<<T as ::a::Tr<'a, 'b>>::X>",
            "x: ::std::vec::Vec<Option<(u8,)>>",
            "impl Iterator<Item = &'a u8> + ?Sized + use<>",
            "impl Iterator<Item: Copy> + use<'a, T>",
            "Result<!, fn() -> !>",
            "[u8; 2 * N + (1 << 3) - size_of::<Vec<u8>>() / a.len()]",
            "Grid<{ N * 2 }, -1, { -M & !K }>",
            "Point { x, y: mut down, .. }: Point",
            "&[first, rest @ .., _]: &[i32; 3]",
            "ref mut n @ -128..=127: i8",
            "(Ok(n) | Err(n)): Result<u8, u8>",
            "Unit {}: kind![a, b]",
            "r#type: (Map<A, B>,)",
        ] {
            assert_eq!(respaced(text), text);
        }
    }

    #[test]
    fn other_spacing_trailing_commas_and_attributes_go() {
        assert_eq!(respaced("x:&'a mut[ T;N*2 ]"), "x: &'a mut [T; N * 2]");
        assert_eq!(respaced("Map < A , ( B , C , ) , >"), "Map<A, (B, C)>");
        assert_eq!(respaced("Box<dyn Fn (u8,)->u8+Tr<Item=&u8>>"), "Box<dyn Fn(u8) -> u8 + Tr<Item = &u8>>");
        assert_eq!(respaced("P{#[allow(unused)] x,}:P"), "P { x }: P");
    }
}
