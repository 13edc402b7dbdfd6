//! The manual's commands run, and its links lead somewhere. `tools/install.sh` follows the tutorial.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use probe_tests::scratch::repository;
use probe_tests::{example, probe, program};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

/// A line with one of these needs a build or more than Rust. Only its flags are checked here; `tools/` has the tools.
const NEEDS_MORE: [&str; 22] = [
    "GET /items",
    "./service",
    "probe serve",
    "probe wrappers",
    "cargo",
    "words",
    "install.sh",
    "pkg-config",
    "sieve",
    "columns",
    "mpirun",
    "srun",
    "SCRATCH",
    "PROBE_OUT\"",
    "nsys",
    "rocprof",
    "scorep",
    "otf2",
    "duckdb",
    "go tool",
    "| less",
    "| jq",
];

struct Page {
    path: PathBuf,
    /// Lines of shell, with their continuations joined.
    commands: Vec<String>,
    code_spans: Vec<String>,
    links: Vec<String>,
    anchors: BTreeSet<String>,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let (commands, code_spans, links, anchors) = Default::default();
        let mut page = Self { path, commands, code_spans, links, anchors };
        let (mut in_shell, mut heading) = (false, String::new());
        for event in TextMergeStream::new(Parser::new_ext(&text, Options::ENABLE_TABLES)) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => in_shell = &*language == "sh",
                Event::End(TagEnd::CodeBlock) => in_shell = false,
                Event::Text(text) if in_shell => page.commands.extend(text.replace("\\\n", "").lines().map(Into::into)),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) => heading += &text,
                Event::Code(code) => {
                    heading += &code;
                    page.code_spans.push(code.into_string());
                }
                Event::End(TagEnd::Heading(_)) => {
                    let kept = heading.replace(|letter: char| !letter.is_alphanumeric() && !" -_".contains(letter), "");
                    page.anchors.insert(kept.to_lowercase().replace(' ', "-"));
                }
                _ => {}
            }
        }
        page
    }
}

fn pages() -> Vec<Page> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let others = ["README.md", "bench/README.md", "tests/README.md", "probe-format/FORMAT.md"];
    docs.chain(others.map(|name| repository().join(name))).map(Page::read).collect()
}

/// A folder with a short run of `heat` under each name that the manual gives a program.
fn workplace() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    let script = format!("#!/bin/sh\nexec {:?} --size 16 --steps 10\n", example("heat").get_program());
    // Written by another process: a fork in this one would hold the scripts open for writing.
    let write = r#"for name in app app-before app-after; do printf %s "$0" >$name; chmod +x $name; done"#;
    assert!(program("sh").args(["-ec", write, &script]).current_dir(&directory).status().unwrap().success());
    directory
}

#[test]
fn the_commands_run() {
    let command = probe();
    // With no other program in reach, a line that needs more than Rust fails on a well-equipped machine too.
    let start = "PATH=$0; probe run --trace -- ./app";
    let folder = Path::new(command.get_program()).parent().unwrap();
    let mut lines_run = 0;
    for page in pages().into_iter().filter(|page| !page.path.ends_with("tutorial.md")) {
        let lines = page.commands.iter().filter(|line| !NEEDS_MORE.iter().any(|word| line.contains(word)));
        // Noise may make a diff find a regression, which is status 1.
        let tolerant = |line: &String| match line.contains("--fail-above") {
            true => format!("{line} || [ $? = 1 ]"),
            false => line.clone(),
        };
        let lines: Vec<_> = lines.map(tolerant).collect();
        if lines.is_empty() {
            continue;
        }
        lines_run += lines.len();
        let (directory, script) = (workplace(), format!("{start}\n{}", lines.join("\n")));
        let output = program("bash").args(["-exc", &script]).arg(folder).current_dir(&directory).output().unwrap();
        assert!(output.status.success(), "{}:\n{}", page.path.display(), String::from_utf8_lossy(&output.stderr));
    }
    assert!(lines_run > 20, "only {lines_run} lines were found");
}

#[test]
fn every_subcommand_and_flag_that_is_mentioned_exists() {
    let mut mentioned = BTreeSet::new();
    for text in pages().iter().flat_map(|page| page.commands.iter().chain(&page.code_spans)) {
        let mut words = text.split_whitespace().skip_while(|word| word.contains('='));
        if let (Some("probe"), Some(subcommand)) = (words.next(), words.next())
            && subcommand != ":"
        {
            // What follows `probe cargo .. run` is Cargo's.
            let own = words.take_while(|word| !["--", "&&", "|", "#", "run"].contains(word));
            let flags = own.map(|word| word.trim_matches(['[', ']'])).filter(|word| word.starts_with("--"));
            mentioned.extend(flags.chain(["--help"]).map(|flag| (subcommand.to_owned(), flag.to_owned())));
        }
    }
    assert!(mentioned.len() > 20);
    for (subcommand, flag) in mentioned {
        let help = probe().args([&subcommand, "--help"]).output().unwrap().stdout;
        assert!(String::from_utf8_lossy(&help).contains(&flag), "probe {subcommand} {flag}");
    }
}

#[test]
fn the_readme_lists_every_page() {
    let links = Page::read(repository().join("README.md")).links;
    for page in pages().iter().filter(|page| !page.path.ends_with("README.md")) {
        assert!(links.iter().any(|link| page.path.ends_with(link)), "{}", page.path.display());
    }
}

#[test]
fn links_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !Page::read(target).anchors.contains(anchor) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}
