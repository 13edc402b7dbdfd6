"""Times stay true when a simulated machine sleeps, whatever its counter does."""

import csv
import itertools
import json
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from build_folder import BuildFolder

HERE = Path(__file__).resolve().parent
COUNTERS = ["stops", "runs", "resets"]
NOTES = {"runs": "Note: the machine slept for", "resets": "Note: the CPU's counter was reset"}


def milliseconds(nanos):
    return round(nanos / 1e6)


def expected_totals(counter):
    """In milliseconds. Each sleep takes a minute, and waking takes one millisecond more."""
    sleep = 60_000 if counter == "runs" else 0
    return {"main": 90 + 2 * sleep, "work": 64, "nap": 9 + sleep, "straddle": 16}


class Sleep(BuildFolder):
    def setUp(self):
        super().setUp()
        self.program = self.build(HERE / "sleeper.c")

    def run_with(self, *arguments, **variables):
        shutil.rmtree(self.directory / "runs", ignore_errors=True)
        command, environment = [self.program, *arguments], os.environ | variables
        run = subprocess.run(command, cwd=self.directory, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, -9 if "killed" in arguments else 0, run.stderr)
        return run.stderr

    def test_the_run_file(self):
        cases = itertools.product(COUNTERS, ["exits", "killed"], ["nap-first", "nap-last"], ["stats", "trace"])
        for counter, ending, order, mode in cases:
            with self.subTest(counter=counter, ending=ending, order=order, mode=mode):
                self.run_with(counter, ending, order, PROBE_OUT="runs", PROBE_MODE=mode)
                report = json.loads(self.call("probe", "report", "--json", "runs"))
                [process], [timer], expected = report["processes"], report["counters"], expected_totals(counter)
                self.assertEqual({row["name"]: milliseconds(row["total_ns"]) for row in report["regions"]}, expected)
                self.assertEqual(milliseconds(sum(row["self_ns"] for row in report["regions"])), expected["main"])
                self.assertEqual(
                    [milliseconds(process["wall_ns"]), milliseconds(timer["value"])], [expected["main"], 16]
                )
                found = process["damaged"], process["counter_reset"], milliseconds(process["slept_ns"])
                self.assertEqual(found, (False, counter == "resets", 120_000 if counter == "runs" else 0))
                if mode == "trace":
                    rows = csv.DictReader(
                        self.call("probe", "export", "--format", "csv", "-o", "-", "runs").splitlines()
                    )
                    works = [
                        milliseconds(int(row["end_ns"]) - int(row["begin_ns"])) for row in rows if row["name"] == "work"
                    ]
                    self.assertEqual(works, [16] * 4)

    def test_the_table_at_exit_without_a_file(self):
        for counter, clock in itertools.product(COUNTERS, ["auto", "monotonic"]):
            with self.subTest(counter=counter, clock=clock):
                table = self.run_with(counter, "exits", "nap-first", PROBE_LEVEL="all", PROBE_CLOCK=clock)
                self.assertRegex(table, r" 64\.0 ms +4 +16\.0 ms .* work\n")
                notes = [note for note in NOTES.values() if note in table]
                self.assertEqual(notes, [NOTES[counter]] if counter in NOTES and clock == "auto" else [], table)


if __name__ == "__main__":
    unittest.main()
