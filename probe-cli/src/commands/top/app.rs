//! What `probe top` shows, and what the keys do to that.

use std::borrow::Cow;

use probe_format::Filter;
use probe_report::Profile;
use probe_report::process::State;
use probe_report::text::{self, Options, Sort, Style, View, live};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::sampler::Sample;

/// How many of the first [`SORTS`] need CPU time.
const SORTS_BY_CPU_TIME: usize = 2;
const SORTS: [(Sort, &str); 7] = [
    (Sort::Cpu, "CPU"),
    (Sort::Waiting, "waiting"),
    (Sort::SelfTime, "self"),
    (Sort::Total, "total"),
    (Sort::Calls, "calls"),
    (Sort::Max, "max"),
    (Sort::Name, "name"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Table,
    Tree,
    Stacks,
}

pub struct App {
    pub sample: Sample,
    pub colour: bool,
    pub pane: Pane,
    pub filter: String,
    /// While the filter is being typed, the one to go back to.
    pub filter_before: Option<String>,
    pub done: bool,
    wants_totals: bool,
    /// An index into [`Self::sorts`].
    sort: usize,
    /// The first line in view.
    scroll: usize,
    height: usize,
    /// The pane's lines and the width that they were made for, until something changes them.
    lines: Option<(usize, Vec<String>)>,
}

impl App {
    pub fn new(sample: Sample, colour: bool) -> Self {
        Self {
            sample,
            colour,
            pane: Pane::Table,
            filter: String::new(),
            filter_before: None,
            done: false,
            wants_totals: false,
            sort: 0,
            scroll: 0,
            height: 0,
            lines: None,
        }
    }

    pub fn update(&mut self, sample: Sample) {
        (self.sample, self.lines) = (sample, None);
    }

    pub fn press(&mut self, key: KeyEvent) {
        let page = self.height.saturating_sub(1).max(1);
        match key.code {
            KeyCode::Char(letter) if key.modifiers.contains(KeyModifiers::CONTROL) => self.done = letter == 'c',
            code if self.filter_before.is_some() => self.edit_filter(code),
            KeyCode::Char('q') => self.done = true,
            KeyCode::Up | KeyCode::Char('k') => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Down | KeyCode::Char('j') => self.scroll = self.scroll.saturating_add(1),
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(page),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll = self.scroll.saturating_add(page),
            KeyCode::Home | KeyCode::Char('g') => self.scroll = 0,
            KeyCode::End | KeyCode::Char('G') => self.scroll = usize::MAX,
            code => self.choose(code),
        }
    }

    fn choose(&mut self, code: KeyCode) {
        let toggled = |pane| if self.pane == pane { Pane::Table } else { pane };
        match code {
            KeyCode::Char('t') => self.pane = toggled(Pane::Tree),
            KeyCode::Char('o') => self.pane = toggled(Pane::Stacks),
            _ if self.pane == Pane::Stacks => return,
            KeyCode::Char('r') => self.wants_totals ^= true,
            KeyCode::Char('s') => self.sort = (self.sort + 1) % self.sorts().len(),
            KeyCode::Char('/') => self.filter_before = Some(self.filter.clone()),
            KeyCode::Esc => self.filter.clear(),
            _ => return,
        }
        (self.scroll, self.lines) = (0, None);
    }

    fn edit_filter(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(character) => self.filter.push(character),
            KeyCode::Backspace => drop(self.filter.pop()),
            KeyCode::Enter => self.filter_before = None,
            KeyCode::Esc => self.filter = self.filter_before.take().unwrap_or_default(),
            _ => return,
        }
        (self.scroll, self.lines) = (0, None);
    }

    fn sorts(&self) -> &'static [(Sort, &'static str)] {
        &SORTS[if self.sample.totals.has_cpu_time() { 0 } else { SORTS_BY_CPU_TIME }..]
    }

    fn sort(&self) -> (Sort, &'static str) {
        self.sorts()[self.sort % self.sorts().len()]
    }

    pub fn sort_key(&self) -> &'static str {
        self.sort().1
    }

    pub fn is_running(&self) -> bool {
        self.sample.totals.processes.iter().any(|process| process.liveness.state == State::Running)
    }

    pub fn wants_rates(&self) -> bool {
        !self.wants_totals && self.is_running()
    }

    /// The profile of the latest interval, if that is what the tables show.
    pub fn rates(&self) -> Option<&Profile> {
        self.sample.recent.as_ref().filter(|_| self.wants_rates())
    }

    /// All lines of the pane, and the first in view.
    pub fn lines(&mut self, width: usize, height: usize) -> (&[String], usize) {
        let lines = self.lines.take().filter(|(made_for, _)| *made_for == width);
        let lines = lines.unwrap_or_else(|| (width, self.text(width).lines().map(str::to_owned).collect()));
        let (_, lines) = self.lines.insert(lines);
        (self.scroll, self.height) = (self.scroll.min(lines.len().saturating_sub(height)), height);
        (lines, self.scroll)
    }

    fn text(&self, width: usize) -> String {
        let style = Style { width: Some(width), colour: self.colour };
        let view = if self.pane == Pane::Tree { View::Tree } else { View::Table };
        let options = Options { view, sort: self.sort().0, style, ..Options::default() };
        if self.pane == Pane::Stacks {
            return live::open_stacks(&self.sample.totals, &options);
        }
        let mut profile = Cow::Borrowed(self.rates().unwrap_or(&self.sample.totals));
        if !text::has_figures(&profile) {
            let why = match self.rates() {
                Some(_) => "Nothing was recorded in this interval; `probe set` changes the level and the filter.",
                None => "Nothing has been recorded.",
            };
            return text::paragraph(why, style);
        }
        if !self.filter.is_empty() {
            profile.to_mut().retain(Filter::any_case(&globs(&self.filter)));
        }
        match self.rates() {
            _ if !text::has_figures(&profile) => text::paragraph("Nothing matches the filter; Esc clears it.", style),
            Some(_) => live::rates(&profile, &options),
            None => live::totals(&profile, &options),
        }
    }
}

/// A word without `*` matches anywhere in a path, so that rows narrow down while it is typed.
fn globs(typed: &str) -> String {
    let widen = |(glob, includes): (&str, bool)| {
        let sign = if includes { "" } else { "-" };
        if glob.contains('*') { format!("{sign}{glob},") } else { format!("{sign}*{glob}*,") }
    };
    Filter::new(typed).globs().filter(|(glob, _)| !glob.is_empty()).map(widen).collect()
}
