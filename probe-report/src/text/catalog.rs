//! The list of every probe, reached or not.

use std::sync::Arc;

use probe_format::collections::Map;
use probe_format::{Kind, Probe};

use super::Options;
use super::heading::programs;
use super::labels::{Labels, Start};
use super::page::{Ink, Page};
use super::table::{Name, Need, Table};
use super::units::{count, counted};
use crate::profile::{Listed, Profile};

/// The catalog by path, ending in a newline. Of the options, `full` and `style` apply.
pub fn render_catalog(profile: &Profile, options: &Options) -> String {
    let catalog = &profile.catalog;
    let mut page = Page::new(options.style);
    let number = |wanted: fn(&Listed) -> bool| catalog.iter().filter(|listed| wanted(listed)).count() as u64;
    let shares = [
        (number(|listed| listed.recorded), "recorded"),
        (number(|listed| listed.reached && !listed.recorded), "reached but off"),
        (number(|listed| !listed.reached), "never reached"),
    ];
    let shares = shares.iter().filter(|(number, _)| *number > 0);
    let shares: String = shares.map(|(number, state)| format!(", {} {state}", count(*number))).collect();
    let total = counted(catalog.len(), "probe", "probes");
    page.paragraph(Ink::Strong, &format!("{}: {total}{shares}", programs(profile)));
    if catalog.is_empty() {
        return page.finish();
    }

    let labels = labels(catalog, options.full);
    page.blank_line();
    Table::new(catalog)
        .figures("count", Need::Essential, |listed| match listed {
            Listed { reached: false, .. } => "never".to_owned(),
            Listed { recorded: false, .. } => "off".to_owned(),
            _ if listed.probe.kind == Kind::Gauge => "on".to_owned(),
            _ => count(listed.count),
        })
        .figures("level", Need::Essential, |listed| listed.probe.level.to_string())
        .words("kind", Need::Useful, |listed| listed.probe.kind.word().to_owned())
        .words("category", Need::Useful, |listed| listed.probe.category.clone())
        .words("place", Need::Detail, |listed| match (&listed.probe.file, listed.probe.line) {
            (_, 0) => String::new(),
            (file, line) => format!("{file}:{line}"),
        })
        .print(&mut page, if options.full { "name" } else { "path" }, options.full, |listed| Name {
            ink: if listed.recorded { Ink::Plain } else { Ink::Faint },
            ..Name::new(&labels[&Arc::as_ptr(&listed.probe)]).with_throttle(listed.throttled)
        });
    page.finish()
}

/// Users copy filters from here, so a path is shown as it is. What tells apart the probes that share one follows it.
fn labels(catalog: &[Listed], full: bool) -> Map<*const Probe, String> {
    let mut all = Map::default();
    for group in catalog.chunk_by(|a, b| full || a.probe.path == b.probe.path) {
        let probes = || group.iter().map(|listed| &*listed.probe);
        let labels = Labels::new(probes(), Start::of(full));
        let label = |probe| match labels.of(probe) {
            label if full => label.to_owned(),
            _ if group.len() == 1 => probe.path.clone(),
            label => format!("{} ({label})", probe.path),
        };
        all.extend(probes().map(|probe| (std::ptr::from_ref(probe), label(probe))));
    }
    all
}
