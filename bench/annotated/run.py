"""What it costs to mark every function of regex-syntax, and how far a budget's totals are from the truth.

Usage: python3 bench/annotated/run.py PROBE, where PROBE is the path of the command.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "tests/tools"))

from marked_crate import download, mark  # noqa: E402

RUNS = 5
BUDGET = {"PROBE_BUDGET": "2%"}
STATISTICS = {"PROBE_MODE": "stats"}
MODES = {"off": {}, "statistics": STATISTICS, "trace": {"PROBE_MODE": "trace"}, "2% budget": BUDGET}

Report = dict[str, Any]


def build(crate: Path, name: str) -> Path:
    command = ["cargo", "build", "--quiet", "--release", "--bin=parse", "--target-dir=target"]
    subprocess.run(command, cwd=crate, check=True)
    return Path(shutil.copy(crate / "target/release/parse", crate.parent / name))


def run(program: Path, variables: dict[str, str]) -> tuple[int, Report]:
    """The program's own time, and its report."""
    with tempfile.TemporaryDirectory() as runs:
        recording = variables and variables | {"PROBE_OUT": runs, "PROBE_REPORT": "off"}
        nanos = int(subprocess.check_output([program], env=recording))
        if not os.listdir(runs):
            return nanos, {}
        return nanos, json.loads(subprocess.check_output([sys.argv[1], "report", "--json", runs]))


def total(program: Path, variables: dict[str, str], name: str) -> int:
    return next(int(row["total_ns"]) for row in run(program, variables)[1]["regions"] if row["name"] == name)


def print_slowdowns(unmarked: Path, marked: Path) -> None:
    suggested = {"PROBE_FILTER": run(marked, BUDGET)[1]["budget_filter"]}
    modes = MODES | {"and its report's filter": BUDGET | suggested}
    rounds = [[run(unmarked, {})[0], *(run(marked, mode)[0] for mode in modes.values())] for _ in range(RUNS)]
    calls = sum(row["calls"] for row in run(marked, STATISTICS)[1]["regions"])
    bare = median(times[0] for times in rounds)
    print(f"Unmarked: {bare / 1e6:.0f} ms. Marked: {calls:,} calls, one for every {bare / calls:.1f} ns of that.\n")
    print("| " + " | ".join(modes) + " |\n" + "|--:" * len(modes) + "|")
    ratios = (median(times[column] / times[0] for times in rounds) for column in range(1, len(modes) + 1))
    print("| " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |\n")


def print_totals(crate: Path, originals: dict[Path, str], marked: Path) -> None:
    print("| function | marked alone, ms | all marked, 2% budget | all marked, filtered to it |\n|---|--:|--:|--:|")
    for row in sorted(run(marked, BUDGET)[1]["regions"], key=lambda row: -row["total_ns"])[:10]:
        for path, text in originals.items():
            lines = text.split("\n")
            if path == crate / row["file"]:
                lines[row["line"] - 1] = "#[probe::region] " + lines[row["line"] - 1]
            path.write_text("\n".join(lines), encoding="utf-8")
        subjects = [(build(crate, "alone"), STATISTICS), (marked, BUDGET), (marked, {"PROBE_FILTER": row["path"]})]
        rounds = [[total(*subject, row["name"]) for subject in subjects] for _ in range(RUNS)]
        alone = median(times[0] for times in rounds)
        budgeted, filtered = (median(times[column] / times[0] for times in rounds) for column in (1, 2))
        label = row["path"].removeprefix("regex_syntax::")
        print(f"| `{label}` | {alone / 1e6:.1f} | {budgeted:.2f} | {filtered:.2f} |", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        crate = download("regex-syntax", "0.8.12", Path(scratch))
        originals = {path: path.read_text(encoding="utf-8") for path in crate.glob("src/**/*.rs")}
        with (crate / "Cargo.toml").open("a") as manifest:
            manifest.write(f'\n[[bin]]\nname = "parse"\npath = {json.dumps(str(HERE / "parse.rs"))}\n')
        unmarked = build(crate, "unmarked")
        mark(crate)
        marked = build(crate, "marked")
        print_slowdowns(unmarked, marked)
        print_totals(crate, originals, marked)


if __name__ == "__main__":
    main()
