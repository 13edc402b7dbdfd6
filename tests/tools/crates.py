"""Published crates pass the same tests under `probe cargo test` as under `cargo test`.

Usage: crates.py [NAME..], with `probe` on the PATH. Without names it tries all, which takes a quarter of an hour.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from marked_crate import fetch

# Crates that are named together form a workspace.
CRATES = {
    "edition 2015": ["fnv@1.0.7", "version_check@0.9.5", "scopeguard@1.2.0", "strsim@0.11.1", "autocfg@1.5.2"],
    "edition 2024": ["rand_core@0.10.1", "block-buffer@0.12.3"],
    "no_std, or forbid(unsafe_code)": ["adler2@2.0.1", "heck@0.5.0", "regex-syntax@0.8.12", "shlex@2.0.1"],
    "unsafe": ["arrayvec@0.7.9", "semver@1.0.28", "slab@0.4.12", "once_cell@1.21.4"],
    "macros": ["cfg-if@1.0.5", "either@1.19.0", "bitflags@2.13.3", "log@0.4.35"],
    "async": ["async-channel@2.5.0", "event-listener@5.4.2"],
    "build scripts": ["crc32fast@1.5.6", "httparse@1.10.1", "num-traits@0.2.19", "anyhow@1.0.105"],
    "the system": ["glob@0.3.4", "termcolor@1.4.1", "fastrand@2.5.0", "walkdir@2.5.0 same-file@1.0.6"],
}
# Only benchmarks use this, and it takes longer to build than all else.
CRITERION = re.compile(r"^\[.*dev-dependencies\.criterion\]\n(.+\n)*", re.MULTILINE)
RESULT = re.compile(r"^test (.+) \.\.\. (ok|FAILED|ignored)", re.MULTILINE)


def lay_out(crates: list[str], root: Path) -> None:
    names = [crate.split("@")[0] for crate in crates]
    for name, crate in zip(names, crates, strict=True):
        fetch(crate, root / name)
        (root / name / "Cargo.lock").unlink(missing_ok=True)
        manifest = root / name / "Cargo.toml"
        manifest.write_text(CRITERION.sub("", manifest.read_text(encoding="utf-8")), encoding="utf-8")
    patches = "".join(f"{name}.path = '{name}'\n" for name in names[1:])
    (root / "Cargo.toml").write_text(f"[workspace]\nresolver = '2'\nmembers = {names}\n[patch.crates-io]\n{patches}")


def results(root: Path, *before: str) -> tuple[list[tuple[str, str]], str]:
    command = [*before, "cargo", "test", "--workspace", "--no-fail-fast"]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, errors="replace", check=False)
    return sorted(RESULT.findall(done.stdout)), done.stderr


def problems(root: Path) -> list[str]:
    (plain, _), (marked, said) = results(root), results(root, "probe")
    found = [line for line in said.splitlines() if "is built unmarked" in line]
    found += [f"only under cargo: {name} {result}" for name, result in sorted(set(plain) - set(marked))]
    found += [f"only under probe: {name} {result}" for name, result in sorted(set(marked) - set(plain))]
    passed = sum(result == "ok" for _, result in marked)
    report = subprocess.run(["probe", "report", "--json"], cwd=root, capture_output=True, check=False).stdout
    regions = len(json.loads(report)["regions"]) if report else 0
    print(f"{root.name}: {passed} of {len(marked)} tests pass, with {regions} regions", flush=True)
    return found if passed and regions else [*found, said[-3000:]]


def main() -> int:
    every = {crates.split("@")[0]: crates.split() for kind in CRATES.values() for crates in kind}
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("CARGO_TARGET_DIR", f"{scratch}/target")
        for name in sys.argv[1:] or every:
            lay_out(every[name], Path(scratch, name))
            for problem in problems(Path(scratch, name)):
                print(f"    {problem}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
