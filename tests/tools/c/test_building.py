"""Programs that are built as the manual says record what they should."""

import json
import os
import shutil
import unittest
from pathlib import Path

from build_folder import EXAMPLES, ROOT, BuildFolder

HERE = Path(__file__).resolve().parent
BUILT = Path(os.environ["BUILT"])
CALLS = {
    "c/sieve.c": {"main": 1, "count_block": 20, "strike": 20, "tally": 20},
    "c/hooked.c": {"main": 1, "sort": 4095, "sort:merge": 2047, "insert_each": 2048},
    "fortran/columns.f90": {"COLUMNS": 1, "PHYSICS:STEP": 12, "PHYSICS:DIFFUSE": 1200, "PHYSICS:RADIATE": 1200},
}


def calls(report):
    return {row["name"]: row["calls"] for row in report["regions"]}


class Building(BuildFolder):
    def report(self, program, hook="1"):
        self.output = self.call(program, DR_HOOK=hook, PROBE_OUT="runs")
        self.assertEqual(len(list((self.directory / "runs").iterdir())), 1, "one runtime writes one file")
        report = json.loads(self.call("probe", "report", "--json", "--tree", "runs"))
        shutil.rmtree(self.directory / "runs")
        return report

    def check_example(self, source, program, shared):
        self.assertEqual(calls(self.report(program)), CALLS[source])
        self.assertEqual("libprobe_c.so" in self.call("ldd", program), shared)

    def check_counters(self, report):
        values = {row["name"]: row["value"] for row in report["counters"]}
        self.assertEqual((values["depth"], values["sizes"], "waiting" in values), (3, 1, True))
        self.assertEqual(report["processes"][0]["metadata"], {"grid": "8x8"})

    def test_the_examples_through_pkg_config(self):
        for source in CALLS:
            for package in "probe", "probe-static":
                with self.subTest(source=source, package=package):
                    self.check_example(source, self.build(EXAMPLES / source, package=package), package == "probe")

    def test_the_examples_through_cmake(self):
        for library in "probe::probe", "probe::static":
            for language in "c", "fortran":
                self.call("cmake", "-S", EXAMPLES / language, "-B", language, f"-DPROBE_LIBRARY={library}")
                self.call("cmake", "--build", language)
            for source in CALLS:
                with self.subTest(source=source, library=library):
                    self.check_example(source, (self.directory / source).with_suffix(""), library == "probe::probe")

    def test_cpp_guards_are_named_by_signatures(self):
        report = self.report(self.build(HERE / "guards.cpp"), hook="0")
        twice = {f"T shapes::Box<T>::twice(T) const [with T = {name}]": 1 for name in ("int", "double")}
        self.assertEqual(calls(report), {"whole": 1, "failing": 1} | twice)
        self.assertEqual([row["depth"] for row in report["tree"]], [0, 1, 1, 1])
        self.assertEqual(report["processes"][0]["steps"], 1)
        self.check_counters(report)

    def test_the_fortran_modules(self):
        report = self.report(self.build(HERE / "modules.f90"))
        self.assertEqual((calls(report), self.output), ({"coarse": 1, "hooked": 1, "(unnamed)": 1}, "42\n"))
        self.check_counters(report)

    def test_a_build_level_removes_regions_and_their_names(self):
        program = self.build(EXAMPLES / "c/sieve.c", "-O2", "-DPROBE_BUILD_LEVEL=1")
        self.assertEqual(calls(self.report(program)), {"main": 1, "count_block": 20})
        self.assertNotIn(b"tally", program.read_bytes())

    def test_mixed_programs_have_one_tree_under_either_main(self):
        sources = ROOT / "probe-c/fortran/probe.f90", EXAMPLES / "mixed/main.f90"
        self.call("gfortran", *sources, BUILT / "libmixed.a", "-o", "mixed")
        for program, main in (BUILT / "mixed", "mixed::main"), (self.directory / "mixed", "MAIN"):
            tree = [(row["depth"], row["path"], row["calls"]) for row in self.report(program)["tree"]]
            below = [(1, "mixed::refine", 1), (2, "INTEGRATE", 2), (3, "mixed::height", 300)]
            self.assertEqual((tree, self.output), ([(0, main, 1), *below], "pi is 3.141593\n"))


if __name__ == "__main__":
    unittest.main()
