"""A call that is left open is named in every report, with the rows in doubt and advice in its language."""

import base64
import gzip
import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from build_folder import BuildFolder

HERE = Path(__file__).resolve().parent
JUMP_DOUBTS = "In doubt: the times of `fail`; the self time of `retry`; whether it really called `tidy`."
KEYS = "name", "cause", "calls", "noticed_in", "callers_in_doubt", "callees_in_doubt", "language"


class Mistakes(BuildFolder):
    def check(self, source, expected, phrases, ending=""):
        environment = os.environ | {"PROBE_OUT": "runs", "PROBE_REPORT": "tree"}
        command = [self.build(HERE / source), ending]
        run = subprocess.run(command, cwd=self.directory, env=environment, capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, -9 if ending else 0)
        [misuse] = json.loads(self.call("probe", "report", "--json", "runs"))["misuses"]
        self.assertEqual([misuse[key] for key in KEYS], expected)

        self.call("probe", "html", "runs", "-o", "page.html")
        [views] = re.findall('id="views">([^<]*)', (self.directory / "page.html").read_text())
        [on_page] = json.loads(gzip.decompress(base64.b64decode(views)))["notes"]
        texts = [self.call("probe", "report", "runs"), on_page]
        for text in texts if ending else [*texts, run.stderr]:
            for phrase in [*phrases, misuse["advice"]]:
                self.assertIn(phrase, text)
            self.assertNotIn("probe::future!", text)

    def check_jumps(self, ending):
        phrases = ["jumps.c:10) was misused: 5 calls were still open when `retry` ended.", JUMP_DOUBTS, "`longjmp`"]
        self.check("jumps.c", ["fail", "outlived_caller", 5, ["retry"], ["retry"], ["tidy"], "C"], phrases, ending)

    def test_longjmp(self):
        self.check_jumps("")

    def test_longjmp_before_a_kill(self):
        self.check_jumps("killed-after")

    def test_longjmp_and_a_kill_before_the_caller_ends(self):
        phrases = ["has 5 calls open, one inside another. Unless it is recursive", JUMP_DOUBTS]
        self.check("jumps.c", ["fail", "open_repeatedly", 5, [], ["retry"], ["tidy"], "C"], phrases, "killed-inside")

    def test_an_exception(self):
        expected = ["parse", "outlived_caller", 1, ["whole"], ["whole"], ["recover"], "C++"]
        self.check("throws.cpp", expected, ["`parse` (", "Use `PROBE_SCOPE` or `probe::Scope`"])

    def test_a_return_in_fortran(self):
        expected = ["solve", "outlived_caller", 1, ["whole"], ["whole"], [], "Fortran"]
        self.check("returns.f90", expected, ["`solve` was misused", "before each `return`, `exit` or `cycle`"])


if __name__ == "__main__":
    unittest.main()
