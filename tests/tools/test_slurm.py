"""Real steps, shells and requeues of Slurm: which processes form one run, and which stay apart."""

import json
import os
import pty
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[2] / "docs/clusters.md"
PROTOCOLS = ["none", "pmi2", "pmix"]
PATIENCE = 300
ALL_RANKS = [0, 1, 2, 3]


class Jobs(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.environment = os.environ | {"PROBE_OUT": "probe-runs", "PROBE_REPORT": "off", "SHELL": "/bin/sh"}

    def call(self, *command, terminal=None):
        result = subprocess.run(
            command,
            cwd=self.directory,
            env=self.environment,
            stdin=terminal or subprocess.DEVNULL,
            stdout=terminal or subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result

    def on_terminal(self, command, *typed):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        os.write(keyboard, "".join(f"{line}\n" for line in typed).encode())
        self.call("setsid", "--ctty", "--wait", *command.split(), terminal=terminal)

    def batch(self, script, *options):
        self.call("sbatch", "--wait", "--output=log", "--open-mode=append", *options, "--wrap", script)
        return (self.directory / "log").read_text()

    def report(self, *arguments):
        return json.loads(self.call("probe", "report", "--json", *arguments).stdout)

    def take_runs(self):
        """The argument and the rank of each process, by run. The files are removed."""
        files = list(self.directory.glob("probe-runs/*.probe"))
        names = {self.report(file)["processes"][0]["run"] for file in files}
        runs = [self.report("--run", name)["processes"] for name in names]
        for file in files:
            file.unlink()
        return sorted([(process["command"][1], process["rank"]) for process in run] for run in runs)

    def test_four_ranks_give_one_report(self):
        for protocol in PROTOCOLS:
            with self.subTest(protocol):
                self.call("srun", f"--mpi={protocol}", "-n4", "rank", "solve")
                report = self.report()
                self.assertEqual(report["ranks"], {"size": 4, "present": "0-3", "missing": "", "repeated": ""})
                self.assertEqual([row["calls"] for row in report["regions"] if row["name"] == "solve"], [4])
                self.assertEqual(self.take_runs(), [step("solve")])

    def test_probe_run_prints_one_table_for_them(self):
        del self.environment["PROBE_REPORT"]
        told = self.call("probe", "run", "--", "srun", "-n4", "rank", "solve").stderr
        self.assertEqual((told.count("CPU %"), told.count("rank: 4 ranks")), (1, 1), told)

    def test_mpi_calls_are_recorded_by_probe_run_and_by_the_manuals_batch_script(self):
        recipe = re.search(r"(?s)```sh\n#!/bin/bash\n#SBATCH[^\n]*\n(.*?)```", MANUAL.read_text())[1]
        step = f"srun --mpi=pmix -n4 {os.environ['MPI_PROGRAM']} ring"
        self.call("probe", "run", "--mpi", "--", *step.split())
        self.environment["SCRATCH"] = str(self.directory)
        self.batch(recipe.replace("srun ./app", step), "-n4")
        for run in self.directory.glob("probe-*"):
            peers = [(pair["from"], pair["to"], pair["messages"]) for pair in self.report(run)["mpi"]["peers"]]
            self.assertEqual(peers, [(rank, (rank + 1) % 4, 200) for rank in ALL_RANKS])
        self.assertIn("Parallel efficiency", (self.directory / "profile.txt").read_text())

    def test_a_batch_scripts_programs_and_steps_stay_apart(self):
        self.batch("rank a; rank b; srun rank c; srun rank d", "-n4")
        self.assertEqual(self.take_runs(), [alone("a"), alone("b"), step("c"), step("d")])

    def test_what_is_typed_in_a_shell_stays_apart_and_a_step_from_there_is_whole(self):
        shells = [f"srun --mpi={protocol} -n4 --pty bash --norc" for protocol in PROTOCOLS]
        for shell in [*shells, "salloc -n4"]:
            with self.subTest(shell):
                self.on_terminal(shell, "rank a; rank b; srun --overlap --mpi=none -n4 rank c; exit")
                self.assertEqual(self.take_runs(), [alone("a"), alone("b"), step("c")])
        self.on_terminal("srun --pty bash --norc", "rank a; rank b; exit")
        self.assertEqual(self.take_runs(), [alone("a"), alone("b")])

    def test_a_program_that_is_given_the_terminal_is_still_rank_zero(self):
        self.on_terminal("srun -n4 --pty rank a")
        self.assertEqual(self.take_runs(), [step("a")])

    def test_a_requeue_is_not_added_to_the_first_attempt(self):
        steps = [f"srun --mpi={protocol} rank {protocol}${{SLURM_RESTART_COUNT:-0}}" for protocol in PROTOCOLS]
        requeue = f'[ -n "$SLURM_RESTART_COUNT" ] || {{ scontrol requeue "$SLURM_JOB_ID"; sleep {PATIENCE}; }}'
        self.batch("; ".join([*steps, requeue]), "-n4", "--requeue")
        self.assertEqual(self.take_runs(), [step(f"{it}{attempt}") for it in PROTOCOLS for attempt in range(2)])

    def test_a_warning_to_the_batch_script_goes_through_probe_run(self):
        program = 'trap "rank saved; exit" USR1; scancel --batch --signal=USR1 $SLURM_JOB_ID; while sleep 1; do :; done'
        log = self.batch(f"PROBE_REPORT=table exec probe run -- sh -c '{program}'")
        self.assertRegex(log, r"(?s)CPU %.* saved\n")


def alone(argument):
    return [(argument, None)]


def step(argument):
    return [(argument, rank) for rank in ALL_RANKS]


if __name__ == "__main__":
    unittest.main()
