"""Downloads a crate with Cargo, and puts `#[probe::region]` on each of its top-level `fn` and `impl` items.

Usage: marked_crate.py NAME VERSION DIRECTORY
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RUNTIME = Path(__file__).resolve().parents[2] / "probe-runtime"

# In formatted code, only top-level items start in the first column.
TOP_LEVEL_ITEM = re.compile(r"^(?=(pub(\(\w+\))? )?(async )?(unsafe )?(fn|impl)\b)", re.MULTILINE)


def fetch(crate: str, root: Path) -> None:
    """Makes `root` a private copy of a crate, which is given as NAME@VERSION."""
    name, version = crate.split("@")
    with tempfile.TemporaryDirectory() as scratch:
        for command in ["init --lib --vcs=none --name=download", f"add {name}@={version}", "vendor"]:
            subprocess.run(["cargo", "--quiet", *command.split()], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        shutil.copytree(Path(scratch, "vendor", name), root)


def download(name: str, version: str, directory: Path) -> Path:
    """Returns the root of a private copy of the crate, which depends on this repository's runtime."""
    root = directory / name
    fetch(f"{name}@{version}", root)
    subprocess.run(["cargo", "add", "--quiet", "--path", RUNTIME], cwd=root, check=True)
    return root


def mark(root: Path) -> int:
    """Returns how many items it marked."""
    marked = 0
    for path in root.glob("src/**/*.rs"):
        text, count = TOP_LEVEL_ITEM.subn("#[probe::region] ", path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")
        marked += count
    return marked


if __name__ == "__main__":
    crate = download(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    print(f"marked {mark(crate)} items in {crate}")
