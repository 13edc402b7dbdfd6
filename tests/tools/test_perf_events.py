"""The events of PROBE_METRICS, counted by the real kernel. `perf_events.sh` runs this."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HARDWARE = ["instructions", "cycles", "cache-misses", "branch-misses"]
# For the first use of each page of code and of stack.
STRAY_FAULTS = 25


class Events(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, line, status=0, **variables):
        done = subprocess.run(
            line.split(), cwd=self.folder, env=os.environ | variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def record(self, scenario, events="page-faults", options=""):
        self.said = self.call(f"probe run --metrics {events} {options} -- perf_events {scenario}")
        self.report = json.loads(self.call("probe report --json").stdout)
        return {row["path"].split("::")[-1]: row for row in self.report["regions"]}

    def perf_stat(self, event, scenario):
        """None if the machine cannot count it."""
        cell = self.call(f"perf stat -x , -e {event} perf_events {scenario}").stderr.split(",")[0]
        return int(cell) if cell.isdigit() else None

    def assert_faults(self, row, own, total):
        for key, expected in [("self_metrics", own), ("metrics", total)]:
            self.assertIn(row[key]["page-faults"] - expected, range(STRAY_FAULTS), row)

    def test_each_region_has_its_own_faults_and_those_of_its_callees(self):
        for options in ["", "--trace --sample"]:
            rows = self.record("nested", options=options)
            for name, own, total in [("touch", 2000, 2000), ("recurse", 600, 1600), ("task", 600, 600)]:
                self.assert_faults(rows[name], own, total)
            self.assert_faults(rows["outer"], 500, 3700)
        self.assertRegex(self.said.stderr, r"faults +region\n")
        self.call("probe export --format pprof -o run.pb.gz")
        self.assertIn(b"page-faults", gzip.decompress((self.folder / "run.pb.gz").read_bytes()))

    def test_perf_sees_the_same_difference(self):
        ours = [self.record(f"nested {pages}")["outer"]["metrics"]["page-faults"] for pages in [1000, 6000]]
        theirs = [self.perf_stat("page-faults", f"nested {pages}") for pages in [1000, 6000]]
        self.assertAlmostEqual(ours[1] - ours[0], theirs[1] - theirs[0], delta=STRAY_FAULTS)

    def test_each_nap_is_a_switch(self):
        naps = self.record("nested", "faults,context-switches")["naps"]
        self.assertIn(naps["self_metrics"]["context-switches"], range(45, 100))

    def test_resets_pauses_and_open_calls(self):
        rows = self.record("window")
        own, total = (dict(counts) for counts in json.loads(self.said.stdout))
        self.assert_faults({"self_metrics": own, "metrics": total}, 500, 1500)
        self.assert_faults(rows["touch"], 1000, 1000)
        self.assertIn(rows["window"]["metrics"]["page-faults"], range(1500, 1600))

    def test_threads_give_their_descriptors_back(self):
        self.assertIn(self.record("threads 100")["touch"]["metrics"]["page-faults"], range(30_100, 33_000))

    def test_a_descriptor_that_the_program_has_taken_is_not_read(self):
        self.assert_faults(self.record("daemon")["touch"], 1000, 1000)
        self.assertIn("some threads lack counts", self.said.stderr)

    def test_diff_is_a_gate_on_an_event(self):
        for name, pages in [("old", 1000), ("same", 1000), ("new", 1100)]:
            self.call(f"probe run --metrics page-faults --out {name} -- perf_events nested {pages}")
        self.call("probe run --out plain -- perf_events nested")
        diff = json.loads(self.call("probe diff old new --metric page-faults --fail-above 5% --json", 1).stdout)
        touch = next(pair for pair in diff["matched"] if pair["path"].endswith("touch"))
        self.assertEqual(
            (diff["metric"], touch["regression"], round(touch["change_percent"])), ("page-faults", True, 10)
        )
        same = json.loads(self.call("probe diff old same --metric page-faults --json").stdout)
        self.assertLess(max(abs(pair["new"] - pair["old"]) for pair in same["matched"]), 5)
        self.assertIn("was not counted", self.call("probe diff old plain --metric page-faults", 2).stderr)

    def test_the_overhead_includes_the_readings(self):
        self.record("calls", "page-faults,context-switches")
        (process,) = self.report["processes"]
        self.assertGreater(self.report["overhead_ns"], process["cpu_ns"] / 3)

    def test_hardware_events_are_perfs_or_are_said_to_be_absent(self):
        for event in HARDWARE:
            theirs, outer = self.perf_stat(f"{event}:u", "nested 100000"), self.record("nested 100000", event)["outer"]
            if theirs is None:
                print(f"this machine has no `{event}`, so only its refusal is tested", file=sys.stderr)
                self.assertIn(f"`{event}` of PROBE_METRICS is not counted: this processor", self.said.stderr)
                self.assertNotIn("metrics", outer)
            else:
                self.assertIn(outer["metrics"][event], range(theirs // 10, theirs * 3))


if __name__ == "__main__":
    unittest.main()
