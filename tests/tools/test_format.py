"""The reader that follows probe-format/FORMAT.md gives what `probe` gives, to the nanosecond."""

import csv
import os
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from recorded import Run
from run_file import RunFile
from run_trace import Trace

TIMES = ["total_ns", "self_ns", "cpu_ns", "self_cpu_ns"]
FIGURES = {
    "regions": ["calls", "timed_calls", *TIMES, "min_ns", "max_ns", "polls", "cancelled", "wait_ns"],
    "events": ["count", "total_ns", "max_ns"],
    "phases": ["count", "total_ns"],
    "counters": ["value", "count", "peak"],
}


def details(span):
    text = span.text or " ".join(f"{name}={value}" for name, value in span.values)
    return f"{text} ({span.outcome})".strip() if span.outcome else text


class Format(unittest.TestCase):
    def record(self, *command, kill=False, **variables):
        self.run_ = Run(Path(self.enterContext(tempfile.TemporaryDirectory())))
        settings = {"PROBE_MODE": "trace", "PROBE_OUT": self.run_.directory, "PROBE_REPORT": "off"} | variables
        with subprocess.Popen(command, env=os.environ | settings, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as it:
            if kill:
                it.stdout.readline()
                it.kill()
                it.wait()
            it.communicate()
        self.assertEqual(it.returncode, -9 if kill else 0)
        [self.path] = self.run_.directory.glob("*.probe")
        self.file = RunFile(self.path)

    def compare_statistics(self):
        file, report = self.file, self.run_.report()
        [process] = report["processes"]
        self.assertEqual([file.facts["run"], int(file.facts["pid"])], [process["run"], process["pid"]])
        self.assertEqual([file.wall_ns, file.header[10]], [process["wall_ns"], process["lost_events"]])
        stacks = [[(call["name"], call["open_ns"]) for call in thread["open"]] for thread in process["threads"]]
        self.assertEqual(file.stacks, stacks)

        regions = {row["name"] for row in report["regions"]}
        unreported = {key for key, row in file.rows.items() if any(row.values()) and not key[0].endswith(" payload")}
        self.assertTrue(unreported)
        for section, figures in FIGURES.items():
            for row in report[section]:
                suffix = " payload" if section == "events" and row["name"] in regions else ""
                key = (row["name"] + suffix, row.get("outcome"))
                theirs = {figure: row[figure] for figure in figures if figure in row}
                self.assertEqual({figure: file.rows[key][figure] for figure in theirs}, theirs, key)
                self.assertEqual(file.sums[key], row.get("sums", {}), key)
                buckets = {(bucket["low"], bucket["high"]): bucket["count"] for bucket in row.get("buckets", [])}
                self.assertEqual(file.buckets[row["name"]], buckets, key)
                unreported.discard(key)
        self.assertFalse(unreported)

    def compare_trace(self, with_details=True):
        file, start = self.file, self.file.header[16]
        ours = Counter(
            (file.probes[it.probe].name, file.nanos(it.begin - start), file.nanos(it.end - start), it.depth)
            + (details(it),) * with_details
            for it in Trace(file).spans
        )
        with self.run_.export("csv").open() as rows:
            theirs = Counter(
                (row["name"], int(row["begin_ns"]), int(row["end_ns"]), int(row["depth"]))
                + (row["details"],) * with_details
                for row in csv.DictReader(rows)
            )
        self.assertTrue(theirs)
        self.assertEqual(((ours - theirs).most_common(3), (theirs - ours).most_common(3)), ([], []))

    def test_events_phases_and_decoders(self):
        for scenario in ["tour", "phases"]:
            with self.subTest(scenario):
                self.record("events", scenario)
                self.compare_statistics()
                self.compare_trace()

    def test_counters(self):
        self.record("counters", "few")
        self.compare_statistics()

    def test_pauses_and_resets(self):
        for scenario in ["pause-counts", "pause-times", "pause-edges", "reset"]:
            with self.subTest(scenario):
                self.record("control", scenario)
                self.compare_statistics()
                self.compare_trace()

    def test_futures_on_several_threads(self):
        self.record("server")
        self.compare_statistics()
        self.compare_trace(with_details=False)

    def test_a_killed_process(self):
        self.record("workload", "wait", kill=True)
        self.assertEqual(len(self.file.stacks[0]), 2)
        self.compare_statistics()
        self.compare_trace()

    def test_the_gaps_of_a_ring_and_of_a_limit(self):
        for mode in ["ring", "trace"]:
            with self.subTest(mode):
                self.record("events", "phases", PROBE_MODE=mode, PROBE_TRACE_LIMIT="128K")
                self.assertGreater(self.file.header[10], 0)
                self.compare_statistics()
                self.compare_trace()

    def test_waits_and_parents(self):
        for command in [("waits", "kinds"), ("waits", "window"), ("parents", "stolen"), ("parents", "hang")]:
            with self.subTest(command):
                self.record(*command)
                self.compare_statistics()
                self.compare_trace()

    def test_a_ranks_packed_file(self):
        self.record("over_time", "steps", "5", PROBE_MODE="stats", PMI_RANK="0", PMI_SIZE="2")
        self.assertEqual(self.file.header[1], 2)
        self.compare_statistics()
        self.assertTrue(RunFile(self.path, steps=1).rows)

    def test_steps(self):
        self.record("over_time", "steps", "5")
        self.compare_statistics()
        self.compare_trace()
        first = [row for row in self.run_.report("--by", "step")["regions"] if row["step"] == 0]
        self.assertEqual(len(first), 3)
        for row in first:
            ours = RunFile(self.path, steps=1).rows[row["name"], None]
            self.assertEqual([ours[key] for key in ["calls", *TIMES]], [row[key] for key in ["calls", *TIMES]])

    def test_samples_and_perf_events(self):
        self.record("sampled", "kernel", PROBE_SAMPLE="on", PROBE_METRICS="page-faults")
        [theirs] = self.run_.report("--inside")["regions"]
        ours = self.file.rows[theirs["name"], None]
        self.assertEqual(ours["samples"], sum(part["samples"] for part in theirs["inside"]))
        for key in ["self_metrics", "metrics"]:
            self.assertEqual({"page-faults": ours[f"{key} page-faults"]}, theirs[key])
        self.assertGreater(min(ours["samples"], ours["metrics page-faults"]), 0)
        self.assertIn("libc.so.6", [Path(path).name for path in self.file.objects.values()])

    def test_the_seal(self):
        self.record("workload")
        data = bytearray(self.path.read_bytes())
        data[data.index(b"workload::solve")] ^= 1
        self.path.write_bytes(data)
        self.assertRaisesRegex(ValueError, "seal", RunFile, self.path)


if __name__ == "__main__":
    unittest.main()
