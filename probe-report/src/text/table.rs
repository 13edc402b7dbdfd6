//! Columns of figures with a name at the end, fitted to the page.

use probe_format::characters::escape;
use probe_format::collections::sort_by;

use super::characters::{shorten, width, wrap};
use super::page::{Ink, Page};
use super::signature::fit;

/// Between columns.
const SEPARATOR: &str = "  ";
/// Even an essential column gives way, rather than leave names less room than this.
const LEAST_NAME_WIDTH: usize = 10;
/// An important column does not give way to names longer than this.
const AMPLE_NAME_WIDTH: usize = 40;
/// Every row is padded to its column's widest cell.
const MOST_CELL_WIDTH: usize = 200;
/// The rows that people read first.
const FIRST_SCREEN: usize = 25;

/// How late a column is dropped from a narrow page. Among equals the rightmost goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// The first to go.
    Least,
    /// Of interest to few readers.
    Detail,
    /// Of interest to most.
    Useful,
    /// Stays while names have ample room.
    Important,
    /// Names are cut before this goes.
    Essential,
}

/// The last cell of a row.
#[derive(Default)]
pub struct Name {
    /// The lines of a tree.
    pub guides: String,
    /// Escaped already.
    pub label: String,
    /// A remark after the label, such as that the call is open.
    pub mark: String,
    /// The label's look.
    pub ink: Ink,
}

impl Name {
    /// A plain name from any text.
    #[inline(never)]
    pub fn new(label: &str) -> Self {
        Self { label: escape(label).into_owned(), ..Self::default() }
    }

    /// Marks calls that have not ended.
    pub fn with_open(self, open: u64) -> Self {
        let mark = match open {
            0 => String::new(),
            1 => " (open)".to_owned(),
            _ => format!(" ({} open)", super::units::count(open)),
        };
        Self { mark, ..self }
    }

    /// Marks a region that the throttle switched off.
    pub fn with_throttle(self, throttled: bool) -> Self {
        Self { mark: self.mark + if throttled { super::THROTTLED_MARK } else { "" }, ..self }
    }

    /// Sets a row apart that has a tenth of the whole or more.
    pub fn with_share(self, part: u64, whole: u64) -> Self {
        Self { ink: if part > 0 && part >= whole / 10 { Ink::Hot } else { Ink::Plain }, ..self }
    }

    fn width(&self) -> usize {
        width(&self.guides) + width(&self.label) + width(&self.mark)
    }
}

struct Column {
    need: Need,
    /// The heading and the cells, padded to one width.
    cells: Vec<String>,
    width: usize,
}

/// A table with a row for each `R`. A column whose cells are all empty is left out.
pub struct Table<'a, R> {
    pub(super) rows: &'a [R],
    pub(super) columns: Columns,
}

impl<'a, R> Table<'a, R> {
    /// A table with no columns yet.
    pub fn new(rows: &'a [R]) -> Self {
        Self { rows, columns: Columns { rows: rows.len(), columns: Vec::new() } }
    }

    /// Adds a column that is aligned to the right.
    pub fn figures(&mut self, heading: &str, need: Need, cell: impl Fn(&R) -> String) -> &mut Self {
        self.columns.figures(heading, need, &|row: usize| cell(&self.rows[row]));
        self
    }

    /// Adds a column that is aligned to the left.
    pub fn words(&mut self, heading: &str, need: Need, cell: impl Fn(&R) -> String) -> &mut Self {
        self.columns.add(heading, need, &|row: usize| cell(&self.rows[row]), |cell, padding| {
            format!("{cell}{padding}{SEPARATOR}")
        });
        self
    }

    /// Prints the table. A name that does not fit is cut, or with `whole_names` goes on in further lines.
    pub fn print(&mut self, page: &mut Page, heading: &str, whole_names: bool, name: impl Fn(&R) -> Name) {
        self.columns.print(page, heading, whole_names, &|row: usize| name(&self.rows[row]));
    }
}

/// A function of a row's index. As a `dyn Fn`, each would be compiled up to three times, once for each way to call it.
pub(super) trait ByRow<T> {
    fn at(&self, row: usize) -> T;
}

impl<T, F: Fn(usize) -> T> ByRow<T> for F {
    fn at(&self, row: usize) -> T {
        self(row)
    }
}

/// The work of a [`Table`]. It knows rows only by their index, so that it is compiled once for all types of rows.
pub(super) struct Columns {
    rows: usize,
    columns: Vec<Column>,
}

impl Columns {
    pub fn figures(&mut self, heading: &str, need: Need, cell: &dyn ByRow<String>) {
        self.add(heading, need, cell, |cell, padding| format!("{padding}{cell}{SEPARATOR}"));
    }

    fn add(&mut self, heading: &str, need: Need, cell: &dyn ByRow<String>, pad: fn(&str, &str) -> String) {
        let mut cells = vec![heading.to_owned()];
        cells.extend((0..self.rows).map(|row| shorten(&escape(&cell.at(row)), MOST_CELL_WIDTH).into_owned()));
        if cells[1..].iter().any(|cell| !cell.is_empty()) {
            let widest = cells.iter().map(|cell| width(cell)).max().unwrap_or(0);
            let cells = cells.iter().map(|cell| pad(cell, &" ".repeat(widest - width(cell)))).collect();
            self.columns.push(Column { need, cells, width: widest + SEPARATOR.len() });
        }
    }

    fn print(&mut self, page: &mut Page, heading: &str, whole_names: bool, name: &dyn ByRow<Name>) {
        let names: Vec<_> = std::iter::once(Name::new(heading)).chain((0..self.rows).map(|row| name.at(row))).collect();
        self.drop_columns(page.width(), &names);
        let taken = self.taken(Need::Least);
        for (index, name) in names.iter().enumerate() {
            let figures: String = self.columns.iter().map(|column| column.cells[index].as_str()).collect();
            let (figures_ink, ink) = if index == 0 { (Ink::Strong, Ink::Strong) } else { (Ink::Plain, name.ink) };
            let room = page.width().saturating_sub(taken);
            let guides = shorten(&name.guides, room.saturating_sub(LEAST_NAME_WIDTH.min(width(&name.label))));
            let room = room - width(&guides);
            let mark =
                if room < width(&name.mark) + LEAST_NAME_WIDTH.min(width(&name.label)) { "" } else { &name.mark };
            let room = room - width(mark);
            let cut = fit(&name.label, room);
            let lines = if whole_names { wrap(&name.label, room) } else { vec![&*cut] };
            let blank = " ".repeat(taken + width(&guides));
            for (number, line) in lines.iter().enumerate() {
                let (figures, guides) = if number == 0 { (&figures, &*guides) } else { (&blank, "") };
                let mark = if number + 1 == lines.len() { mark } else { "" };
                page.line(&[(figures_ink, figures), (Ink::Faint, guides), (ink, line), (Ink::Warning, mark)]);
            }
        }
    }

    /// The width of the columns that are needed at least so much.
    fn taken(&self, need: Need) -> usize {
        self.columns.iter().filter(|column| column.need >= need).map(|column| column.width).sum()
    }

    fn drop_columns(&mut self, page_width: usize, names: &[Name]) {
        let wanted = wanted_width(names, page_width.saturating_sub(self.taken(Need::Essential)), page_width / 2);
        let least = names.iter().map(Name::width).max().unwrap_or(0).min(LEAST_NAME_WIDTH);
        while let Some((index, column)) = self.columns.iter().enumerate().rev().min_by_key(|(_, column)| column.need) {
            let name_width = match column.need {
                Need::Essential => least,
                Need::Important => wanted.min(AMPLE_NAME_WIDTH).max(least),
                _ => wanted.max(least),
            };
            if self.taken(Need::Least) + name_width <= page_width {
                break;
            }
            self.columns.remove(index);
        }
    }
}

/// Room for the names on the first screen, and for four in five of all: a few long ones far down should not cost every
/// row its columns. One that is wider than `most_room` is cut in any case, and asks only for `when_cut`.
fn wanted_width(names: &[Name], most_room: usize, when_cut: usize) -> usize {
    let widths = names.iter().map(Name::width).map(|width| if width <= most_room { width } else { when_cut });
    let mut widths: Vec<_> = widths.collect();
    let on_first_screen = widths.iter().take(1 + FIRST_SCREEN).copied().max();
    sort_by(&mut widths, Ord::cmp);
    on_first_screen.max(widths.get(widths.len() * 4 / 5).copied()).unwrap_or(0)
}
