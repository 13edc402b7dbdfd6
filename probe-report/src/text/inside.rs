//! The functions that samples have found inside regions.

use probe_format::Probe;
use probe_format::layout::header::flag;

use super::labels::Labels;
use super::page::{Ink, Page};
use super::signature::{abbreviate, fit, plain_path};
use super::table::{Name, Need, Table};
use super::units::{count, counted, percent, time_cell};
use super::{Section, marked, regions};
use crate::process::Place;
use crate::profile::{ENOUGH_SAMPLES, Part, Profile, Region, Subprofile};

const MOST_UNDER_A_REGION: usize = 10;
const MOST_IN_A_SENTENCE: usize = 3;
const MOST_LABEL_WIDTH: usize = 72;
/// A function needs one part in so many of the time to get a row, or to be named in the sentence.
const PARTS_FOR_A_ROW: u64 = 100;
const PARTS_FOR_A_WORD: u64 = 25;

impl Place {
    /// The function's name with one module, or its type.
    pub fn label(&self) -> String {
        fit(&abbreviate(&self.function, 2, 1), MOST_LABEL_WIDTH)
    }

    /// The name of the file and the line, as far as they are known. With `whole`, the file's path.
    pub fn source(&self, whole: bool) -> String {
        let file = if whole { &self.file } else { self.file.rsplit('/').next().unwrap_or_default() };
        if self.line == 0 || file.is_empty() { file.to_owned() } else { format!("{file}:{}", self.line) }
    }

    /// Whether this is in the code of that region itself.
    pub fn is_in(&self, region: &Probe) -> bool {
        plain_path(&self.function) == region.path || self.function == region.name
    }
}

/// A share that rests on samples.
pub fn rough_percent(part: u64, whole: u64) -> String {
    format!("~{}%", (u128::from(part) * 100 + u128::from(whole / 2)) / u128::from(whole.max(1)))
}

/// The hottest functions of all regions together, which may have no row of their own. `None` without enough samples.
pub fn sentence(subprofile: &Subprofile, labels: &Labels) -> Option<String> {
    let all = subprofile.inside();
    let (sum, parts) = (all.sum(), all.parts(None));
    let hottest = parts.iter().take(MOST_IN_A_SENTENCE).filter(|part| part.cpu_ns >= sum.nanos / PARTS_FOR_A_WORD);
    let of_regions = Vec::from_iter(subprofile.regions.iter().map(|row| (row, subprofile.parts_of(row))));
    let describe = |part: &Part| {
        let holders = of_regions.iter().filter_map(|(row, parts)| {
            Some((row, parts.iter().find(|its| its.place.identity() == part.place.identity())?.cpu_ns))
        });
        let main = holders.max_by_key(|&(_, nanos)| nanos).filter(|&(_, nanos)| nanos > part.cpu_ns / 2);
        let share = rough_percent(part.cpu_ns, sum.nanos);
        match main {
            Some((row, _)) if part.place.is_in(&row.probe) => format!("`{}` ({share})", labels.of(&row.probe)),
            Some((row, _)) => format!("`{}` ({share}, inside `{}`)", part.place.label(), labels.of(&row.probe)),
            None => format!("`{}` ({share}, inside several regions)", part.place.label()),
        }
    };
    let named = Vec::from_iter(hottest.map(describe));
    (sum.samples >= ENOUGH_SAMPLES && !named.is_empty()).then(|| format!("Hottest by samples: {}.", named.join(", ")))
}

pub fn print_sentence(page: &mut Page, section: &Section) {
    // The regions that are left would give shares of another whole.
    if section.options.has_all_regions {
        sentence(section.subprofile, section.labels).inspect(|text| page.paragraph(Ink::Strong, text));
    }
}

enum Row<'a> {
    Region(&'a Region),
    /// With the guide that leads to it.
    Function(Part, &'static str),
    /// So many functions, with their samples and their time.
    Others(usize, u64, u64),
}

impl Row<'_> {
    fn samples(&self) -> u64 {
        match self {
            Self::Region(region) => region.inside.sum().samples,
            Self::Function(Part { samples, .. }, _) | Self::Others(_, samples, _) => *samples,
        }
    }

    /// With whether that is an estimate.
    fn cpu_ns(&self) -> (u64, bool) {
        match self {
            Self::Region(region) => (region.self_cpu_ns, region.self_estimated),
            Self::Function(Part { cpu_ns, .. }, _) | Self::Others(.., cpu_ns) => (*cpu_ns, true),
        }
    }

    fn name(&self, section: &Section) -> Name {
        match self {
            Self::Region(region) => {
                let name = regions::name(region, section);
                Name {
                    mark: name.mark + if self.samples() < ENOUGH_SAMPLES { " (too few samples)" } else { "" },
                    ..name
                }
            }
            Self::Function(Part { place, .. }, guide) => {
                let label = if section.options.full { place.function.clone() } else { place.label() };
                Name { guides: (*guide).to_owned(), ..Name::new(&label) }
            }
            Self::Others(functions, ..) => {
                Name {
                    guides: "└ ".to_owned(), ink: Ink::Faint, ..Name::new(&counted(*functions, "other", "others"))
                }
            }
        }
    }
}

fn rows_of<'a>(region: &'a Region, subprofile: &Subprofile) -> Vec<Row<'a>> {
    let mut parts = subprofile.parts_of(region);
    let least_ns = parts.iter().map(|part| part.cpu_ns / PARTS_FOR_A_ROW).sum();
    let shown = parts.iter().take(MOST_UNDER_A_REGION).take_while(|part| part.cpu_ns >= least_ns).count();
    let others = parts.split_off(if shown + 1 == parts.len() { parts.len() } else { shown });
    let guide = |place: usize| if place + 1 == parts.len() && others.is_empty() { "└ " } else { "├ " };
    let functions = parts.iter().enumerate().map(|(place, part)| Row::Function(part.clone(), guide(place)));
    let sum = |figure: fn(&Part) -> u64| others.iter().map(figure).fold(0, u64::saturating_add);
    let rest = (!others.is_empty()).then(|| Row::Others(others.len(), sum(|it| it.samples), sum(|it| it.cpu_ns)));
    [Row::Region(region)].into_iter().chain(functions).chain(rest).collect()
}

/// Each region that has samples, and under it their functions.
pub fn print(page: &mut Page, section: &Section) {
    let &Section { subprofile, options, .. } = section;
    let (sampled, unsampled): (Vec<_>, Vec<_>) =
        section.sorted_regions().into_iter().partition(|region| region.inside.sum().nanos > 0);
    let rows = Vec::from_iter(sampled.iter().flat_map(|region| rows_of(region, subprofile)));
    let mut table = Table::new(&rows);
    let (share, own) = if subprofile.has_cpu_time { ("CPU %", "self CPU") } else { ("self %", "self") };
    table.figures(share, Need::Essential, |row| marked(percent(row.cpu_ns().0, subprofile.cpu_ns), row.cpu_ns().1));
    table.figures(own, Need::Useful, |row| marked(time_cell(row.cpu_ns().0), row.cpu_ns().1));
    table.figures("samples", Need::Detail, |row| count(row.samples()));
    table.words("hottest line", Need::Important, |row| match row {
        Row::Function(part, _) => part.place.source(options.full),
        _ => String::new(),
    });
    page.blank_line();
    if !rows.is_empty() {
        table.print(page, "region, and what is inside", options.full, |row| row.name(section));
        page.blank_line();
    }
    let mut remarks = Vec::from_iter((!rows.is_empty()).then(|| "~ is an estimate from samples.".to_owned()));
    remarks.extend(
        (!unsampled.is_empty())
            .then(|| format!("{} no samples.", counted(unsampled.len(), "region has", "regions have"))),
    );
    if !unsampled.is_empty() || sampled.iter().any(|region| region.inside.sum().samples < ENOUGH_SAMPLES) {
        remarks.push("For more of them, run longer or with a shorter interval, as in --sample=200us.".to_owned());
    }
    page.paragraph(Ink::Faint, &remarks.join(" "));
}

pub fn add_notes(profile: &Profile, notes: &mut Vec<String>) {
    if profile.has(flag::UNSAMPLED_THREAD) {
        notes.push(
            "some threads took no samples: they block SIGURG, the program has taken that signal, or the system refused \
             a timer (`ulimit -i`)."
                .to_owned(),
        );
    }
}
