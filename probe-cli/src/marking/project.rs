//! Which packages to mark, and the variables that make Cargo do it.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use probe_format::Filter;
use serde::Deserialize;

use super::place::{self, Place, choice_variable};
use super::runtime::Runtime;
use crate::terminal::warn;

/// Marks in these would call themselves.
const OWN_PACKAGES: [&str; 4] = ["probe-c", "probe-format", "probe-macros", "probe-report"];
/// These are compiled into the runtime's macros.
const BUILD_SELECTION: [&str; 2] = ["PROBE_BUILD_LEVEL", "PROBE_BUILD_CATEGORIES"];
const MOST_NEAR_NAMES: usize = 5;

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Member>,
    target_directory: PathBuf,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    manifest_path: PathBuf,
}

pub struct Project {
    place: Place,
    /// Cargo, and its arguments.
    pub command: Vec<OsString>,
    pub variables: Vec<(OsString, OsString)>,
}

impl Project {
    /// `arguments` are Cargo's, and `marks` are globs on the names of further packages.
    pub fn prepare(arguments: &[OsString], marks: &str) -> Result<Self> {
        let mut arguments = arguments.to_vec();
        let target_directory = take_option(&mut arguments, "--target-dir");
        let workspace: Workspace =
            serde_json::from_slice(&ask_cargo(&arguments, "metadata --format-version=1 --no-deps")?)?;
        let target_directory = target_directory.map_or(workspace.target_directory.clone(), PathBuf::from);
        let place = Place(path::absolute(target_directory)?.join("probe"));
        let chosen = choose(&workspace, &arguments, Filter::new(&marks.replace('_', "-")))?;

        let runtime = Runtime::unpack(&place).with_context(|| format!("cannot write to {}", place.0.display()))?;
        if !runtime.libraries().exists() {
            warn("the first build also compiles the recorder, which takes a little longer");
        }
        let selection = BUILD_SELECTION.map(|name| env::var(name).unwrap_or_default());
        let marking = format!("{} {selection:?}", runtime.name());
        let choices = chosen.into_iter().map(|(name, folder)| (choice_variable(&name), format!("{marking}\t{folder}")));
        let mut variables = Vec::from_iter(choices.map(|(name, value)| (name.into(), value.into())));
        let paths = [("CARGO_TARGET_DIR", place.0.clone()), ("CARGO_BUILD_BUILD_DIR", place.0.clone())];
        let paths = paths.into_iter().chain([(place::RUNTIME, runtime.0)]).chain(stand_ins(&place, &arguments)?);
        variables.extend(paths.map(|(name, path)| (name.into(), path.into())));
        // For the recorder's build.
        variables.extend(
            has_flag(&arguments, &["--offline", "--frozen"]).then(|| ("CARGO_NET_OFFLINE".into(), "true".into())),
        );
        Ok(Self { place, command: ["cargo".into()].into_iter().chain(arguments).collect(), variables })
    }

    /// Where Cargo puts what it builds.
    pub fn target_directory(&self) -> &Path {
        &self.place.0
    }

    /// The list of the latest fit, which need not exist.
    pub fn fit(&self) -> PathBuf {
        self.place.fit()
    }

    /// For the files of a run that is only learnt from.
    pub fn trial_directory(&self) -> PathBuf {
        self.place.own("trial")
    }
}

/// Removes an option of Cargo's, and returns its value.
fn take_option(arguments: &mut Vec<OsString>, name: &str) -> Option<OsString> {
    let joined = |word: &OsString| Some(OsString::from(word.to_str()?.strip_prefix(name)?.strip_prefix('=')?));
    let at =
        arguments.iter().take_while(|word| *word != "--").position(|word| word == name || joined(word).is_some())?;
    joined(&arguments.remove(at)).or_else(|| (at < arguments.len()).then(|| arguments.remove(at)))
}

fn option_values(arguments: &[OsString], name: &str) -> impl Iterator<Item = OsString> {
    let mut rest = arguments.to_vec();
    std::iter::from_fn(move || take_option(&mut rest, name))
}

fn has_flag(arguments: &[OsString], flags: &[&str]) -> bool {
    arguments.iter().take_while(|word| *word != "--").any(|word| flags.iter().any(|flag| word == flag))
}

/// The text that `--config` gives a key, as in `build.rustdoc="path"`.
fn configured(arguments: &[OsString], key: &str) -> Option<PathBuf> {
    let text = |setting: OsString| {
        let (_, value) = setting.to_str()?.split_once('=').filter(|(name, _)| name.trim() == key)?;
        Some(value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let value = option_values(arguments, "--config").filter_map(text).last()?;
    if value.contains('/') { path::absolute(value).ok() } else { Some(value.into()) }
}

/// Runs another of Cargo's commands on the same workspace. Cargo itself says what is wrong with that.
fn ask_cargo(arguments: &[OsString], question: &str) -> Result<Vec<u8>> {
    let mut cargo = Command::new("cargo");
    cargo.args(arguments.first().filter(|first| first.as_encoded_bytes().starts_with(b"+"))).args(question.split(' '));
    for name in ["--manifest-path", "--config"] {
        cargo.args(option_values(arguments, name).flat_map(|value| [name.into(), value]));
    }
    cargo.args(["--offline", "--locked", "--frozen"].into_iter().filter(|flag| has_flag(arguments, &[flag])));
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot run `cargo`")?;
    ensure!(output.status.success(), "Cargo cannot read the project, for the reason above");
    Ok(output.stdout)
}

/// Each package to mark, with its folder if only the workspace's own of that name is meant.
fn choose(workspace: &Workspace, arguments: &[OsString], marks: Filter) -> Result<Vec<(String, String)>> {
    let matches = |glob: &str, name: &str| marks.matches(glob, &name.replace('_', "-"));
    let unmatched = |names: &[String]| marks.globs().find(|(glob, _)| !names.iter().any(|name| matches(glob, name)));
    let mut names = locked_names(workspace);
    if unmatched(&names).is_some() {
        // As a build would do first.
        ask_cargo(arguments, "update --workspace --quiet")?;
        names = locked_names(workspace);
    }
    if let Some((glob, _)) = unmatched(&names) {
        bail!("--mark `{glob}` matches no package of this project; the nearest are {}", near_names(glob, names));
    }
    let verdict = |name: &str| marks.globs().filter(|(glob, _)| matches(glob, name)).last().map(|(_, marks)| marks);
    let members = workspace.packages.iter().filter(|member| verdict(&member.name).is_none());
    let folder = |member: &Member| member.manifest_path.parent().unwrap_or(Path::new("")).display().to_string();
    let named = names.into_iter().filter(|name| verdict(name) == Some(true)).chain([place::RUNTIME_PACKAGE.to_owned()]);
    let all =
        members.map(|member| (member.name.clone(), folder(member))).chain(named.map(|name| (name, String::new())));
    Ok(all.filter(|(name, _)| !OWN_PACKAGES.contains(&name.as_str())).collect())
}

/// The lock file has the packages of every feature and platform, and reading it downloads nothing.
fn locked_names(workspace: &Workspace) -> Vec<String> {
    let lock = fs::read_to_string(workspace.workspace_root.join("Cargo.lock")).unwrap_or_default();
    let mut names = Vec::from_iter(lock.lines().filter_map(|line| line.strip_prefix("name = ")));
    names.dedup();
    names.into_iter().map(|name| name.trim_matches('"').to_owned()).collect()
}

fn near_names(glob: &str, mut names: Vec<String>) -> String {
    let nearness = |name: &String| strsim::jaro_winkler(&glob.replace('*', "").to_lowercase(), name);
    names.sort_by(|a, b| nearness(b).total_cmp(&nearness(a)));
    Vec::from_iter(names.iter().take(MOST_NEAR_NAMES).map(|name| format!("`{name}`"))).join(", ")
}

/// Links this program under the names of its stand-ins. Returns the variables for those, and for the user's own tools.
fn stand_ins(place: &Place, arguments: &[OsString]) -> Result<Vec<(&'static str, PathBuf)>> {
    let (program, config) = (env::current_exe()?, cargo_config2::Config::load()?.build);
    let tools = [
        (
            "RUSTC_WRAPPER",
            place::RUSTC,
            place::OWN_WRAPPER,
            configured(arguments, "build.rustc-wrapper").or(config.rustc_wrapper),
        ),
        ("RUSTDOC", place::RUSTDOC, place::OWN_RUSTDOC, configured(arguments, "build.rustdoc").or(config.rustdoc)),
    ];
    let mut variables = Vec::new();
    for (variable, name, own_variable, own) in tools {
        let link = place.own(name);
        if fs::read_link(&link).ok().as_ref() != Some(&program) {
            let draft = place.own(&format!("{name}.{}", std::process::id()));
            symlink(&program, &draft).and_then(|()| fs::rename(&draft, &link))?;
        }
        variables.push((variable, link));
        // Under another `probe cargo`, the user's own is in its variable already.
        variables.extend(own.filter(|own| own.file_name() != Some(OsStr::new(name))).map(|own| (own_variable, own)));
    }
    Ok(variables)
}
