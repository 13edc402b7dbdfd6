//! `probe serve` and `export --format prometheus`. `tests/tools/prometheus.sh` has the real Prometheus.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use probe_tests::{probe, program};

/// A child that is killed when this is dropped.
struct Process(Child, BufReader<ChildStdout>);

impl Process {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        Self(child, stdout)
    }

    fn line(&mut self) -> String {
        (&mut self.1).lines().next().unwrap().unwrap()
    }

    fn order(&mut self, order: &str) {
        writeln!(self.0.stdin.as_mut().unwrap(), "{order}").unwrap();
        assert_eq!(self.line(), "done");
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn service(runs: &Path) -> Process {
    Process::start(program(env!("CARGO_BIN_EXE_tasks")).arg("service").env("PROBE_OUT", runs))
}

/// With its address.
fn serve(runs: &Path) -> (Process, String) {
    let mut server = Process::start(probe().args(["serve", "--listen", "0"]).arg(runs));
    let address = server.line().split('/').nth(2).unwrap().to_owned();
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    (server, address)
}

fn ask(address: &str, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(format!("{request} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn values(text: &str) -> BTreeMap<String, f64> {
    let lines = text.lines().filter(|line| line.starts_with("probe_")).map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(series, value)| (series.to_owned(), value.parse().unwrap())).collect()
}

fn export(runs: &Path) -> String {
    let output = probe().args(["export", "--format", "prometheus", "-o", "-"]).arg(runs).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn totals_go_on_across_resets_kills_and_restarts() {
    let runs = tempfile::tempdir().unwrap();
    let ((_server, address), mut before) = (serve(runs.path()), BTreeMap::<String, f64>::new());
    let mut check = |calls: f64, running: f64, depth: Option<f64>| {
        let now = values(&ask(&address, "GET /metrics"));
        let is_total = |series: &str| ["_total", "_bucket", "_sum", "_count"].iter().any(|part| series.contains(part));
        for (series, value) in before.iter().filter(|(series, _)| is_total(series)) {
            assert!(now[series] >= *value, "{series} fell from {value} to {}", now[series]);
        }
        let get = |series: &str| now.get(series).copied();
        let totals = [r#"probe_calls_total{region="a"}"#, r#"probe_latency_seconds_count{region="a"}"#];
        assert_eq!(totals.map(|series| get(series).unwrap_or(0.0)), [calls; 2]);
        assert_eq!(get(r#"probe_amount_total{counter="tasks::BYTES"}"#).unwrap_or(0.0), 10.0 * calls);
        assert_eq!((now["probe_running_processes"], get(r#"probe_level{counter="tasks::DEPTH"}"#)), (running, depth));
        before = now;
    };
    check(0.0, 0.0, None);
    let mut first = service(runs.path());
    (0..3).for_each(|_| first.order("call a"));
    check(3.0, 1.0, Some(3.0));
    first.order("reset");
    first.order("call a");
    check(4.0, 1.0, Some(4.0));
    first.order("call a");
    drop(first);
    let mut second = service(runs.path());
    second.order("call a");
    check(6.0, 1.0, Some(1.0));
    drop(second);
    check(6.0, 0.0, None);
}

#[test]
fn a_live_export_has_every_kind_of_figure_and_names_stay_text() {
    let runs = tempfile::tempdir().unwrap();
    let mut service = service(runs.path());
    ["call a\"b\\c|d\x1b", "call a", "wait"].into_iter().for_each(|order| service.order(order));
    let text = export(runs.path());
    assert!(text.contains(r#"probe_calls_total{region="a\"b\\c\nd"#) && !text.contains('\x1b'), "{text}");
    let values = values(&text);
    let expected = [
        (r#"probe_latency_seconds_bucket{region="a",le="0.0016"}"#, 0.0),
        (r#"probe_latency_seconds_bucket{region="a",le="100"}"#, 1.0),
        (r#"probe_pending_calls{region="tasks::query"}"#, 1.0),
        (r#"probe_interval_seconds_count{event="tasks::asked"}"#, 2.0),
        (r#"probe_values_bucket{counter="tasks::SIZES",le="50"}"#, 0.0),
        (r#"probe_values_bucket{counter="tasks::SIZES",le="100"}"#, 2.0),
    ];
    expected.into_iter().for_each(|(series, value)| assert_eq!(values.get(series), Some(&value), "{series} in {text}"));
    let of_a = |name: &str| values[&format!(r#"probe_{name}{{region="a"}}"#)];
    let parts = of_a("cpu_seconds_total") + of_a("waiting_seconds_total") + of_a("pending_seconds_total");
    assert!(of_a("latency_seconds_sum") >= 0.0019 && (parts - of_a("latency_seconds_sum")).abs() < 1e-6, "{text}");
}

#[test]
fn many_names_give_a_bounded_number_of_series_and_lose_no_call() {
    let runs = tempfile::tempdir().unwrap();
    let mut service = service(runs.path());
    service.order("names 5000");
    let values = values(&export(runs.path()));
    let calls = values.iter().filter(|(series, _)| series.starts_with("probe_calls_total")).map(|(_, calls)| calls);
    assert_eq!((calls.sum::<f64>(), values["probe_folded_names"]), (5000.0, 4900.0));
    assert!(values.len() < 2000, "{}", values.len());
    let (_server, address) = serve(runs.path());
    assert!(ask(&address, "GET /metrics").contains("\nprobe_folded_names 4900\n"));
    drop(service);
    assert!(ask(&address, "GET /metrics").contains("\nprobe_folded_names 4900\n"));
}

#[test]
fn it_has_two_routes_only_reads_and_waits_for_no_client() {
    let runs = tempfile::tempdir().unwrap();
    let (_server, address) = serve(runs.path());
    assert!(ask(&address, "GET /").starts_with("HTTP/1.1 503"));
    let mut service = service(runs.path());
    service.order("call a");
    let _stuck = [&b""[..], b"GET /metrics HT", b"\xff\x00\x16\x03\r\n\r\n", b"GET / HTTP/1.1\r\n\r\n"].map(|bytes| {
        let mut stream = TcpStream::connect(&address).unwrap();
        stream.write_all(bytes).unwrap();
        stream
    });
    let file = probe_tests::child::run_files(runs.path())[0].file_name().unwrap().display().to_string();
    let cases = [
        ("GET /metrics?x=1", "200", "probe_calls_total"),
        ("GET /", "200", "<!DOCTYPE html>"),
        ("POST /metrics", "405", "allow: GET, HEAD"),
        ("GET /../", "404", "only /metrics and /"),
        (&format!("GET /{file}"), "404", "only /metrics and /"),
    ];
    for (request, status, text) in cases {
        let answer = ask(&address, request);
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(text), "{request}: {answer}");
    }
    assert_eq!(std::fs::read_dir(&runs).unwrap().count(), 1);
    let second = probe().args(["serve", "--listen", &address]).arg(runs.path()).output().unwrap();
    let said = String::from_utf8(second.stderr).unwrap();
    assert!(second.status.code() == Some(2) && said.contains(&format!("{address}: the port is in use")), "{said}");
}
