"""regex-syntax with a region on every function, in a scratch folder. `regex-syntax.sh` runs this."""

import csv
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import marked_crate
from perfetto_query import Trace
from recorded import Run

# Reduces rows to a count for each name, faster than Python reads them. No thread's name here has a comma.
COUNT_NAMES = """probe export "$1" --format csv -o - | cut -d , -f 7- |
                 awk 'NR > 1 { calls[$0]++ } END { for (cells in calls) print cells calls[cells] }'"""


class MarkedCrate(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        root = marked_crate.download("regex-syntax", "0.8.12", scratch / "download")
        cls.marked = marked_crate.mark(root)
        cls.recorded = Run(scratch / "run")
        cls.printed = cls.recorded.record("cargo", "test", "--lib", "--quiet", cwd=root)
        cls.report = cls.recorded.report()
        cls.calls = Counter()
        for region in cls.report["regions"]:
            cls.calls[region["name"]] += region["calls"]

    def test_its_own_tests_pass(self):
        self.assertEqual(self.marked, 187)
        self.assertIn("test result: ok. 149 passed; 0 failed", self.printed)

    def test_the_profile_is_whole(self):
        (process,) = self.report["processes"]
        self.assertEqual((process["state"], process["lost_events"], process["misuses"]), ("exited", 0, 0))
        self.assertIn("regex_syntax::ast::parse::ParserI::bump", [region["path"] for region in self.report["regions"]])
        self.assertIn("::bump", subprocess.check_output(["probe", "report", self.recorded.directory], text=True))

    def test_the_whole_timeline_has_the_profiles_counts(self):
        counting = ["bash", "-o", "pipefail", "-c", COUNT_NAMES, "bash", self.recorded.directory]
        rows = csv.reader(subprocess.check_output(counting, text=True).splitlines())
        self.assertEqual({name: int(calls) for name, calls in rows}, dict(self.calls))

    def test_perfetto_opens_a_window_and_an_overview(self):
        middle = self.report["processes"][0]["wall_ns"] // 2
        for options in [("--from", f"{middle}ns", "--to", f"{middle + 100_000_000}ns"), ("--min-duration", "100us")]:
            with self.subTest(options), self.recorded.export("csv", *options).open() as file:
                expected = Counter(row["name"] for row in csv.DictReader(file))
                self.assertGreater(expected.total(), 0)
                with Trace(self.recorded.export("perfetto", *options)) as trace:
                    self.assertEqual(trace.errors(), [])
                    rows = trace.query("select name, count(*) calls from slice group by name")
                self.assertEqual({row["name"]: row["calls"] for row in rows}, dict(expected))


if __name__ == "__main__":
    unittest.main()
