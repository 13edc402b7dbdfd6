//! The text so far. Everything reaches it through here, escaped and no wider than the terminal.

use probe_format::characters::{escape, trim};

use super::Style;
use super::characters::{shorten, wrap};

/// The look of a piece of text, where there is colour.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Ink {
    /// As the terminal has it.
    #[default]
    Plain,
    /// For headings.
    Strong,
    /// For remarks.
    Faint,
    /// For what takes much of the time.
    Hot,
    /// For what is amiss.
    Warning,
}

/// Text that grows line by line.
pub struct Page {
    text: String,
    style: Style,
}

impl Page {
    /// An empty page.
    pub fn new(style: Style) -> Self {
        Self { text: String::new(), style }
    }

    /// The columns that a line may take.
    pub fn width(&self) -> usize {
        self.style.width.unwrap_or(usize::MAX).max(1)
    }

    /// Sets what follows apart by one empty line.
    #[inline(never)]
    pub fn blank_line(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Any text, on as many lines as it needs.
    #[inline(never)]
    pub fn paragraph(&mut self, ink: Ink, text: &str) {
        for line in wrap(&escape(text), self.width()) {
            self.line(&[(ink, line)]);
        }
    }

    /// One line, from pieces that are escaped already.
    pub fn line(&mut self, pieces: &[(Ink, &str)]) {
        let mut room = self.width();
        for &(ink, piece) in pieces {
            let piece = shorten(piece, room);
            room -= super::characters::width(&piece);
            let code = match ink {
                _ if !self.style.colour || trim(&piece).is_empty() => None,
                Ink::Plain => None,
                Ink::Strong => Some("1"),
                Ink::Faint => Some("2"),
                Ink::Hot => Some("1;36"),
                Ink::Warning => Some("33"),
            };
            match code {
                Some(code) => self.text.extend(["\x1b[", code, "m", &piece, "\x1b[0m"]),
                None => self.text.push_str(&piece),
            }
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    /// All the lines.
    pub fn finish(self) -> String {
        self.text
    }
}
