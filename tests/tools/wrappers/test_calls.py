"""Each call is recorded once, with its bytes and its peer, and does what it did without the wrappers."""

import os
import re
import shutil
import unittest
from pathlib import Path

from jobs import LIBRARIES, MPICH_4, MPICH_5, OPEN_MPI, Jobs, chains, peers, program, row

PARTS = ["blocking", "requests", "persistent", "communicators", "collectives", "windows_and_files", "errors"]
# Summed over the four ranks.
BYTES = {
    "MPI_Ssend": 48,
    "MPI_Recv": 48,
    "MPI_Isend": 3200,
    "MPI_Waitany": 640,
    "MPI_Waitsome": 640,
    "MPI_Testsome": 640,
    "MPI_Testany": 640,
    "MPI_Testall": 640,
    "MPI_Startall": 240,
    "MPI_Waitall": 240,
    "MPI_Allreduce": 48 + 64,
    "MPI_Allgather": 32,
    "MPI_Alltoallv": 64,
    "MPI_Gatherv": 16,
    "MPI_Scatter": 32,
    "MPI_Ibcast": 80,
    "MPI_Neighbor_alltoall": 32,
    "MPI_Put": 16,
    "MPI_File_write_at_all": 16,
    "MPI_File_read_at": 32,
}


class Calls(Jobs):
    def told(self):
        return [path.read_text() for path in sorted(self.directory.glob("told.*"))]

    def test_results_errors_and_statuses_are_unchanged_and_the_counts_are_the_programs_own(self):
        for library in LIBRARIES:
            with self.subTest(library.name):
                job = [program(library, "calls.c"), *PARTS]
                self.call(*library.launcher(), "-n", "4", *job)
                plain = self.told()
                self.assertEqual(len(plain), 4)
                self.record(library, *job)
                self.assertEqual(self.told(), plain)
                report = self.report()
                self.assertEqual(peers(report), self.sends_by_the_program())
                self.assertEqual({name: row(report["regions"], name)["mpi_bytes"] for name in BYTES}, BYTES)
                self.assertEqual(row(report["regions"], "MPI_Barrier")["calls"], 4 * (len(PARTS) + 1))
                others = [it["name"] for it in report["regions"] if it["category"] != "mpi"]
                self.assertEqual(others, ["(unmarked code)"])

    def test_threads_that_call_at_once(self):
        for library in [OPEN_MPI, MPICH_5]:
            with self.subTest(library.name):
                told = self.record(library, program(library, "calls.c"), "threads").stderr
                self.assertEqual(peers(self.report()), [(rank, (rank + 1) % 4, 600, 2400) for rank in range(4)])
                self.assertEqual(peers(self.report()), self.sends_by_the_program())
                self.assertEqual(row(self.report()["regions"], "MPI_Waitall")["mpi_bytes"], 4 * 2400)
                self.assertIn("several threads of a rank call MPI", told)

    def test_the_peers_are_those_of_open_mpis_own_monitoring(self):
        monitoring = {"pml": "ob1,monitoring", "pml_monitoring_enable": "1", "pml_monitoring_enable_output": "3"}
        variables = {f"OMPI_MCA_{name}": value for name, value in monitoring.items()}
        for part in ["blocking", "requests", "ring"]:
            self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), part, OMPI_MCA_pml_monitoring_filename="m", **variables)
            lines = "".join(path.read_text() for path in sorted(self.directory.glob("m.*.prof")))
            found = re.findall(r"(?m)^E\t(\d+)\t(\d+)\t(\d+) bytes\t(\d+) msgs", lines)
            self.assertEqual(peers(self.report()), [(int(a), int(b), int(n), int(size)) for a, b, size, n in found])
            self.assertEqual(len(found), 4)

    def test_each_binding_of_fortran_counts_once(self):
        for library in [OPEN_MPI, MPICH_4]:
            for first in ["header", "module", "types"]:
                with self.subTest(library=library.name, first=first):
                    self.record(library, program(library, "bindings.f90"), first)
                    report = self.report()
                    found = {it["name"][4:]: (it["calls"], it["mpi_bytes"]) for it in report["regions"]}
                    expected = {"Init": (4, 0), "Irecv": (12, 0), "Isend": (12, 96), "Waitany": (16, 64)}
                    expected |= {"Waitall": (4, 32), "Sendrecv": (12, 288), "Allreduce": (12, 48)}
                    expected |= {"File_open": (12, 0), "File_close": (12, 0), "Finalize": (4, 0), "arked code)": (4, 0)}
                    self.assertEqual(found, expected)
                    self.assertEqual(peers(report)[:2], [(0, 1, 3, 24), (0, 3, 3, 36)])
                    files = sorted(path.name for path in self.directory.glob("by *"))
                    self.assertEqual(files, ["by header", "by module", "by types"])

    def test_an_exception_ends_its_call(self):
        self.record(OPEN_MPI, program(OPEN_MPI, "throws.cpp"))
        report = self.report("--tree")
        self.assertCountEqual(
            chains(report), ["MPI_Init", "attempt", "attempt > MPI_Send", "MPI_Barrier", "MPI_Finalize"]
        )
        self.assertEqual(report["misuses"], [])

    def test_a_rust_program_has_the_calls_in_its_own_tree_without_probe_c(self):
        for library, build in [(OPEN_MPI, "openmpi"), (MPICH_5, "mpich")]:
            with self.subTest(library.name):
                job = [f"{os.environ['MPI_BUILDS']}/{build}/debug/mpi_job", "start", "init", "barrier", "stop"]
                self.record(library, *job, PKG_CONFIG_PATH="", LD_LIBRARY_PATH=f"{os.environ['MPICH_HOME']}/lib")
                report = self.report("--tree")
                calls = [name.split("() > ")[-1] for name in chains(report) if "MPI_" in name]
                self.assertEqual(len(calls), 3, "the messages of `probe::mpi::init()` are not the program's")
                self.assertTrue(any("wait_for_all" in name and name.endswith("> MPI_Barrier") for name in calls))
                self.assertEqual((len(report["processes"]), peers(report)), (4, []))

    def test_hpcc_passes_its_own_checks(self):
        (self.directory / "hpccmemf.txt").write_text("Total=16\n")
        self.record(OPEN_MPI, "hpcc", OPENBLAS_NUM_THREADS="1")
        results = (self.directory / "hpccoutf.txt").read_text()
        self.assertIn("\nSuccess=1\n", results)
        self.assertNotIn("FAILED", results)
        self.assertGreater(row(self.report()["regions"], "MPI_Alltoall")["mpi_bytes"], 1e6)


class Mistakes(Jobs):
    def refused(self, *job, **variables):
        result = self.call("probe", "run", "--mpi", "--", *job, status=2, **variables)
        self.assertEqual((result.stderr.count("\n"), list(self.directory.iterdir())), (1, []), result.stderr)
        return result.stderr

    def test_a_missing_or_wrong_compiler_is_one_line_before_the_job(self):
        job = [shutil.which("touch"), "started"]
        self.assertIn("cannot run `mpicc`", self.refused(*job, PATH=str(Path(shutil.which("probe")).parent)))
        self.assertIn("mpi.h", self.refused(*job, MPICC="cc"))
        job = [*MPICH_4.launcher(), "-n", "4", program(MPICH_4, "calls.c"), "ring"]
        self.assertRegex(self.refused(*job, MPICC="mpicc.openmpi"), r"uses .*libmpich.*wrappers are for .*libmpi\.so")

    def test_another_mpi_behind_a_script_runs_without_the_wrappers(self):
        job = [*MPICH_4.launcher(), "-n", "4", "sh", "-c", f"exec {program(MPICH_4, 'calls.c')} blocking"]
        told = self.call("probe", "run", "--mpi", "--", *job, MPICC="mpicc.openmpi").stderr
        self.assertEqual(told.count("the wrappers are not for"), 1, told)
        self.assertEqual(len(self.sends_by_the_program()), 4)

    def test_a_static_mpi_is_said_to_be_so(self):
        source = "int PMPI_Init(void) { return 0; } int main(void) { return PMPI_Init(); }"
        (self.directory / "static.c").write_text(source)
        self.call("cc", "static.c", "-o", "static")
        self.assertIn("has its MPI linked statically", self.record(OPEN_MPI, "./static").stderr)

    def test_an_unmarked_program_without_probe_c_runs_and_says_what_to_install(self):
        told = self.record(OPEN_MPI, program(OPEN_MPI, "calls.c"), "blocking", PKG_CONFIG_PATH="").stderr
        self.assertEqual(told.count("install probe-c"), 1, told)
        self.assertEqual(len(self.sends_by_the_program()), 4)

    def test_a_rank_that_records_nothing_hangs_no_other(self):
        for change in ["unset LD_PRELOAD", "export PROBE_LEVEL=off"]:
            script = f'[ "$OMPI_COMM_WORLD_RANK" != 2 ] || {change}; exec "$@"'
            job = ["sh", "-c", script, "sh", program(OPEN_MPI, "calls.c"), *PARTS]
            self.assertIn("rank 2 is missing", self.record(OPEN_MPI, *job, flags="--trace").stderr)
            self.assertEqual(peers(self.report()), [pair for pair in self.sends_by_the_program() if pair[0] != 2])

    def test_calls_that_a_filter_leaves_out_do_not_pass_for_work_in_silence(self):
        job = [program(OPEN_MPI, "calls.c"), "ring"]
        self.assertIn(
            "a filter left out MPI_Waitall", self.record(OPEN_MPI, *job, flags="--filter -MPI_Waitall").stderr
        )
        self.record(OPEN_MPI, *job, flags="--filter (*")
        self.assertNotIn("mpi", self.report())


if __name__ == "__main__":
    unittest.main()
