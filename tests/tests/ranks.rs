//! Ranks without MPI: the launchers' variables, the spread of each row, absent ranks, and the reduction.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use probe_format::{Image, layout};
use probe_report::Process;
use probe_report::process::{Facts, Identity, Liveness, State};
use probe_report::profile::Reduction;
use probe_report::text::{Options, View, render};
use probe_tests::{probe, profile_of, program, report_json};
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

fn process(directory: &Path, variables: &str) -> Command {
    let variables = variables.split_whitespace().map(|pair| pair.split_once('=').unwrap());
    let mut command = program(env!("CARGO_BIN_EXE_rank"));
    command.current_dir(directory).env("PROBE_OUT", directory).envs(variables);
    command
}

/// Runs one process, and returns its stderr.
fn start(directory: &Path, variables: &str, regions: &str) -> String {
    String::from_utf8(process(directory, variables).args(regions.split_whitespace()).output().unwrap().stderr).unwrap()
}

fn job(size: u32, processes: &[(u32, &str)]) -> TempDir {
    let directory = tempdir().unwrap();
    for (rank, regions) in processes {
        start(directory.path(), &format!("PMI_RANK={rank} PMI_SIZE={size} PROBE_RUN=job"), regions);
    }
    directory
}

fn report(directory: &Path, flags: &[&str]) -> String {
    let output = probe().arg("report").arg(directory).args(flags).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

fn file_of(directory: &Path, part: &str) -> PathBuf {
    let mut paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.file_name().unwrap().to_string_lossy().contains(part)).unwrap()
}

fn rows<'a>(report: &'a Value, list: &str, name: &str) -> Vec<&'a Value> {
    report[list].as_array().unwrap().iter().filter(|row| row["name"] == name).collect()
}

#[test]
fn the_innermost_launcher_gives_the_rank_the_size_and_the_job() {
    let batch = "SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_NTASKS=8";
    let step = "SLURM_PROCID=1 SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=4";
    let open_mpi = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8 PMIX_RANK=3 PMIX_NAMESPACE=prterun-n1-9@1";
    let cases = [
        (open_mpi.to_owned(), Some(3), Some(8), Some("ompi-prterun-n1-9@1")),
        ("PMI_RANK=1 PMI_SIZE=2".to_owned(), Some(1), Some(2), None),
        ("PMIX_RANK=5 PMIX_NAMESPACE=x".to_owned(), Some(5), None, Some("pmix-x")),
        ("PMIX_RANK=5 PMIX_NAMESPACE=".to_owned(), Some(5), None, None),
        ("FLUX_TASK_RANK=1 FLUX_JOB_SIZE=3 FLUX_JOB_ID=ƒ2x".to_owned(), Some(1), Some(3), Some("flux-ƒ2x")),
        (step.to_owned(), Some(1), Some(4), Some("slurm-7-2")),
        (format!("{step} SLURM_RESTART_COUNT=1"), Some(1), Some(4), Some("slurm-7-2-1")),
        (format!("{step} PMI_RANK=1 PMI_SIZE=4"), Some(1), Some(4), Some("slurm-7-2")),
        (format!("{step} PMIX_RANK=1 PMIX_NAMESPACE=s.7.2"), Some(1), Some(4), Some("pmix-s.7.2")),
        (format!("{step} PMI_RANK=9 PMI_SIZE=16"), Some(9), Some(16), None),
        (format!("{batch} {open_mpi}"), Some(3), Some(8), Some("ompi-prterun-n1-9@1")),
        (format!("{open_mpi} PROBE_RUN=mine"), Some(3), Some(8), Some("mine")),
        (batch.to_owned(), None, None, None),
        (format!("{batch} SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=1"), None, None, None),
        ("PMI_RANK=-1 PMI_SIZE=2".to_owned(), None, None, None),
        ("PMI_RANK=2 PMI_SIZE=0".to_owned(), Some(2), None, None),
    ];
    assert_placements(&cases);
}

/// Variables, and the rank, the size and the run that they give.
type Case = (String, Option<u32>, Option<u32>, Option<&'static str>);

fn assert_placements(cases: &[Case]) {
    for (variables, rank, size, run) in cases {
        let facts = facts(variables);
        let named = (!facts.is_own_run()).then_some(&*facts.run);
        assert_eq!((facts.rank, facts.size, named), (*rank, *size, *run), "{variables}");
    }
}

fn facts(variables: &str) -> Facts {
    let directory = tempdir().unwrap();
    let mut command = process(directory.path(), variables);
    // SAFETY: `setsid` is async-signal-safe. A launcher's task has no terminal, even if these tests have one.
    unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) }.output().unwrap();
    profile_of(directory.path()).processes.remove(0).facts
}

#[test]
fn slurms_shells_are_no_ranks_and_its_steps_are_its_own_whichever_protocol_it_speaks() {
    let task = |rank, step, size| {
        format!("SLURM_JOB_ID=7 SLURM_PROCID={rank} SLURM_STEP_ID={step} SLURM_STEP_NUM_TASKS={size}")
    };
    for protocol in [
        "",
        "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.2",
        "PMI_RANK=0 PMI_SIZE=4 PMI_JOBID=7.2",
        "PMI_RANK=0 PMI_SIZE=4 PMI_JOBID=7 PALS_RANKID=0 PALS_APID=7.2",
        "ALPS_APP_PE=0 ALPS_APP_ID=20000000007",
    ] {
        let terminal = format!("{protocol} SLURM_PTY_PORT=4000");
        assert_placements(&[
            (format!("{} {protocol} SLURM_RESTART_COUNT=1", task(0, 2, 4)), Some(0), Some(4), Some("slurm-7-2-1")),
            (format!("{} {terminal}", task(0, 2, 1)), None, None, None),
            (format!("{} {protocol}", task(0, -6, 4)), None, None, None),
            (format!("{} {protocol}", task(0, -5, 4)), None, None, None),
            // A step that was started from the terminal inherits the rest.
            (format!("{} {terminal}", task(0, 3, 4)), Some(0), Some(4), Some("slurm-7-3")),
            (format!("{} {terminal}", task(1, 3, 4)), Some(1), Some(4), Some("slurm-7-3")),
        ]);
    }
}

#[test]
fn flux_cray_and_hydra_are_known_alone_and_together() {
    let flux = "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=3 FLUX_JOB_ID=ƒ2x";
    let (nested, pals) = (format!("{flux} FLUX_JOB_ID_PATH=/ƒA/ƒ2x"), "PALS_RANKID=1 PALS_APID=7f-3a");
    let proxy =
        "SLURM_PROCID=0 SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=2 PMI_JOBID=7.2 PMI_RANK=0 PMI_SIZE=2";
    assert_placements(&[
        (format!("{flux} FLUX_JOB_ID_PATH=/ƒ2x"), Some(1), Some(3), Some("flux-ƒ2x")),
        (format!("{nested} PMI_RANK=1 PMI_SIZE=3 {pals}"), Some(1), Some(3), Some("flux-ƒA/ƒ2x")),
        (format!("{nested} PMIX_RANK=1 PMIX_NAMESPACE=ƒ2x"), Some(1), Some(3), Some("pmix-ƒ2x-ƒA/ƒ2x")),
        (pals.to_owned(), Some(1), None, Some("pals-7f-3a")),
        (format!("{pals} PMI_RANK=1 PMI_SIZE=4"), Some(1), Some(4), Some("pals-7f-3a")),
        (format!("{pals} SLURM_PROCID=0 SLURM_JOB_ID=7"), Some(1), None, Some("pals-7f-3a")),
        ("ALPS_APP_PE=5 ALPS_APP_ID=81".to_owned(), Some(5), None, Some("alps-81")),
        ("PMI_ID=3 PMI_PORT=n1:4000".to_owned(), Some(3), None, None),
        (format!("{proxy} PMI_ID=0 MPI_LOCALNRANKS=2"), Some(0), None, None),
        (format!("{proxy} PMI_ID=1 MPI_LOCALNRANKS=2"), Some(1), None, None),
        (format!("{proxy} MPI_LOCALNRANKS=2"), Some(0), Some(2), None),
        (format!("{proxy} MPI_LOCALNRANKS=1"), Some(0), Some(2), Some("slurm-7-2")),
    ]);
}

#[test]
fn torchrun_names_a_job_only_where_it_has_something_to_tell_launches_apart() {
    let agent = "SLURM_PROCID=1 SLURM_JOB_ID=7 SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=2";
    let worker = "RANK=1 WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 MASTER_PORT=4000 TORCHELASTIC_RESTART_COUNT=0";
    assert_placements(&[
        (worker.to_owned(), None, None, None),
        (format!("{agent} {worker} TORCHELASTIC_RUN_ID=none"), Some(1), Some(2), None),
        (format!("{agent} {worker} TORCHELASTIC_RUN_ID=7"), Some(1), Some(2), Some("torch-7-4000-0")),
        (format!("{worker} TORCHELASTIC_RUN_ID=7 SLURM_RESTART_COUNT=1"), Some(1), Some(2), Some("torch-7-4000-0-1")),
    ]);
    let on_one_machine = |(launch, attempt, rank)| {
        let file = format!("TORCHELASTIC_ERROR_FILE=/tmp/{launch}/attempt_{attempt}/{rank}/error.json");
        facts(&format!("RANK={rank} WORLD_SIZE=2 LOCAL_WORLD_SIZE=2 TORCHELASTIC_RUN_ID=none {file}")).run
    };
    let runs = [("a", 0, 0), ("a", 0, 1), ("a", 1, 0), ("b", 0, 0)].map(on_one_machine);
    assert!(runs[0] == runs[1] && runs[0] != runs[2] && runs[0] != runs[3], "{runs:?}");
}

#[test]
fn a_ranks_processes_add_up_and_a_rank_without_the_row_is_zero_but_a_missing_one_is_not() {
    let job = job(5, &[(3, "b a"), (0, "a b"), (1, "a a a"), (3, "a b b c")]);
    let whole = report_json(job.path());
    let split: Value = serde_json::from_str(&report(job.path(), &["--json", "--by", "rank"])).unwrap();
    for (list, name) in [("regions", "a"), ("regions", "b"), ("phases", "Stage::Working")] {
        let of_rank = |rank| rows(&split, list, name).into_iter().find(|row| row["rank"] == rank).cloned();
        let mut totals = [0, 1, 3].map(|rank| (of_rank(rank).map_or(0, |row| row["total_ns"].as_u64().unwrap()), rank));
        totals.sort();
        let ([(min, _), (middle, _), (max, slowest)], row) = (totals, rows(&whole, list, name)[0]);
        let figures = ["rank_min_ns", "rank_mean_ns", "rank_max_ns", "slowest_rank"].map(|key| &row[key]);
        assert_eq!(figures, [min, (min + middle + max) / 3, max, slowest]);
        assert!((row["imbalance"].as_f64().unwrap() - (max - min) as f64 / max as f64).abs() < 1e-12);
        assert_eq!(min == 0, name == "b");
    }
    for (list, name) in [("events", "Seen"), ("counters", "ITEMS"), ("counters", "DEPTH"), ("counters", "LENGTHS")] {
        let row = rows(&whole, list, name)[0];
        assert_eq!(["rank_min", "rank_mean", "rank_max", "slowest_rank"].map(|key| &row[key]), [2, 3, 6, 3], "{name}");
    }
    assert_eq!(whole["ranks"], json!({ "size": 5, "present": "0-1,3", "missing": "2,4", "repeated": "" }));

    let table = report(job.path(), &["--sort", "imbalance"]);
    assert!(table.starts_with("rank: 3 of 5 ranks, 4 processes,"), "{table}");
    let mut lines = table.lines().skip_while(|line| !line.ends_with("slowest  imbalance  region")).skip(1);
    assert!(["100.0%  b", "3     100.0%  c"].iter().all(|end| lines.next().unwrap().ends_with(end)), "{table}");
}

#[test]
fn missing_damaged_and_killed_ranks_are_named_and_the_rest_are_reported() {
    let job = job(100_000, &[(0, "a"), (1, "a die"), (2, "a die"), (3, "a"), (4, "a"), (9, "a")]);
    fs::write(file_of(job.path(), "-rank3-"), "").unwrap();
    let mut bytes = fs::read(file_of(job.path(), "-rank4-")).unwrap();
    bytes[8 * layout::header::SEAL + 1] ^= 1;
    fs::write(file_of(job.path(), "-rank4-"), bytes).unwrap();
    let table = report(job.path(), &[]);
    for note in ["ranks 3,5-8,10-99999 are missing", "ranks 1-2 were killed", "rank 4 has a damaged file"] {
        assert!(table.contains(note), "{table}");
    }
    assert_eq!(rows(&report_json(job.path()), "regions", "a")[0]["calls"], 5);
}

#[test]
fn a_diff_says_which_side_lacks_ranks_or_is_damaged() {
    let (whole, lacking, damaged) = (job(2, &[(0, "a"), (1, "a")]), job(2, &[(0, "a a")]), tempdir().unwrap());
    start(damaged.path(), "", "a a");
    let mut bytes = fs::read(file_of(damaged.path(), ".probe")).unwrap();
    bytes[8 * layout::header::SEAL + 1] ^= 1;
    fs::write(file_of(damaged.path(), ".probe"), bytes).unwrap();
    assert!(report(damaged.path(), &[]).contains("Note: a run file is damaged"));
    let notes = |new: &TempDir| {
        // By calls, since a diff of times may add notes that depend on the machine's noise.
        let diff = ["diff", "--json", "--metric=calls"];
        let output = probe().args(diff).args([whole.path(), new.path()]).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()["notes"].as_array().unwrap()[1..].to_vec()
    };
    assert_eq!(notes(&whole), [""; 0]);
    assert_eq!(notes(&lacking), ["The new run lacks some of its ranks, so its figures are partial."]);
    let of_one_process = notes(&damaged);
    assert!(of_one_process[0].as_str().unwrap().starts_with("The runs differ in their number of ranks"));
    assert_eq!(of_one_process[1..], ["The new run has a damaged or incomplete file, so its figures are partial."]);
}

#[test]
fn stacks_and_the_report_miss_the_same_ranks_where_the_size_is_unknown() {
    let directory = tempdir().unwrap();
    for rank in [0, 2] {
        start(directory.path(), &format!("PMIX_RANK={rank} PMIX_NAMESPACE=job"), "a");
    }
    let stacks = probe().args(["stacks", "--json"]).arg(directory.path()).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&stacks.stdout).unwrap()["missing_ranks"], "1");
    assert_eq!(report_json(directory.path())["ranks"]["missing"], "1");
}

#[test]
fn a_reduction_keeps_the_budget_of_ranks_other_than_its_root() {
    let directory = tempdir().unwrap();
    start(directory.path(), "PMI_RANK=1 PMI_SIZE=2 PROBE_BUDGET=2%", "a");
    let image = Image::read(&mut File::open(file_of(directory.path(), "-rank1-")).unwrap()).unwrap();
    let process = Process::parse(&image, Liveness::certain(State::Unknown)).unwrap();
    let mut root = Reduction::new(None);
    root.absorb(&Reduction::new(Some(&process)).into_message()).unwrap();
    assert_eq!(root.finish(2).unwrap().subprofiles[0].budget_millionths, 20_000);
}

#[test]
fn rank_zero_alone_prints_and_says_what_it_covers_and_how_to_join() {
    let directory = tempdir().unwrap();
    let told = start(directory.path(), "PMI_RANK=0 PMI_SIZE=3", "a");
    assert!(told.contains("this covers rank 0 only; ranks 1-2 are missing"), "{told}");
    assert_eq!(start(directory.path(), "PMI_RANK=1 PMI_SIZE=3", "a"), "");
    let table = report(directory.path(), &[]);
    assert!(table.contains("ranks 0,2 are missing") && table.contains("the launcher named no job"), "{table}");
}

#[test]
fn launches_with_one_namespace_stay_apart_and_those_with_one_name_are_told() {
    for (name, processes, repeated) in [("", 2, ""), ("PROBE_RUN=same", 4, "0-1")] {
        let directory = tempdir().unwrap();
        for (key, rank) in [("k1", 0), ("k1", 1), ("k2", 0), ("k2", 1)] {
            let launch = format!("PMIX_NAMESPACE=77 OMPI_MCA_orte_precondition_transports={key}");
            start(directory.path(), &format!("OMPI_COMM_WORLD_RANK={rank} {launch} {name}"), "a");
        }
        let whole = report_json(directory.path());
        assert_eq!(whole["processes"].as_array().unwrap().len(), processes);
        assert_eq!(whole["ranks"]["repeated"], repeated);
        assert_eq!(report(directory.path(), &[]).contains("more than one launch"), !repeated.is_empty());
    }
}

#[test]
fn the_quick_look_at_a_file_sees_a_later_fact() {
    // The only rank of a job leaves its file unpacked.
    let job = job(1, &[(0, "a")]);
    let bytes = fs::read(file_of(job.path(), "-rank0-")).unwrap();
    let mut words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect();
    let mut end = layout::header::WORDS;
    while words[end] != 0 {
        end += layout::halves(words[end]).1 as usize;
    }
    let fact = [layout::lead(layout::fact::KIND, 5)]
        .into_iter()
        .chain(["run", "later"].into_iter().flat_map(layout::encode_text));
    words.splice(end..end + 5, fact);
    words[layout::header::FLAGS] |= layout::header::flag::LATER_FACTS;
    let mut file = std::io::Cursor::new(words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    assert_eq!(Identity::read(&mut file).unwrap().facts.run, "later");
}

#[test]
fn a_reduction_in_any_shape_gives_the_report_of_the_files() {
    let ranks = [(0, "a bb"), (1, "ccc a"), (2, ""), (3, "bb bb dddd"), (4, "a"), (5, "dddd ccc bb a")];
    let job = job(6, &ranks);
    let own = |rank: usize| {
        let image = Image::read(&mut File::open(file_of(job.path(), &format!("-rank{rank}-"))).unwrap()).unwrap();
        Reduction::new(Some(&Process::parse(&image, Liveness::certain(State::Unknown)).unwrap()))
    };
    let mut random = fastrand::Rng::with_seed(5);
    for view in [View::Table, View::Tree].repeat(4) {
        let mut parts: Vec<_> = (0..ranks.len()).map(own).chain([Reduction::new(None)]).collect();
        while parts.len() > 1 {
            let message = parts.swap_remove(random.usize(..parts.len())).into_message();
            let parent = random.usize(..parts.len());
            assert_eq!(parts[parent].absorb(&message[..random.usize(..message.len())]), None);
            parts[parent].absorb(&message).unwrap();
        }
        let options = Options { view, ..Options::default() };
        assert_eq!(render(&parts.remove(0).finish(6).unwrap(), &options), render(&profile_of(job.path()), &options));
    }
    assert!(Reduction::new(None).finish(6).is_none());
}
