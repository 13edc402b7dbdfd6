"""Programs that have the real fiat in them: linked with both libraries, or unchanged under `probe run --drhook`."""

import json
import os
import re
import shlex
import subprocess
import time
import unittest
from collections import Counter
from pathlib import Path

from build_folder import BuildFolder
from test_drhook import PROFILE, ROW

HERE = Path(__file__).resolve().parent
FIAT = os.environ["FIAT_FLAGS"].split()
LAUNCH = "mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none -n 2 --mca btl self,vader"
ECTRANS = [*LAUNCH.split(), "--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]
ECTRANS += ["ectrans-benchmark-dp", "-t", "47", "-l", "4", "--norms", "-n"]
LIBRARY = """subroutine old()
use yomhook; use oml_mod
real(jphook) :: handle
if (lhook) call dr_hook("OLD", 0, handle)
call old_c()
print "(i0)", oml_max_threads()
if (lhook) call dr_hook("OLD", 1, handle)
end"""
LIBRARY_IN_C = '#include "drhook.h"\nvoid old_c_(void) { DRHOOK_START(old_c); DRHOOK_END(); }'
MAINS = {
    "main.f90": 'use yomhook, only: dr_hook\nreal(8) :: handle\ncall dr_hook_init()\ncall dr_hook("NEW", 0, handle)\n'
    'call old()\ncall dr_hook("NEW", 1, handle)\ncall dr_hook_end()\nend',
    "main.c": "#include <drhook.h>\n#include <probe.h>\nvoid old_(void);\nint main(int count, char **words) {\n"
    "drhook_init(count, words); DRHOOK_START(NEW); old_(); DRHOOK_END(); probe_step(); }",
}
# What matters of a fiat from another compiler, which is not to be had here.
FOREIGN = "void c_drhook_start_(void) {} void yomhook_mp_dr_hook_default8_(void) { c_drhook_start_(); }"


class WithFiat(BuildFolder):
    def run_program(self, *command, **variables):
        environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"} | variables
        return subprocess.run(command, cwd=self.directory, env=environment, capture_output=True, text=True, check=False)

    def take_profiles(self):
        paths = sorted(self.directory.glob("drhook.prof.*"))
        texts = [path.read_text() for path in paths]
        for path in paths:
            path.unlink()
        return texts

    def tree(self):
        rows = json.loads(self.call("probe", "report", "--json", "--tree"))["tree"]
        return {(None if row["parent"] is None else rows[row["parent"]]["name"], row["name"]) for row in rows}


class Profiles(WithFiat):
    def test_all_of_yomhook_gives_fiats_profile(self):
        self.call("gfortran", "-fopenmp", HERE / "hooks.f90", *FIAT, "-o", "theirs")
        variables = PROFILE | {"OMP_NUM_THREADS": "3", "PROBE_OUT": "probe-runs"}
        profiles = []
        for command in ["./theirs"], [self.build(HERE / "hooks.f90")], ["probe", "run", "--drhook", "--", "./theirs"]:
            result = self.run_program(*command, **variables)
            self.assertEqual(result.returncode, 0, result.stderr)
            [text] = self.take_profiles()
            profiles.append(sorted(ROW.findall(text)))
            self.assertIn("*BLOCK@3:block.F90", text)
            self.assertRegex(text, r"routines called : 4\n(?s:.*) [1-9]\d* MB \(rss\)(?s:.*) procs, 3 threads")
            marked = re.findall(r"^ +\d+ +\S+ +\S+ +(\S+) .*(?:\*\S+|MAIN@1|LAST@3)$", text, re.MULTILINE)
            wall = float(re.search(r"Wall-time is (\S+)", text)[1])
            self.assertAlmostEqual(sum(map(float, marked)), wall, delta=0.01)
            self.assertGreaterEqual(float(re.search(r"(\S+) +1 +\S+ +\S+ +\*?TEAM@2", text)[1]), 0.15)
            if len(profiles) > 1:
                self.assertNotIn("misused", self.call("probe", "report"))
                self.assertRegex(result.stderr, r"thread 3\n.*\n(  0: TEAM\n  1|  0): LAST\n")
                self.assertEqual(result.stderr.count("no watch points"), 1)
                self.assertEqual(self.tree(), {(None, "MAIN"), ("MAIN", "TEAM"), ("TEAM", "BLOCK"), ("TEAM", "LAST")})
        self.assertEqual(profiles, profiles[:1] * 3)

    def test_linked_with_both_in_any_order_there_is_one_profile(self):
        for name, text in {"old.f90": LIBRARY, "old_c.c": LIBRARY_IN_C, **MAINS}.items():
            (self.directory / name).write_text(text)
        self.call("gfortran", "-shared", "-fPIC", "old.f90", "old_c.c", *FIAT, "-o", "libold.so")
        modules = shlex.split(self.call("pkg-config", "--variable=fortran_sources", "probe"))
        for package in "probe", "probe-static":
            ours = shlex.split(self.call("pkg-config", "--cflags", "--libs", package))
            theirs = ["-Wl,--no-as-needed,-rpath,.", "-L.", "-lold", "-lfiat"]
            for sources in [*modules, "main.f90"], ["main.c"]:
                for libraries in ours + theirs, theirs + ours:
                    with self.subTest(sources=sources[-1], libraries=libraries):
                        self.call("gfortran", *sources, *libraries)
                        result = self.run_program("./a.out", PROBE_OUT="probe-runs", PROBE_REPORT="off", **PROFILE)
                        self.assertEqual((result.returncode, result.stdout), (0, "2\n"), result.stderr)
                        self.assertNotIn("EC_DRHOOK", result.stderr)
                        self.assertEqual(len(self.take_profiles()), 1)
                        self.assertEqual(self.tree(), {(None, "NEW"), ("NEW", "OLD"), ("OLD", "old_c")})


class Ectrans(WithFiat):
    def test_results_regions_and_counts_are_those_under_fiat(self):
        runs = []
        for before in [], ["probe", "run", "--drhook", "--"]:
            # It divides by zero as it works out its norms.
            output = self.call(*before, *ECTRANS, "3", DR_HOOK_TRAPFPE="0", **PROFILE)
            results = re.findall(r".*max err.*", output)
            merged = self.call("drhook-merge", "drhook.prof.1", "drhook.prof.2")
            self.assertIn("Number of MPI-tasks : 2\nNumber of OpenMP-threads : 2\n", merged)
            counts = Counter()
            for rank, text in enumerate(self.take_profiles()):
                for calls, name, *_ in ROW.findall(text):
                    counts[rank, name] += int(calls)
            runs.append(([re.sub(r"took +\S+", "", line) for line in results], counts))
        self.assertEqual(*runs)
        self.assertEqual((len(results) > 3, len(counts)), (True, 50))
        self.assertEqual(
            {name for caller, name in self.tree() if not caller}, {"SETUP_TRANS", "INV_TRANS", "DIR_TRANS"}
        )

    def test_killed_midway_it_says_where_each_rank_was(self):
        command = ["probe", "run", "--drhook", "--", *ECTRANS, "100000"]
        job = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        # A rank is outside all regions for a moment of each step, so it is stopped to look before it is killed.
        for _ in range(600):
            time.sleep(0.1)
            report = json.loads(self.run_program("probe", "report", "--json").stdout or '{"processes": []}')
            pids = [str(process["pid"]) for process in report["processes"]]
            if len(pids) == 2:
                self.call("kill", "-STOP", *pids)
                is_inside = self.ranks_in_transforms() == {0, 1}
                self.call("kill", "-KILL" if is_inside else "-CONT", *pids)
                if is_inside:
                    break
        job.wait(60)
        self.assertRegex(self.call("probe", "stacks"), r"(?s)\(killed\): 2 ranks.*_TRANS")
        self.assertEqual(self.ranks_in_transforms(), {0, 1})

    def ranks_in_transforms(self):
        stacks = json.loads(self.call("probe", "stacks", "--json"))["stacks"]
        inside = [it for it in stacks if it["open"] and it["open"][0]["name"] in {"INV_TRANS", "DIR_TRANS"}]
        return {thread["rank"] for stack in inside for thread in stack["threads"]}


class BadInput(WithFiat):
    def remark(self, *sources):
        (self.directory / "main.c").write_text("int main(void) { return 0; }")
        self.call("cc", "main.c", "-Wl,--no-as-needed,-rpath,.", *sources)
        return self.run_program("probe", "run", "--drhook", "--", "./a.out").stderr

    def test_it_says_what_it_found(self):
        (self.directory / "foreign.c").write_text(FOREIGN)
        self.assertIn("found no DrHook in ./a.out", self.remark())
        self.assertIn("from Intel's compiler linked statically", self.remark("foreign.c"))
        for options, remark in ([], "from Intel's compiler, and"), (["-Wl,-Bsymbolic"], "call only itself"):
            self.call("cc", "-shared", "-fPIC", *options, "foreign.c", "-o", "libforeign.so")
            self.assertIn(remark, self.remark("-L.", "-lforeign"))

    def test_without_the_library_nothing_runs(self):
        result = self.run_program("probe", "run", "--drhook", "--", "echo", "ran", PKG_CONFIG_PATH="")
        self.assertEqual((result.stdout, "probe-c/install.sh" in result.stderr), ("", True))


if __name__ == "__main__":
    unittest.main()
