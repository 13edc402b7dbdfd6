"""The report names what was planted: a slow rank, a hang or a crash."""

import json
import os
import re
import subprocess
import time
import unittest

from jobs import MPICH_5, OPEN_MPI, PATIENCE, Jobs, chains, program, row


class Waits(Jobs):
    def advice(self, *arguments):
        """Also checks the efficiencies against the ranks' own clocks."""
        result = self.record(OPEN_MPI, program(OPEN_MPI, "waits.c"), *arguments)
        useful, elapsed = zip(
            *(map(float, it) for it in re.findall(r"useful (\S+) of (\S+)", result.stdout)), strict=True
        )
        self.found = self.report("--tree", "--sort", "lost")
        mean, most, longest = sum(useful) / 4, max(useful), max(elapsed)
        self.assertAlmostEqual(self.found["mpi"]["parallel_efficiency"], mean / longest, delta=0.05)
        self.assertAlmostEqual(self.found["mpi"]["communication_efficiency"], most / longest, delta=0.05)
        if mean > 0.1:
            self.assertAlmostEqual(self.found["mpi"]["load_balance"], mean / most, delta=0.05)
        self.waited = longest - mean
        self.assertIn("Parallel efficiency", result.stderr.splitlines()[2])
        for advice in self.found["advice"]:
            self.call("sh", "-c", advice["command"])
        return " ".join(advice["finding"] for advice in self.found["advice"])

    def check_loss(self, least=0.8):
        top = self.found["regions"][0]
        self.assertEqual(top["name"], "compute")
        self.assertTrue(least <= top["lost_ns"] / 4e9 / self.waited <= 1.02, (top["lost_ns"], self.waited))

    def test_the_root_of_a_reduction_only_waits(self):
        self.assertRegex(self.advice("root"), r"ranks 1-3 make the others wait: .* in `compute`")
        self.check_loss()
        self.assertGreater(chains(self.found)["combine > MPI_Reduce"]["total_ns"], 1e9)
        self.assertLess(row(self.found["regions"], "combine")["mpi"]["parallel_efficiency"], 0.05)

    def test_spinning_is_waiting_in_tables_and_cpu_time_in_json(self):
        self.advice("rotate")
        call, caller = (row(self.found["regions"], name) for name in ["MPI_Allreduce", "combine"])
        self.assertTrue(caller["cpu_ns"] >= call["self_cpu_ns"] > 2e8, (caller, call))
        table = self.call("probe", "report").stdout
        self.assertRegex(table, r"CPU % .* region\n.* compute\n")
        self.assertRegex(table, r"0\.0% +0 ns .* MPI_Allreduce\n")
        self.assertNotIn("outside any region", table)
        self.assertRegex(
            self.call("probe", "report", "--tree", "--sort", "lost").stdout, r"lost .* region\n.* compute\n"
        )

    def test_a_slow_rank_that_changes(self):
        for arguments in [["rotate"], ["rotate", "steps"], ["halo", "steps"], ["many"]]:
            with self.subTest(arguments):
                self.assertRegex(self.advice(*arguments), r"`compute` makes ranks wait.*\(ranks 0-3 in turn\)")
                self.check_loss(0.5 if arguments == ["many"] else 0.8)

    def test_without_collectives_or_steps_it_says_what_it_cannot_tell(self):
        self.assertRegex(
            self.advice("halo"), "`MPI_Sendrecv_replace` under `combine`.*slow in turn would look the same"
        )

    def test_one_stall(self):
        self.assertIn("rank 3 stalled once in `compute`, in step 13,", self.advice("spike", "steps"))
        self.assertRegex(self.advice("spike"), r"rank 3 stalled once in `compute`, \d.* into the run")
        self.check_loss()

    def test_steps_that_are_slow_on_all_ranks_and_large_messages_are_no_imbalance(self):
        self.assertNotIn("compute", self.advice("together"))
        advice = self.advice("transfer")
        self.assertRegex(
            advice, r"no imbalance explains. The most is in `MPI_Allreduce` under `combine`: 80 calls.* 16.8 MB"
        )
        self.assertNotIn("`compute`", advice)

    def test_a_stretch_has_its_own_efficiencies(self):
        self.advice("root")
        part = self.report("--from", "1s", "--to", "1.5s")["mpi"]
        self.assertLess(part["elapsed_ns"], 7e8)
        self.assertAlmostEqual(part["load_balance"], 0.78, delta=0.08)

    def test_scaling_under_a_real_launcher_blames_no_call(self):
        for ranks in ["1", "4"]:
            command = [*OPEN_MPI.launcher(), "-n", ranks, program(OPEN_MPI, "waits.c"), "root"]
            self.call("probe", "run", "--mpi", "--out", ranks, "--", *command)
        told = self.call("probe", "diff", "1", "4").stdout
        self.assertRegex(told, r"(?s)From 1 rank to 4 ranks.*`compute`")


class Faults(Jobs):
    def hang(self, mode, wanted):
        """Waits until the running job's stacks match, and returns their JSON after a kill."""
        command = ["probe", "run", "--mpi", "--", *OPEN_MPI.launcher(), "-n", "4", program(OPEN_MPI, "faults.c"), mode]
        job = subprocess.Popen(command, cwd=self.directory, env=os.environ, stderr=subprocess.PIPE, text=True)
        try:
            deadline, stacks = time.monotonic() + PATIENCE, ""
            while not re.search(wanted, stacks, re.DOTALL):
                self.assertLess(time.monotonic(), deadline, stacks)
                time.sleep(0.3)
                stacks = self.call("probe", "stacks", status=None).stdout
        finally:
            job.terminate()
            self.told = job.communicate(timeout=PATIENCE)[1]
        return json.loads(self.call("probe", "stacks", "--json").stdout)

    def test_a_cycle_is_named_with_peers_and_tags(self):
        cycle = "rank 1 waits in `MPI_Recv` for rank 2, rank 2 waits in `MPI_Recv` for rank 3, rank 3 .* for rank 1"
        stacks = self.hang("cycle", rf"Deadlock, in a cycle: {cycle}\..*rank 3: from rank 1 \(tag 43\)")
        self.assertEqual((stacks["hang"]["cycle"], stacks["hang"]["absent"]), ([1, 2, 3], ""))
        awaits = {thread["rank"]: thread["awaits"] for group in stacks["stacks"] for thread in group["threads"]}
        self.assertEqual(awaits[2], [{"kind": "receive", "peer": 3, "tag": 42}])
        self.assertIn("Advice: deadlock, in a cycle", self.told)

    def test_requests_with_tags_that_never_match(self):
        self.hang("tags", r"Probably a deadlock.*rank 2: from rank 3 \(tag 1\), to rank 3 \(tag 2\)")

    def test_the_rank_that_never_came(self):
        stacks = self.hang("absent", r"Rank 2 has not come \(in `read input`\), while ranks 0-1,3 wait")
        self.assertEqual((stacks["hang"]["cycle"], stacks["hang"]["absent"]), ([], "2"))

    def test_only_members_are_missed_in_a_communicator(self):
        self.assertEqual(
            self.hang("pair", r"Rank 2 has not come \(in `read input`\), while rank 3")["hang"]["absent"], "2"
        )

    def test_ranks_that_disagree_on_a_collective(self):
        self.hang(
            "mismatch", "disagree on a collective: ranks 0-1,3 in `MPI_Barrier`; rank 2 in `MPI_Bcast` with root 0"
        )

    def test_a_crash_names_its_rank_and_leaves_the_status_alone(self):
        causes = {
            "segv": "got SIGSEGV",
            "assert": "got SIGABRT",
            "abort": "called `MPI_Abort`",
            "exit": "exited without",
        }
        for library in [OPEN_MPI, MPICH_5]:
            for mode, cause in causes.items():
                with self.subTest(library=library.name, mode=mode):
                    job = [program(library, "faults.c"), mode]
                    told = self.record(library, *job, status=None)
                    self.assertIn(f"rank 2 ended first: it {cause}", told.stderr)
                    self.assertEqual("Outside any region: rank 2" in told.stderr, mode in ["segv", "assert"])
                    self.assertNotRegex(told.stderr, "has not come|others wait")
                    self.assertEqual(self.report()["ranks"]["ended_first"], "2")
                    self.assertIn(cause, self.call("probe", "stacks").stdout)
                    if library == OPEN_MPI:
                        self.call(*library.launcher(), "-n", "4", *job, status=told.returncode)

    def test_a_rank_that_is_killed_is_told_by_the_heartbeats_or_by_where_it_was(self):
        for library in [OPEN_MPI, MPICH_5]:
            told = self.record(library, program(library, "faults.c"), "kill", status=None).stderr
            self.assertRegex(told, "rank 2 ended first|Only rank 2 was outside MPI")


if __name__ == "__main__":
    unittest.main()
