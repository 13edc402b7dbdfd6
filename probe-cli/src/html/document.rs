//! The HTML around the data. Its policy lets only our own script and style run, and allows no request.

use std::io::{BufWriter, Write};

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use probe_format::characters::escape;
use serde::Serialize;
use sha2::{Digest, Sha256};

macro_rules! assets {
    ($($name:literal),*) => { [$(include_str!(concat!("../../page/", $name))),*] };
}

const STYLES: &[&str] = &assets!("theme.css", "layout.css", "charts.css");
/// Each comes after those that it imports.
const MODULES: &[&str] = &assets!(
    "units.js",
    "dom.js",
    "address.js",
    "model.js",
    "theme.js",
    "table.js",
    "histogram.js",
    "surface.js",
    "overview.js",
    "stacks.js",
    "regions.js",
    "latency.js",
    "details.js",
    "flame.js",
    "periods.js",
    "heat.js",
    "mpi.js",
    "events.js",
    "phases.js",
    "counters.js",
    "timeline-lanes.js",
    "timeline-paint.js",
    "timeline.js",
    "main.js"
);

/// `report` is JSON, and stays readable in the page. `views` is mostly numbers, and is compressed.
pub fn assemble(title: &str, report: &str, views: &impl Serialize) -> Result<String> {
    let (style, script) = (join(STYLES), join(MODULES));
    let policy = format!(
        "default-src 'none'; script-src '{}'; style-src '{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        digest(&script),
        digest(&style)
    );
    let title = escape(title).replace('&', "&amp;").replace('<', "&lt;");
    // Line ends and indents are never inside a JSON string, and `<` always is.
    let report = report.lines().map(str::trim_start).collect::<String>().replace('<', "\\u003c");
    let views = pack(views)?;
    Ok(format!(
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<p id="waiting">This profile is drawn by a script. If this line stays, save the file and open it in a current browser.</p>
<script type="application/json" id="report">{report}</script>
<script type="application/gzip" id="views">{views}</script>
<script type="module">{script}</script>
</body>
</html>
"#
    ))
}

/// A page from `file://` cannot import, so the modules become one. No two have the same name at their top level.
fn join(files: &[&str]) -> String {
    let mut import_goes_on = false;
    let lines = files.iter().flat_map(|file| file.lines()).filter(|line| {
        let is_import = import_goes_on || line.starts_with("import ");
        import_goes_on = is_import && !line.ends_with(';');
        !is_import
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

fn digest(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}

fn pack(document: &impl Serialize) -> Result<String> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    let mut buffered = BufWriter::new(&mut packed);
    serde_json::to_writer(&mut buffered, document)?;
    buffered.flush()?;
    drop(buffered);
    Ok(BASE64_STANDARD.encode(packed.finish()?))
}
