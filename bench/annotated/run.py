"""What `probe cargo` costs with every function of a crate marked, before a fit and after, and how true the totals are.

Usage: python3 bench/annotated/run.py PROBE [CRATE..], where PROBE is the path of the command.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
PROBE = Path(sys.argv[1]).resolve()
CRATES = sys.argv[2:] or ["regex-syntax", "pulldown-cmark", "serde_json"]
FIT = HERE / "target/probe/fit.txt"
RUNS = 11
RECORDING = {"PROBE_MODE": "stats"}
THROTTLED = {"PROBE_THROTTLE": "5%"}
SLOWDOWNS = ["marked, off", "recording", "throttled", "fitted, off", "recording"]
HEADINGS = [*SLOWDOWNS, "five largest totals", "rebuild, s", "marked and recording, as stated"]

Subject = tuple[Path, dict[str, str]]


def call(*command: str | Path, **variables: str) -> float:
    """Returns the seconds that it took."""
    start = time.monotonic()
    subprocess.run(command, cwd=HERE, env=os.environ | variables, check=True, capture_output=True)
    return time.monotonic() - start


class Bench:
    def __init__(self, crate: str, scratch: Path) -> None:
        self.crate, self.scratch = crate, scratch
        self.arguments = ["--release", "--locked", f"--bin={crate}"]
        self.marking = [f"--mark={crate}", f"--out={scratch / 'runs'}"]

    def keep(self, folder: str, name: str) -> Path:
        return Path(shutil.copy(HERE / folder / "release" / self.crate, self.scratch / name))

    def marked(self, name: str, **variables: str) -> Path:
        call(PROBE, "cargo", *self.marking, "build", *self.arguments, **variables)
        return self.keep("target/probe", name)

    def run(self, subject: Subject, *question: str) -> tuple[int, Any]:
        """The program's own time, and any answer of the command about the run."""
        program, variables = subject
        with tempfile.TemporaryDirectory() as runs:
            recording = variables and variables | {"PROBE_OUT": runs, "PROBE_REPORT": "off"}
            nanos = int(subprocess.check_output([program], env=recording))
            return nanos, question and json.loads(subprocess.check_output([PROBE, *question, "--json", runs]))

    def slowdowns(self, unmarked: Path, subjects: list[Subject]) -> list[float]:
        rounds = [[self.run(subject)[0] for subject in [(unmarked, {}), *subjects]] for _ in range(RUNS)]
        return [median(times[column] / times[0] for times in rounds) for column in range(1, len(subjects) + 1)]

    def stated_slowdown(self, marked: Path) -> float:
        reports = (self.run((marked, RECORDING), "report")[1] for _ in range(RUNS))
        return 1 + median(float(report["overhead_percent"]) for report in reports) / 100

    def largest_totals(self, marked: Path, fitted: Path) -> list[float]:
        """Each as a multiple of what it is in a build that marks only that function."""
        every = self.run((marked, THROTTLED), "list")[1]["probes"]
        rows = self.run((fitted, RECORDING), "report")[1]["regions"]
        rows = [row for row in rows if not row["path"].endswith("::main")]
        ratios = []
        for row in sorted(rows, key=lambda row: -row["total_ns"])[:5]:
            others = {f"{one['path']} in {one['file']}\n" for one in every if one["path"] != row["path"]}
            (self.scratch / "others.txt").write_text("".join(others), encoding="utf-8")
            alone = self.marked("alone", PROBE_BUILD_SKIP=str(self.scratch / "others.txt"))
            ratios.append(median(self.total(fitted, row) / self.total(alone, row) for _ in range(RUNS)))
        return ratios

    def total(self, program: Path, wanted: dict[str, Any]) -> int:
        rows = self.run((program, RECORDING), "report")[1]["regions"]
        return sum(row["total_ns"] for row in rows if row["name"] == wanted["name"])

    def cells(self) -> list[str]:
        plain = ["cargo", "build", *self.arguments]
        call(*plain)
        FIT.unlink(missing_ok=True)
        unmarked, marked = self.keep("target", "unmarked"), self.marked("marked")
        call(PROBE, "cargo", "--fit", *self.marking, "run", *self.arguments)
        fitted = self.keep("target/probe", "fitted")
        extra = median(call(PROBE, "cargo", *self.marking, *plain[1:]) - call(*plain) for _ in range(RUNS))
        subjects = [(marked, {}), (marked, RECORDING), (marked, THROTTLED), (fitted, {}), (fitted, RECORDING)]
        slowdowns = [f"{ratio:.2f}" for ratio in self.slowdowns(unmarked, subjects)]
        totals = self.largest_totals(marked, fitted)
        stated = f"{self.stated_slowdown(marked):.2f}"
        return [f"`{self.crate}`", *slowdowns, f"{min(totals):.2f} to {max(totals):.2f}", f"{extra:+.2f}", stated]


def main() -> None:
    print("| crate | " + " | ".join(HEADINGS) + " |\n|---" + "|--:" * len(HEADINGS) + "|")
    for crate in CRATES:
        with tempfile.TemporaryDirectory() as scratch:
            print("| " + " | ".join(Bench(crate, Path(scratch)).cells()) + " |", flush=True)


if __name__ == "__main__":
    main()
