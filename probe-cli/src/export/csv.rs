//! CSV as in RFC 4180, with plain line feeds: a header, and a row for each interval or instant as it ends.

use anyhow::Result;
use probe_format::characters::escape;

use super::item::RowKind;
use super::labels::Labels;
use super::{Item, Output, Sink, Source};

const HEADER: &str = "rank,thread,begin_ns,end_ns,depth,kind,name,details\n";

/// Cells that repeat are escaped once, which is why this uses no CSV library.
pub struct Csv<'a> {
    output: &'a mut Output,
    /// By thread: the cells `rank` and `thread`.
    threads: Vec<String>,
    /// By probe.
    names: Vec<String>,
    labels: Labels,
    row: String,
}

impl<'a> Csv<'a> {
    pub fn new(output: &'a mut Output) -> Result<Self> {
        output.write(HEADER.as_bytes())?;
        Ok(Self { output, threads: Vec::new(), names: Vec::new(), labels: Labels::default(), row: String::new() })
    }

    #[inline]
    fn write_row(&mut self, source: &Source, item: &Item, kind: RowKind) -> Result<()> {
        let row = &mut self.row;
        row.clone_from(&self.threads[item.entry.thread]);
        for number in [item.entry.begin, item.end, item.depth as u64] {
            row.push(',');
            row.push_str(itoa::Buffer::new().format(number));
        }
        for text in [RowKind::WORDS[kind as usize], &self.names[item.entry.probe]] {
            row.push(',');
            row.push_str(text);
        }
        row.push(',');
        row.extend(item.details(source).as_deref().map(cell));
        row.push('\n');
        self.output.write(row.as_bytes())
    }
}

impl Sink for Csv<'_> {
    fn process(&mut self, source: &Source) -> Result<()> {
        self.threads.clear();
        self.names = source.probes.iter().map(|probe| cell(&probe.name)).collect();
        Ok(())
    }

    fn thread(&mut self, source: &Source) -> Result<()> {
        let rank = source.process.facts.rank;
        let label = self.labels.claim(rank, harmless(&source.threads[self.threads.len()].name));
        self.threads.push(format!("{},{}", rank.map(|rank| rank.to_string()).unwrap_or_default(), quoted(label)));
        Ok(())
    }

    fn interval(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.write_row(source, item, item.interval_kind(source))
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.write_row(source, item, RowKind::Instant)
    }
}

pub(super) fn cell(text: &str) -> String {
    quoted(harmless(text))
}

/// Text that neither a terminal nor a spreadsheet acts on.
fn harmless(text: &str) -> String {
    let text = escape(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into_owned() }
}

/// Also for a semicolon, which spreadsheets split at in some languages.
fn quoted(text: String) -> String {
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
