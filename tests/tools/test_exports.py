"""Real tools read each export back with the report's names, counts and times. `exports.sh` runs this.

The trace processor is slow to start, so one job has every case, each on a rank of its own.
"""

import csv
import json
import os
import re
import resource
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter, defaultdict
from pathlib import Path

import duckdb
from export_readers import Slice, otf2_slices, output, perfetto_slices, pprof_top
from perfetto_query import Trace
from recorded import Run

HEAT, ODD, TYPED, KILLED = range(4)
COMMANDS = {
    HEAT: ["heat", "--size=16", "--steps=40", "--threads=2"],
    ODD: ["odd_names"],
    TYPED: ["scheduler", "--workers=3", "--queens=9", "--numbers=100000"],
    KILLED: ["workload", "wait"],
}
SPELLED_OUT = str.maketrans({"\n": r"\n", "\r": r"\r"} | {c: f"\\u{{{ord(c):x}}}" for c in "\x1b\x07\x9b\u202e"})
JSON_ESCAPES = {0x9B: r"\u009b", 0x202E: r"\u202e"}


def spelled_out(name):
    return name.translate(SPELLED_OUT)


def as_left_by_the_json_importer(text):
    """Of JSON's escapes, this trace processor decodes only that of a quote."""
    return json.dumps(text, ensure_ascii=False)[1:-1].replace(r"\"", '"').translate(JSON_ESCAPES)


def new_run():
    return Run(Path(unittest.enterModuleContext(tempfile.TemporaryDirectory())))


def setUpModule():
    global JOB, SCRIPT, REPORT
    JOB, SCRIPT = new_run(), new_run()
    subprocess.run(["scripted_run", SCRIPT.directory], check=True)
    for rank, command in COMMANDS.items():
        variables = {"PROBE_MODE": "trace", "PROBE_LEVEL": "3", "PROBE_REPORT": "off", "PROBE_RUN": "job"}
        variables |= {"PROBE_OUT": str(JOB.directory), "PMI_RANK": str(rank), "PMI_SIZE": str(len(COMMANDS))}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, env=os.environ | variables, **pipes) as child:
            if rank == KILLED:
                assert child.stdout.readline() == b"waiting\n"
                child.kill()
            child.stdout.read()
        assert child.returncode == (-9 if rank == KILLED else 0)
    REPORT = json.loads(subprocess.check_output(["probe", "report", "--json", "--by", "rank", JOB.directory]))


def csv_rows(run, *options):
    with run.export("csv", *options).open() as file:
        return list(csv.DictReader(file))


def covered(slices):
    """The time in these slices, where one inside another on its lane counts once, as in the report."""
    total, reached = 0, defaultdict(int)
    for found in sorted(slices, key=lambda found: found.begin):
        total += max(0, found.end - max(found.begin, reached[found.lane]))
        reached[found.lane] = max(reached[found.lane], found.end)
    return total


class Timeline(unittest.TestCase):
    def assert_is_the_job(self, slices, spell=lambda name: name):
        found, counts, totals = defaultdict(list), Counter(), Counter()
        for one in slices:
            found[one.rank, one.name].append(one)
        regions = {(row["rank"], row["name"]) for row in REPORT["regions"]}
        events = [row for row in REPORT["events"] if (row["rank"], row["name"]) not in regions]
        for row in REPORT["regions"] + events + REPORT["phases"]:
            key = row["rank"], spell(row["name"])
            counts[key] += row["count"] if "count" in row else row["calls"] + row["open_calls"]
            totals[key] += row["total_ns"]
        self.assertEqual({rank for rank, _ in counts}, set(COMMANDS))
        self.assertEqual({key: len(slices) for key, slices in found.items()}, +counts)
        for key, slices in found.items():
            # Each timestamp is rounded to a nanosecond, where the report rounds once for each row and thread.
            self.assertAlmostEqual(covered(slices), totals[key], delta=len(slices) + 16, msg=key)

    def assert_is_the_script(self, slices, *options):
        rows = csv_rows(SCRIPT, *options)
        expected = [(int(row["rank"]), row["name"], int(row["begin_ns"]), int(row["end_ns"])) for row in rows]
        self.assertGreater(len(expected), 0)
        self.assertCountEqual([(one.rank, one.name, one.begin, one.end) for one in slices], expected)


class TraceProcessor(Timeline):
    def open(self, run, format_name):
        trace = self.enterContext(Trace(run.export(format_name)))
        self.assertEqual(trace.errors(), [])
        return trace

    def test_perfetto_has_the_job(self):
        self.assert_is_the_job(perfetto_slices(self.open(JOB, "perfetto")))

    def test_chrome_has_the_job(self):
        self.assert_is_the_job(perfetto_slices(self.open(JOB, "chrome")), as_left_by_the_json_importer)

    def test_chrome_has_exact_times_nesting_and_typed_fields(self):
        trace = self.open(SCRIPT, "chrome")
        self.assert_is_the_script(perfetto_slices(trace))
        nested = trace.query("select name, ts from slice where depth = 1 and name != 'Sent' order by ts")
        expected = [("fn app::step()", 0), ("steal", 100), ("fn app::step()", 200), ("steal", 500), ("Sample", 600)]
        self.assertEqual([(row["name"], row["ts"]) for row in nested], expected)
        fields = trace.query("""select key, coalesce(int_value, real_value, string_value) v
                                from slice join args using (arg_set_id) where name = 'Sample'""")
        expected = {"signed": -5, "wide": str(2**64 - 1), "float": 0.1, "flag": 1, "list[1]": 9}
        self.assertLessEqual(expected.items(), {row["key"].removeprefix("args."): row["v"] for row in fields}.items())


class Otf2(Timeline):
    def test_it_has_the_job(self):
        self.assert_is_the_job([one for one, _ in otf2_slices(JOB.export("otf2"))], spelled_out)

    def test_selections_replace_one_another(self):
        for options in [(), ("--from", "210ns", "--to", "505ns"), ("--min-duration", "30ns"), ("--ranks", "1")]:
            with self.subTest(options):
                self.assert_is_the_script([one for one, _ in otf2_slices(SCRIPT.export("otf2", *options))], *options)
        self.assertEqual(otf2_slices(SCRIPT.export("otf2", "--from", "5s")), [])

    def test_fields_are_typed_and_what_does_not_nest_is_apart(self):
        slices = otf2_slices(SCRIPT.export("otf2"))
        attributes = {(one.name, one.begin): attributes for one, attributes in slices}
        sample = {
            "signed": ("INT64", "-5"),
            "wide": ("UINT64", str(2**64 - 1)),
            "float": ("DOUBLE", "0.1"),
            "flag": ("UINT8", "1"),
            "text": ("STRING", r"a\nb"),
            "list": ("STRING", "[8, 9]"),
            "maybe": ("STRING", "None"),
        }
        self.assertEqual(attributes["Sample", 600], sample)
        self.assertEqual(attributes["steal", 500], {"target": ("UINT64", "4"), "outcome": ("STRING", "abandoned")})
        lanes = [name for _, name in {one.lane for one, _ in slices if one.rank == 0}]
        self.assertCountEqual(lanes, ["main", "main: Sched", "worker", "worker", *["Sent (detached)"] * 3])

    def test_a_trace_larger_than_every_buffer_with_few_open_files(self):
        run = new_run()
        run.record("heat", "--size=100", "--steps=1500", "--threads=100")
        calls = sum(region["calls"] for region in run.report()["regions"])
        self.assertGreater(calls, 700_000)
        self.assertEqual(self.limited(run, resource.RLIMIT_NOFILE, 32).returncode, 0)
        self.assertEqual(len(otf2_slices(run.directory / "out")), calls)

    def test_a_failed_write_keeps_the_old_archive(self):
        run = new_run()
        run.record("heat", "--size=16", "--steps=400")
        old = shutil.copytree(SCRIPT.export("otf2"), run.directory / "out")
        before = sorted(run.directory.iterdir())
        for limit in [0, 4096]:
            failed = self.limited(run, resource.RLIMIT_FSIZE, limit)
            self.assertEqual(failed.returncode, 2)
            self.assertRegex(failed.stderr, r"\Aprobe: cannot write .*/out: File (is )?too large\n\Z")
        self.assertEqual(sorted(run.directory.iterdir()), before)
        self.assert_is_the_script([one for one, _ in otf2_slices(old)])

    def limited(self, run, what, limit):
        command = ["probe", "export", run.directory, "--format", "otf2", "-o", run.directory / "out"]
        return subprocess.run(
            command, preexec_fn=lambda: resource.setrlimit(what, (limit, limit)), capture_output=True, text=True
        )


class DuckDb(Timeline):
    def query(self, run, sql):
        files = str(run.export("parquet") / "*/*.parquet")
        return duckdb.execute(f"with trace as (from read_parquet(?)) {sql}", [files]).fetchall()

    def test_it_has_the_job(self):
        lane = "if(kind = 'detached', uuid()::text, thread)"
        rows = self.query(JOB, f"select rank, {lane}, name, begin_ns, end_ns from trace")
        self.assert_is_the_job([Slice(*row) for row in rows])

    def test_fields_add_up_to_the_reports_sums(self):
        rows = self.query(
            JOB,
            """select name, outcome, entry.key, sum(entry.value)
               from (select *, unnest(map_entries(integers)) entry from trace) group by all""",
        )
        sums = {(e["name"], e["outcome"], key): value for e in REPORT["events"] for key, value in e["sums"].items()}
        self.assertGreater(len(sums), 0)
        self.assertLessEqual(sums.items(), {tuple(row[:3]): row[3] for row in rows}.items())

    def test_it_has_the_rows_of_the_csv_also_over_row_groups_and_without_ranks(self):
        long = new_run()
        long.record("heat", "--size=4", "--steps=30000", "--threads=2")
        for run, at_least in [(SCRIPT, 16), (long, 300_000)]:
            expected = [tuple(row.values()) for row in csv_rows(run)]
            self.assertGreaterEqual(len(expected), at_least)
            rows = self.query(run, "select rank, thread, begin_ns, end_ns, depth, kind, name, details from trace")
            found = [tuple("" if cell is None else spelled_out(str(cell)) for cell in row) for row in rows]
            self.assertTrue(sorted(found) == sorted(expected), (found[:20], expected[:20]))

    def test_a_ring_marks_lost_starts_and_a_limit_lost_ends(self):
        for mode, marks in [("ring", (True, False)), ("trace", (False, True))]:
            run = new_run()
            variables = [f"PROBE_MODE={mode}", "PROBE_TRACE_LIMIT=300K"]
            run.record("env", *variables, "heat", "--size=4", "--steps=30000", "--threads=2")
            sql = "select distinct start_lost, end_lost from trace where depth = 0 and thread <> 'main'"
            self.assertEqual(self.query(run, sql), [marks])

    def test_fields_are_typed(self):
        texts = {"wide": str(2**64 - 1), "text": "a\nb", "list": "[8, 9]"}
        self.assertEqual(
            self.query(SCRIPT, "select integers, floats, flags, texts from trace where name = 'Sample'"),
            [({"signed": -5}, {"float": 0.1}, {"flag": True}, texts)],
        )
        self.assertEqual(
            self.query(SCRIPT, "select name, begin_ns from trace where unfinished order by begin_ns"),
            [("fn app::main()", 0), ("Sched::Fork", 250), ("Sent", 330)],
        )


class Pprof(unittest.TestCase):
    def test_each_rank_and_all_have_the_reports_calls_and_times(self):
        for ranks in [*([rank] for rank in COMMANDS), list(COMMANDS)]:
            profile = JOB.export("pprof", "--ranks", ",".join(map(str, ranks)))
            calls, times = pprof_top(profile, "calls"), pprof_top(profile, "time")
            expected = defaultdict(Counter)
            for row in REPORT["regions"]:
                if row["rank"] in ranks:
                    expected[spelled_out(row["name"])].update({key: row[key] for key in ["calls", "self_ns"]})
            self.assertGreater(len(expected), 3)
            for name, row in expected.items():
                with self.subTest(ranks=ranks, name=name):
                    self.assertEqual(calls.get(name, [0])[0], row["calls"])
                    self.assertEqual(times.get(name, [0])[0], row["self_ns"])

    def test_repeats_add_up_in_the_duration_as_in_the_samples(self):
        run = new_run()
        for repeat in "123":
            variables = {"PROBE_OUT": str(run.directory), "PROBE_RUN": f"job:repeat={repeat}", "PROBE_REPORT": "off"}
            subprocess.run(COMMANDS[HEAT], env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
        top = output("go", "tool", "pprof", "-top", run.export("pprof"))
        shown, unit = re.search(r"Duration: ([\d.]+)(\w+)", top).groups()
        processes = json.loads(output("probe", "report", "--json", run.directory))["processes"]
        ratio = float(shown) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit] / sum(it["wall_ns"] for it in processes)
        self.assertAlmostEqual(ratio, 1, delta=0.01)

    def test_a_run_without_a_trace_has_stacks_and_allocations(self):
        run = new_run()
        subprocess.run(["known_run", run.directory / "known.probe"], check=True)
        profile, step = run.export("pprof"), "fn app::step(dt: f64)"
        self.assertIn("Type: time", output("go", "tool", "pprof", "-top", profile))
        self.assertEqual(pprof_top(profile, "time")["fn app::main()"], (500_000_000, 2_000_000_000))
        self.assertEqual(pprof_top(profile, "alloc_objects"), {step: (2000, 2000), "fn app::main()": (0, 2000)})
        self.assertEqual(pprof_top(profile, "alloc_space")[step], (4_096_000, 4_096_000))


if __name__ == "__main__":
    unittest.main()
