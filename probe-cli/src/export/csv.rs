//! CSV as in RFC 4180, with plain line feeds: a header, and a row for each interval or instant as it ends.

use std::collections::HashMap;

use anyhow::Result;
use probe_format::text::escape;
use probe_format::trace::{Payload, Track};
use probe_format::{Kind, Process};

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
    fn write_row(&mut self, source: &Source, item: &Item, kind: &str) -> Result<()> {
        let row = &mut self.row;
        row.clone_from(&self.threads[item.entry.thread]);
        for number in [item.entry.begin, item.end, item.depth as u64] {
            row.push(',');
            row.push_str(itoa::Buffer::new().format(number));
        }
        for text in [kind, &self.names[item.entry.probe]] {
            row.push(',');
            row.push_str(text);
        }
        row.push(',');
        if let Some(payload) = item.payload {
            row.push_str(&cell(&details(payload, source.process, item.unfinished)));
        }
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
        let kind = match (item.track, source.probes[item.entry.probe].kind) {
            (Track::Phases(_), _) => "phase",
            (Track::Detached(_), _) => "detached",
            (Track::Stack, Kind::Future) => "poll",
            (Track::Stack, Kind::Event) => "interval",
            (Track::Stack, _) => "region",
        };
        self.write_row(source, item, kind)
    }

    fn instant(&mut self, source: &Source, item: &Item) -> Result<()> {
        self.write_row(source, item, "instant")
    }
}

/// Each label in use on a rank, with how many threads have asked for it.
#[derive(Default)]
struct Labels(HashMap<(Option<u32>, String), u64>);

impl Labels {
    /// The name for its first thread, and `name#2`, `name#3` for later ones.
    fn claim(&mut self, rank: Option<u32>, mut label: String) -> String {
        loop {
            let claims = self.0.entry((rank, label.clone())).or_default();
            *claims += 1;
            if *claims == 1 {
                return label;
            }
            label = format!("{label}#{claims}");
        }
    }
}

fn details(payload: &Payload, process: &Process, unfinished: bool) -> String {
    let text = payload.details(process);
    match payload.outcome(process).filter(|_| !unfinished) {
        Some(outcome) if text.is_empty() => format!("({outcome})"),
        Some(outcome) => format!("{text} ({outcome})"),
        None => text,
    }
}

fn cell(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    use super::Labels;

    #[test]
    fn a_suffix_never_takes_another_threads_name() {
        let mut labels = Labels::default();
        let claimed = ["a#2", "a", "a", "a", "a#3"].map(|name| labels.claim(None, name.into()));
        assert_eq!(claimed, ["a#2", "a", "a#2#2", "a#3", "a#3#2"]);
    }
}
