//! A diff for a pull request, in GitHub's Markdown.

use probe_format::characters::escape;
use probe_report::text::{Start, count, counted};

use super::words::HEADINGS;
use super::{Diff, Pair, Verdict, scaling};

/// Six tables of this size fit in a comment, which GitHub limits to 65,536 characters.
const MOST_TABLE_BYTES: usize = 10_000;
const MOST_NAME_CHARACTERS: usize = 300;

pub fn render(diff: &Diff, start: Start) -> String {
    let label = diff.labels(start);
    let of_pairs = |pairs: &[&Pair]| {
        let rows = pairs.iter().map(|pair| {
            let [old, new, change, noise, p_value, verdict] = diff.cells(pair);
            let verdict = if pair.is_regression { format!("**{verdict}**") } else { verdict };
            [code(&label(pair.new)), figure(&old), figure(&new), change, noise, figure(&p_value), verdict]
        });
        let [old, new, change, noise, p_value, verdict] = HEADINGS;
        table(["region", old, new, change, noise, p_value, verdict], 1..6, rows.collect())
    };
    let (unchanged, changed): (Vec<_>, Vec<_>) =
        diff.shown().partition(|pair| pair.verdict == Verdict::Unchanged && !pair.mix_differs);

    let mut blocks = vec![format!("**{}**\n", diff.summary())];
    blocks.extend(diff.scaling_summary(|region| code(&label(region))).map(|summary| summary + "\n"));
    blocks.extend(diff.scaling.as_ref().map(|scaling| {
        let rows = scaling.regions.iter().map(|scaled| {
            let [old, new, speedup, efficiency, excess] = scaling.cells(scaled);
            [code(&label(scaled.region)), old, new, speedup, efficiency, excess]
        });
        let [old, new, speedup, efficiency, excess] = scaling::HEADINGS;
        table(["region, on its slowest rank", old, new, speedup, efficiency, excess], 1..6, rows.collect())
    }));
    blocks.extend((!changed.is_empty()).then(|| of_pairs(&changed)));
    blocks.extend(diff.notes().into_iter().map(|note| note + "\n"));
    if !unchanged.is_empty() {
        blocks.push(folded(&counted(unchanged.len(), "unchanged region", "unchanged regions"), &of_pairs(&unchanged)));
    }
    for (which, regions) in [("old", &diff.removed), ("new", &diff.added)] {
        let rows = regions.iter().map(|region| [code(&label(region)), figure(&region.show())]);
        let title = format!("{} only in the {which} run", counted(regions.len(), "region", "regions"));
        blocks.extend((!regions.is_empty()).then(|| folded(&title, &table(["region", which], 1..2, rows.collect()))));
    }
    let facts = diff.facts().into_iter().map(|row| row.map(|cell| code(&cell)));
    blocks.push(folded("The runs", &table(["", "old", "new"], 0..0, facts.collect())));
    blocks.join("\n")
}

/// A pair of tildes would strike out what is between them.
fn figure(cell: &str) -> String {
    cell.replace('<', "&lt;").replace('~', "&#126;")
}

fn folded(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n</details>\n")
}

/// Columns of `figures` are aligned to the right, and empty ones are left out.
fn table<const N: usize>(headings: [&str; N], figures: std::ops::Range<usize>, rows: Vec<[String; N]>) -> String {
    let columns: Vec<_> = (0..N).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
    let line =
        |cells: [&str; N]| format!("| {} |\n", columns.iter().map(|&at| cells[at]).collect::<Vec<_>>().join(" | "));
    let mut text = line(headings) + &line(std::array::from_fn(|at| if figures.contains(&at) { "--:" } else { ":--" }));
    for (shown, row) in rows.iter().enumerate() {
        let next = line(row.each_ref().map(String::as_str));
        if text.len() + next.len() > MOST_TABLE_BYTES {
            return format!("{text}\n… and {} more; `--json` has all.\n", count((rows.len() - shown) as u64));
        }
        text += &next;
    }
    text
}

/// Users' text as code, in which GitHub links no `@name` or `#1`.
///
/// Parsers disagree on backticks, bars and backslashes in a table's code span, so those go as entities in a tag.
fn code(text: &str) -> String {
    let mut text = escape(text).into_owned();
    if let Some((end, _)) = text.char_indices().nth(MOST_NAME_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    if text.is_empty() {
        return text;
    }
    if !text.contains(['`', '|', '\\', '<']) {
        return format!("`{text}`");
    }
    let spell = |character: char| match character {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        ',' | '(' | ')' => character.to_string(),
        _ if character.is_ascii_punctuation() => format!("&#{};", u32::from(character)),
        _ => character.to_string(),
    };
    format!("<code>{}</code>", text.chars().map(spell).collect::<String>())
}
