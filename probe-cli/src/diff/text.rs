//! A diff for the terminal. The answer comes last, where a long table cannot scroll it away.

use probe_report::text::{Ink, Name, Need, Page, Start, Style, Table};

use super::words::HEADINGS;
use super::{Diff, Pair, Verdict, scaling};

pub fn render(diff: &Diff, start: Start, style: Style) -> String {
    let mut page = Page::new(style);
    for [heading, old, new] in diff.facts() {
        let [old, new] = [&old, &new].map(|value| if value.is_empty() { "(none)" } else { value });
        let values = if old == new { old.to_owned() } else { format!("{old} → {new}") };
        page.paragraph(Ink::Plain, &format!("{heading}: {values}"));
    }

    let (label, whole_names) = (diff.labels(start), start == Start::Name);
    if let Some(scaling) = &diff.scaling {
        let rows = Vec::from_iter(scaling.regions.iter().map(|scaled| (scaled.region, scaling.cells(scaled))));
        let mut table = Table::new(&rows);
        let needs = [Need::Useful, Need::Useful, Need::Essential, Need::Important, Need::Important];
        for (column, need) in needs.into_iter().enumerate() {
            table.figures(scaling::HEADINGS[column], need, |(_, cells)| cells[column].clone());
        }
        page.blank_line();
        table.print(&mut page, "region, on its slowest rank", whole_names, |(region, _)| Name::new(&label(region)));
    }
    // The digits of seconds line up with those of other units.
    let aligned = |cell: &str| if cell.ends_with(" s") { format!("{cell} ") } else { cell.to_owned() };
    let rows: Vec<_> = diff.shown().map(|pair| (pair, diff.cells(pair))).collect();
    let mut table = Table::new(&rows);
    let needs = [Need::Important, Need::Important, Need::Essential, Need::Detail, Need::Least];
    for (column, need) in needs.into_iter().enumerate() {
        table.figures(HEADINGS[column], need, |(_, cells)| aligned(&cells[column]));
    }
    table.words(HEADINGS[needs.len()], Need::Essential, |(_, [.., verdict])| verdict.clone());
    page.blank_line();
    table.print(&mut page, "region", whole_names, |(pair, _)| Name {
        ink: ink(pair),
        mark: if pair.old.probe.name == pair.new.probe.name { "" } else { " (new signature)" }.to_owned(),
        ..Name::new(&label(pair.new))
    });

    for (which, regions) in [("old", &diff.removed), ("new", &diff.added)] {
        if !regions.is_empty() {
            page.blank_line();
            Table::new(regions).figures(which, Need::Essential, |region| aligned(&region.show())).print(
                &mut page,
                &format!("only in the {which} run"),
                whole_names,
                |region| Name::new(&label(region)),
            );
        }
    }

    page.blank_line();
    for note in diff.notes() {
        page.paragraph(Ink::Faint, &note);
    }
    page.blank_line();
    page.paragraph(if diff.regressions() > 0 { Ink::Warning } else { Ink::Strong }, &diff.summary());
    if let Some(summary) = diff.scaling_summary(|region| format!("`{}`", label(region))) {
        page.paragraph(Ink::Strong, &summary);
    }
    page.finish()
}

fn ink(pair: &Pair) -> Ink {
    match pair.verdict {
        _ if pair.is_regression => Ink::Warning,
        _ if pair.mix_differs => Ink::Plain,
        Verdict::Increased | Verdict::Decreased => Ink::Strong,
        Verdict::Uncertain | Verdict::Untested => Ink::Plain,
        Verdict::Unchanged | Verdict::Throttled => Ink::Faint,
    }
}
