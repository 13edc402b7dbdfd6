"""Our DrHook beside the real one."""

import os
import re
import signal
import subprocess
import unittest

from build_folder import EXAMPLES, BuildFolder

ROW = re.compile(r"^ +\d+(?: +[-\d.]+){4} +(\d+)(?: +[-\d.]+){2} +\*?(.+)@(\d+)(.*)\n(?: +\(([\d,]+);)?", re.MULTILINE)
# Fiat gives a recursive routine a negative self time, and by default drops a row whose share is below -10%.
PROFILE = {"DR_HOOK": "1", "DR_HOOK_OPT": "prof", "DR_HOOK_PROFILE_LIMIT": "-1e9"}

DIVIDE = """#include <drhook.h>
int main(int argc, char *argv[]) {
    drhook_init(argc, argv);
    DRHOOK_START(dividing);
    volatile double zero = 0;
    zero = 1 / zero;
    DRHOOK_END();
}
"""

ROCTX = """#include <stdio.h>
int roctxRangePushA(const char *name) { return puts(name); }
int roctxRangePop(void) { return 0; }
"""


class BesideFiat(BuildFolder):
    def build_with_fiat(self, source):
        compiler = ["cc"] if source.suffix == ".c" else ["gfortran", "-fopenmp"]
        self.call(*compiler, source, *os.environ["FIAT_FLAGS"].split(), "-o", "with-fiat")
        return self.directory / "with-fiat"

    def profile(self, program):
        """The program's output, and the calls and sizes of each name, thread and file."""
        output = self.call(program, **PROFILE)
        [path] = self.directory.glob("drhook.prof.*")
        rows = {tuple(row[1:4]): (int(row[0]), row[4].replace(",", "")) for row in ROW.findall(path.read_text())}
        path.unlink()
        return output, rows

    def compare(self, source):
        theirs, ours = self.profile(self.build_with_fiat(source)), self.profile(self.build(source))
        self.assertEqual(ours, theirs)
        return {(name, thread): calls for (name, thread, _), (calls, _) in ours[1].items()}

    def test_c_has_the_same_regions_counts_and_sizes(self):
        calls = self.compare(EXAMPLES / "c/hooked.c")
        expected = {"main": 1, "sort": 4095, "sort:merge": 2047, "insert_each": 2048}
        self.assertEqual(calls, {(name, "1"): count for name, count in expected.items()})

    def test_fortran_has_the_same_on_each_thread(self):
        calls = self.compare(EXAMPLES / "fortran/columns.f90")
        kernels = {(f"PHYSICS:{name}", thread): 600 for name in ("DIFFUSE", "RADIATE") for thread in "12"}
        self.assertEqual(calls, {("COLUMNS", "1"): 1, ("PHYSICS:STEP", "1"): 12} | kernels)

    def test_drhook_merge_reads_our_profiles(self):
        program = self.build(EXAMPLES / "fortran/columns.f90")
        for rank in "01":
            self.call(program, PMI_RANK=rank, PMI_SIZE="2", **PROFILE)
        merged = self.call("drhook-merge", "drhook.prof.1", "drhook.prof.2")
        self.assertIn("Number of MPI-tasks : 2\nNumber of OpenMP-threads : 2\n", merged)
        self.assertRegex(merged, r" 2400 : PHYSICS:RADIATE\n")

    def test_both_trap_a_division_by_zero_and_name_the_region(self):
        source = self.directory / "divide.c"
        source.write_text(DIVIDE)
        for program in self.build_with_fiat(source), self.build(source):
            self.call(program, DR_HOOK="1", DR_HOOK_TRAPFPE="0")
            variables = os.environ | {"DR_HOOK": "1", "DR_HOOK_ALLOW_COREDUMP": "0"}
            result = subprocess.run(program, cwd=self.directory, env=variables, capture_output=True, check=False)
            self.assertNotEqual(result.returncode, 0)
            self.assertRegex(result.stderr, rb"(?s)SIGFPE.* dividing")
        self.assertEqual(result.returncode, -signal.SIGFPE)

    def test_its_variables_steer_forwarding(self):
        (self.directory / "roctx.c").write_text(ROCTX)
        self.call("cc", "-shared", "-fPIC", "roctx.c", "-o", "librocprofiler-sdk-roctx.so.1")
        program = self.build(EXAMPLES / "c/hooked.c", package="probe-static")
        roctx = {"DR_HOOK": "1", "DR_HOOK_ROCTX": "1", "LD_LIBRARY_PATH": str(self.directory)}
        for variables, pushes in [
            ({"DR_HOOK_NVTX_SPAM_CALL_COUNT": "3", "DR_HOOK_NVTX_SPAM_WT": "1e3"}, 3),
            ({"DR_HOOK_ROCTX_SPAM_WT": "0"}, 2048),
            ({"DR_HOOK_NVTX_SPAM_CALL_COUNT": "3", "PROBE_SPAM_CALLS": "5", "DR_HOOK_NVTX_SPAM_WT": "1000"}, 5),
        ]:
            self.assertEqual(self.call(program, **roctx, **variables).count("insert_each\n"), pushes, variables)


if __name__ == "__main__":
    unittest.main()
