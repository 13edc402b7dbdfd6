"""The paths and labels of C++ functions, and the parents of other threads' regions."""

import itertools
import json
import shlex
import shutil
import unittest
from collections import Counter
from pathlib import Path

from build_folder import WARNINGS, BuildFolder

HERE = Path(__file__).resolve().parent
WAYS = "fixed dynamic guided runtime ordered_dynamic ordered_guided ordered_runtime free_runtime sections nested tasks"
CALLER = "void all_sections(void); int main(void) { all_sections(); }"
LOADER = """#include <dlfcn.h>
#include <probe.h>
int main(void) {
    { PROBE_SCOPE("early", 0); }
    ((void (*)(void))dlsym(dlopen("./sections.so", RTLD_LAZY), "all_sections"))();
}"""


class Trees(BuildFolder):
    def flags(self, package="probe"):
        return shlex.split(self.call("pkg-config", "--cflags", "--libs", package))

    def report(self, *command, **variables):
        shutil.rmtree(self.directory / "runs", ignore_errors=True)
        self.output = self.call(*command, PROBE_OUT="runs", **variables)
        return json.loads(self.call("probe", "report", "--json", "--tree", "runs"))

    def under(self, report):
        """The calls of each caller and callee."""
        calls, tree = Counter(), report["tree"]
        for row in tree:
            calls[None if row["parent"] is None else tree[row["parent"]]["path"], row["path"]] += row["calls"]
        return calls


class Cpp(Trees):
    def test_paths_are_the_same_from_both_compilers_and_lambdas_are_apart(self):
        expected = [("app::Grid::Grid", 2)] * 2 + [("app::Grid::operator<", 1)] * 2 + [("app::Solver::solve", 1)]
        expected += [("app::forall", 1)] * 2 + [("app::pick", 1), ("helper (x)", 1)]
        expected += [("main::{lambda}", 1), ("main::{lambda}", 2)]
        for compiler, options in itertools.product(["g++", "clang++"], [["-std=c++11"], ["-O2", "-fno-rtti"]]):
            with self.subTest(compiler=compiler, options=options):
                self.call(compiler, *options, *WARNINGS, "-pthread", HERE / "functions.cpp", *self.flags())
                part, whole = self.report("./a.out", "part"), self.report("./a.out")
                self.assertEqual(sorted((row["path"], row["calls"]) for row in whole["regions"]), expected)
                self.assertEqual(self.under(whole)["app::Solver::solve", "helper (x)"], 1)
                self.assertEqual(whole["misuses"], [])
                counts = [{(row["name"], row["calls"]) for row in it["regions"]} for it in [part, whole]]
                self.assertLess(*counts, "a name does not depend on which lambda came first")
                table = self.call("probe", "report", "runs", COLUMNS="80")
                self.assertNotIn("…", table)
                for label in "Solver::solve", "Grid::operator<<float>", "Grid::Grid<int>", "pick":
                    self.assertIn(f"  {label}\n", table)

    def test_a_filter_knows_a_function_by_its_path_and_by_its_signature(self):
        program = self.build(HERE / "functions.cpp", "-pthread")
        for globs, rows in [("app::Solver::*", 1), ("std::vector<double> app::Solver::solve(*)", 1), ("*forall(*]", 2)]:
            self.assertEqual(len(self.report(program, PROBE_FILTER=globs)["regions"]), rows, globs)
            self.report(program)
            filtered = json.loads(self.call("probe", "report", "--json", "--filter", globs, "runs"))
            self.assertEqual(len(filtered["regions"]), rows, globs)

    def test_the_macro_needs_no_standard_library_and_no_warning_off(self):
        (self.directory / "bare.cpp").write_text('#include <probe.h>\nextern "C" { int main() { PROBE_FUNCTION(0); } }')
        for compiler in "gcc", "clang":
            self.call(compiler, "-Werror", "-fno-exceptions", "bare.cpp", *self.flags())
            for options in ["-nostdinc++"], ["-Wall", "-Wextra"]:
                self.call(compiler, "-Werror", "-c", *options, "bare.cpp", self.flags()[0])

    def test_hints_are_in_the_programs_language(self):
        self.report(self.build(HERE / "functions.cpp", "-pthread"), PMI_RANK="0", PMI_SIZE="2")
        self.assertIn("`probe_mpi_init()`", self.call("probe", "report", "runs"))
        self.assertIn("`probe_step()`", self.call("sh", "-c", "! probe report runs --by step 2>&1"))


class OpenMp(Trees):
    def check(self, **variables):
        report = self.report("./a.out", OMP_NUM_THREADS="3", OMP_MAX_ACTIVE_LEVELS="2", **variables)
        kernels = {caller: calls for (caller, callee), calls in self.under(report).items() if callee == "kernel"}
        self.assertEqual((kernels, self.output), (dict.fromkeys([*WAYS.split(), "reductions"], 12), "12\n"))
        self.assertEqual(report["misuses"], [])

    def test_workers_are_under_their_section_however_it_is_linked(self):
        (self.directory / "main.c").write_text(CALLER)
        for package, options in [
            ("probe", ["-lgomp"]),
            ("probe", ["-O2", "-fno-plt", "-Wl,-z,now,-z,relro"]),
            ("probe-static", ["-no-pie", "-Wl,-z,now,-z,relro"]),
        ]:
            with self.subTest(options=options):
                self.call("cc", "-fopenmp", "main.c", HERE / "sections.c", *options, *self.flags(package))
                self.check(PROBE_MODE="trace")
        self.assertEqual(self.call("./a.out", OMP_CANCELLATION="true", PROBE_LEVEL="0"), "12\n")

    def test_plugins_forks_and_calls_that_span_sections_are_left_alone(self):
        build = ["cc", "-fopenmp", HERE / "guest.c", *self.flags()]
        for version, name in (1, "plugin.so"), (2, "next.so"):
            self.call(*build, f"-DVERSION={version}", "-shared", "-fPIC", "-o", name)
        self.call(*build)
        report = self.report("timeout", "60", "./a.out")
        self.assertEqual((self.output, report["misuses"]), ("1 1 2 1 ", []))
        self.assertEqual([self.under(report)[it] for it in [("main", "spanning"), ("spanning", "between")]], [2, 2])

    def test_a_plugin_that_brings_its_own_runtime(self):
        (self.directory / "main.c").write_text(LOADER)
        self.call("cc", "-fopenmp", "-shared", "-fPIC", HERE / "sections.c", *self.flags(), "-o", "sections.so")
        self.call("cc", "main.c", *self.flags())
        self.check()


if __name__ == "__main__":
    unittest.main()
