//! Draws the heading, the pane and the help line.

use probe_format::characters::escape;
use probe_report::process::State;
use probe_report::text::{self, live};
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};

use super::app::{App, Pane};

/// On a lower terminal the heading gives way to the pane, and then the help line.
const LEAST_HEIGHT_FOR_HEADING: u16 = 8;
const LEAST_HEIGHT_FOR_HELP: u16 = 3;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let Rect { width, height, .. } = frame.area();
    let mut lines = heading(app, width.into());
    lines.truncate(if height >= LEAST_HEIGHT_FOR_HEADING { usize::from(height / 2) } else { usize::from(height > 4) });
    let has_help = height >= LEAST_HEIGHT_FOR_HELP;
    let room = usize::from(height) - lines.len() - usize::from(has_help);

    let (all, first) = app.lines(width.into(), room);
    let last = all.len().min(first + room);
    let mut in_view: Vec<_> = all[first..last].iter().map(|line| styled(line)).collect();
    // The heading of a table or a stack stays above its rows.
    if room > 1 && all.get(first..first + 2).is_some_and(|top| top.iter().all(|line| !line.is_empty())) {
        in_view[0] = styled(&all[all[..first].iter().rposition(String::is_empty).map_or(0, |gap| gap + 1)]);
    }
    let position = if all.len() > room { format!(" {last}/{}", all.len()) } else { String::new() };
    in_view.resize(room, Line::default());
    lines.extend(in_view);
    if has_help {
        lines.push(help(app, &position, width.into()));
    }
    for (line, row) in lines.into_iter().zip(frame.area().rows()) {
        frame.render_widget(line, row);
    }
}

fn heading(app: &App, width: usize) -> Vec<Line<'static>> {
    let style = text::Style { width: Some(width), colour: app.colour };
    let mut lines = Vec::new();
    if !app.sample.totals.processes.is_empty() {
        lines.extend(live::heading(&app.sample.totals, style).lines().map(styled));
    }
    let mut add = |text: &str, look: Style| {
        let look = if app.colour { look } else { Style::new() };
        lines.extend(text::paragraph(text, style).lines().map(|line| Line::styled(line.to_owned(), look)));
    };
    ending(app).inspect(|ending| add(ending, Style::new().yellow()));
    match app.sample.unreadable {
        0 => {}
        1 => add("A file of the run is damaged or gone.", Style::new().yellow()),
        files => add(&format!("{files} files of the run are damaged or gone."), Style::new().yellow()),
    }
    add(&subject(app), Style::new().dim());
    lines.push(Line::default());
    lines
}

fn ending(app: &App) -> Option<&'static str> {
    let any = |state| app.sample.totals.processes.iter().any(|process| process.liveness.state == state);
    let endings = [
        (State::Killed, "The program was killed."),
        (State::Unknown, "The program no longer records."),
        (State::Exited, "The program has exited."),
    ];
    endings.into_iter().find(|&(state, _)| any(state) && !app.is_running()).map(|(_, words)| words)
}

fn subject(app: &App) -> String {
    if app.pane == Pane::Stacks {
        return "Where the threads are, the rarest stack first".to_owned();
    }
    let (covered, busy) = live::scope(app.rates().unwrap_or(&app.sample.totals));
    let figures = match app.rates() {
        Some(_) => format!("Rates over {covered}"),
        None if app.wants_rates() => "Totals (no rates yet)".to_owned(),
        None => "Totals".to_owned(),
    };
    let filter = if app.filter.is_empty() { String::new() } else { format!(", filter `{}`", app.filter) };
    format!("{figures}, by {}{filter}; 100% is {busy} in regions", app.sort_key())
}

fn help(app: &App, position: &str, width: usize) -> Line<'static> {
    let key = |name: &str| if app.colour { name.to_owned().bold() } else { Span::raw(name.to_owned()) };
    let mut line = Line::default();
    let keys = if app.filter_before.is_some() {
        // The end stays in view, since that is where one types.
        let mut typed: Vec<_> = format!("/{}_  ", escape(&app.filter)).chars().rev().take(width).collect();
        typed.reverse();
        line.push_span(String::from_iter(typed));
        vec![("Enter", "keep"), ("Esc", "cancel")]
    } else {
        let unless = |pane, name| if app.pane == pane { "table" } else { name };
        let mut keys = vec![("q", "quit"), ("t", unless(Pane::Tree, "tree")), ("o", unless(Pane::Stacks, "stacks"))];
        if app.pane != Pane::Stacks {
            keys.extend(app.is_running().then_some(("r", if app.wants_rates() { "totals" } else { "rates" })));
            keys.extend([("s", "sort"), ("/", "filter")]);
        }
        keys.extend((!position.is_empty()).then_some(("↑↓", "scroll")));
        keys
    };
    for (name, action) in keys {
        let spans = [key(name), Span::raw(format!(" {action}  "))];
        if line.width() > 0 && line.width() + spans.iter().map(Span::width).sum::<usize>() + position.len() > width + 2
        {
            break;
        }
        line.extend(spans);
    }
    line.push_span(format!("{position:>0$}", width.saturating_sub(line.width())));
    if app.colour { line.reversed() } else { line }
}

/// A line of a report. Its only escape sequences are its own colours, since users' are spelled out.
fn styled(line: &str) -> Line<'static> {
    let mut pieces = line.split("\x1b[");
    let plain = pieces.next().map(|text| Span::raw(text.to_owned()));
    let coloured = pieces.filter_map(|piece| piece.split_once('m')).map(|(codes, text)| {
        let look = codes.split(';').fold(Style::new(), |look, code| match code {
            "1" => look.bold(),
            "2" => look.dim(),
            "33" => look.yellow(),
            "36" => look.cyan(),
            _ => look,
        });
        Span::styled(text.to_owned(), look)
    });
    plain.into_iter().chain(coloured).collect()
}
