"""Real jobs of four ranks: their reports, their clocks, and their ways of going wrong."""

import csv
import json
import os
import re
import struct
import subprocess
import tempfile
import time
import unittest
from contextlib import chdir
from pathlib import Path

import duckdb

MANUAL = Path(__file__).resolve().parents[2] / "docs/clusters.md"
BUILDS = Path(os.environ["MPI_BUILDS"])
MPICH = Path(os.environ["MPICH_HOME"])
LAUNCHERS = {
    "openmpi": "mpirun.openmpi --oversubscribe --allow-run-as-root --mca btl self,vader --mca oob_tcp_if_include lo",
    "mpich": "mpiexec -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -iface lo",
}
ENVIRONMENTS = {
    "openmpi": {"OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": "1"},
    "mpich": {
        "PATH": f"{MPICH}/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{MPICH}/lib",
        "UCX_TLS": "self,sm",
        "FI_PROVIDER": "sockets",
        "FI_SOCKETS_IFACE": "lo",
    },
}
WHOLE_JOB = "start init work finish stop"
PATIENCE = 120
FIRST_POINT, SECOND_POINT = 40, 42


def row(rows, name):
    (found,) = [it for it in rows if it["name"] == name or it["path"] == name]
    return found


def table_rows(text):
    """The cells of each line, by its last."""
    lines = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    return {cells[-1]: cells[:-1] for cells in lines}


class Jobs(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def command(self, steps, library="openmpi", program="mpi_job", on_rank=None):
        """`on_rank` is a rank and a variable that only it has."""
        launcher, job = LAUNCHERS[library].split(), [str(BUILDS / library / "debug" / program), *steps.split()]
        if on_rank:
            script = f'[ "$OMPI_COMM_WORLD_RANK" != {on_rank[0]} ] || export {on_rank[1]}; exec "$@"'
            job = ["sh", "-c", script, "sh", *job]
        return [*launcher, "-n", "4", *job]

    def launch(self, steps, library="openmpi", before=(), succeeds=True, variables=None, **more):
        command = [*before, *self.command(steps, library, **more)]
        environment = os.environ | ENVIRONMENTS[library] | (variables or {})
        result = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        self.assertEqual(result.returncode == 0, succeeds, result.stderr)
        return result

    def probe(self, *arguments):
        return subprocess.check_output(["probe", *arguments], cwd=self.directory, text=True)

    def report(self):
        return json.loads(self.probe("report", "--json"))

    def check_imbalance(self, result):
        slept = [int(nanos) for nanos in re.findall(r"slept (\d+)", result.stdout)]
        report = self.report()
        self.assertEqual([process["rank"] for process in report["processes"]], [0, 1, 2, 3])
        uneven = row(report["regions"], "uneven")
        self.assertEqual(uneven["slowest_rank"], 3)
        # The ranks aim at 0.6, but a busy machine wakes them late, so their own clocks say what was put in.
        self.assertAlmostEqual(uneven["imbalance"], 1 - min(slept) / max(slept), delta=0.05)
        self.assertGreater(uneven["imbalance"], 0.4)
        self.assertEqual(row(report["regions"], "only on 1")["imbalance"], 1)
        self.assertEqual(result.stderr.count("4 ranks"), 1, result.stderr)

    def test_the_reduction_prints_what_the_files_say(self):
        for library in LAUNCHERS:
            with self.subTest(library):
                result = self.launch(f"early {WHOLE_JOB}", library, variables={"PROBE_OUT": "probe-runs"})
                self.check_imbalance(result)
                self.assertEqual(result.stderr, self.probe("report").partition("\nAdvice: ")[0])

    def test_probe_run_joins_ranks_that_never_call_us(self):
        for library in LAUNCHERS:
            with self.subTest(library):
                self.check_imbalance(self.launch("start work stop", library, before=["probe", "run", "--"]))

    def test_the_reduction_needs_no_file(self):
        rows = table_rows(self.launch(WHOLE_JOB, variables={"PROBE_LEVEL": "all"}).stderr)
        self.assertEqual(list(self.directory.iterdir()), [])
        self.assertEqual(rows["ITEMS"][-5:], ["10", "25", "40", "3", "75.0%"])
        self.assertEqual(rows["Sent"], ["10", "1", "2", "4", "3", "75.0%"])
        self.assertEqual(rows["Stage::Working"][-2], "3")

    def test_two_jobs_in_one_directory_stay_apart_and_mpich_says_how_to_join(self):
        variables = {"PROBE_OUT": "probe-runs"}
        for _ in range(2):
            own = self.launch("early", variables=variables).stderr
        self.assertIn("covers rank 0 only; ranks 1-3 are missing", own)
        self.assertEqual(row(self.report()["regions"], "early")["calls"], 4)
        self.launch("early", "mpich", variables=variables)
        self.assertIn("the launcher named no job", self.probe("report"))

    def test_a_name_that_two_launches_share_is_told(self):
        for library in LAUNCHERS:
            for repeated in ["", "0-3"]:
                self.launch("early", library, variables={"PROBE_OUT": "probe-runs", "PROBE_RUN": library})
                self.assertEqual(self.report()["ranks"]["repeated"], repeated)

    def test_heat_has_the_imbalance_that_was_asked_for(self):
        for library in LAUNCHERS:
            with self.subTest(library):
                options = "--mpi --size 256 --steps 50 --imbalance 40"
                self.launch(options, library, before=["probe", "run", "--"], program="heat")
                counters = self.report()["counters"]
                points = row(counters, "POINTS_UPDATED")
                self.assertEqual((points["value"], points["slowest_rank"]), (256 * 256 * 50, 3))
                self.assertAlmostEqual(points["imbalance"], 0.4, delta=0.02)
                self.assertEqual(row(counters, "MESSAGES_SENT")["value"], 6 * 50)

    def test_the_manuals_queries_answer_their_questions(self):
        self.launch("--mpi --size 256 --steps 50", before=["probe", "run", "--trace", "--"], program="heat")
        self.probe("export", "--format", "parquet", "-o", "trace")
        queries = re.search(r"(?s)```sql(.*?);\n```", MANUAL.read_text())[1].split(";")
        with chdir(self.directory):
            waits, messages, seconds = (duckdb.execute(query).fetchall() for query in queries)
        self.assertEqual(sorted(rank for rank, _ in waits), [0, 1, 2, 3])
        halo = row(self.report()["regions"], "halo exchange")
        self.assertAlmostEqual(sum(ms for _, ms in waits) * 1e6 / halo["total_ns"], 1, delta=0.01)
        neighbours = [(rank, peer) for rank in range(4) for peer in range(4) if abs(rank - peer) == 1]
        self.assertEqual(messages, [(rank, peer, 50) for rank, peer in neighbours])
        self.assertTrue(seconds and all(0 <= imbalance < 1 and rank in range(4) for _, imbalance, rank in seconds))

    def early_messages(self):
        self.probe("export", "--format", "csv", "-o", "all.csv")
        times = {"Sent": {}, "Received": {}}
        with (self.directory / "all.csv").open() as file:
            for event in csv.DictReader(file):
                if event["name"] in times:
                    times[event["name"]][re.search(r"message=(\d+)", event["details"])[1]] = int(event["begin_ns"])
        (self.directory / "all.csv").unlink()
        self.assertEqual([len(it) for it in times.values()], [400, 400])
        return sum(times["Received"][message] < sent for message, sent in times["Sent"].items())

    def forget(self, point):
        """Zeroes a point of the alignment, and the seal that would notice."""
        for path in self.directory.glob("probe-runs/*.probe"):
            with path.open("r+b") as file:
                for word in [point, 4]:
                    file.seek(8 * word)
                    file.write(bytes(8))

    def test_no_message_arrives_before_it_was_sent(self):
        variables = {"PROBE_MODE": "trace", "PROBE_CLOCK": "monotonic"}
        self.launch("start skew init ring finish stop", variables=variables)
        self.assertEqual(self.early_messages(), 0)
        self.forget(SECOND_POINT)
        self.assertGreater(self.early_messages(), 0, "the drift alone must show")
        self.forget(FIRST_POINT)
        self.assertGreaterEqual(self.early_messages(), 100, "the offsets must show")

    def test_the_cpus_counter_is_aligned_too(self):
        self.launch("start init ring finish stop", variables={"PROBE_MODE": "trace"})
        self.assertEqual(self.early_messages(), 0)

    def test_a_rank_that_records_nothing_hangs_nobody(self):
        for rank, variable in [(0, "PROBE_LEVEL=off"), (2, "PROBE_LEVEL=off"), (3, "PROBE_LEVEL=")]:
            steps = "early start init finish stop"
            told = self.launch(steps, variables={"PROBE_LEVEL": "1"}, on_rank=(rank, variable)).stderr
            self.assertIn("3 of 4 ranks", told)
            self.assertIn(f"rank {rank} is missing", told)
        self.assertEqual(self.launch(steps).stderr, "")

    def test_calls_at_the_wrong_time_warn_and_lose_nothing(self):
        cases = {
            "init start init init early finish finish stop": (["before MPI was", "twice", "twice"], "4 ranks"),
            "start early finish init stop": (["after `probe::mpi::finish()`"], "4 ranks"),
            "start init early stop finish": (["after MPI was finalised"], "rank 0 of 4"),
        }
        for steps, (warnings, heading) in cases.items():
            told = self.launch(steps, variables={"PROBE_LEVEL": "1"}).stderr
            self.assertEqual(told.count("was called"), 4 * len(warnings), told)
            self.assertTrue(all(warning in told for warning in warnings), told)
            self.assertEqual((told.count("elapsed"), told.count(heading)), (1, 1), told)

    def test_recording_may_start_after_init(self):
        told = self.launch("start init level early finish stop").stderr
        self.assertIn("4 ranks", told)

    def test_a_killed_job_keeps_its_name_and_its_first_point(self):
        variables = {"PROBE_OUT": "probe-runs", "PROBE_CHECKPOINT": "1000s"}
        self.launch("early start init barrier die", "mpich", succeeds=False, variables=variables)
        self.assertEqual(self.report()["ranks"]["present"], "0-3")
        self.assertIn("ranks 0-3 were killed", self.probe("report"))
        for path in self.directory.glob("probe-runs/*.probe"):
            words = struct.unpack_from("<4Q", path.read_bytes(), 8 * FIRST_POINT)
            self.assertEqual([word > 0 for word in words], [True, True, False, False])

    def test_stacks_shows_the_rank_that_differs_in_a_deadlock(self):
        environment = os.environ | ENVIRONMENTS["openmpi"] | {"PROBE_OUT": "probe-runs"}
        job = subprocess.Popen(self.command("start init deadlock"), cwd=self.directory, env=environment)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        deadline, stacks = time.monotonic() + PATIENCE, ""
        while not re.search(r"(?is)rank 2\b.*wait_for_message.*ranks 0-1,3.*wait_for_all", stacks):
            self.assertLess(time.monotonic(), deadline, stacks)
            time.sleep(0.2)
            look = subprocess.run(["probe", "stacks"], cwd=self.directory, capture_output=True, text=True, check=False)
            stacks = look.stdout


if __name__ == "__main__":
    unittest.main()
