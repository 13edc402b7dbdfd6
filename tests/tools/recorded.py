"""Runs that the checks record, report and export with the `probe` on the PATH."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any


class Run:
    """A directory with one run in it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def record(self, *command: str, cwd: Path | None = None) -> str:
        """Traces a command on all levels, and returns its stdout."""
        arguments = ["probe", "run", "--trace", "--out", str(self.directory), "--", *command]
        quiet = os.environ | {"PROBE_REPORT": "off"}
        result = subprocess.run(arguments, cwd=cwd, env=quiet, stdout=subprocess.PIPE, text=True, check=False)
        if result.returncode != 0:
            raise RuntimeError(f"{command} exited with {result.returncode}:\n{result.stdout}")
        return result.stdout

    def report(self, *options: str) -> Any:
        return json.loads(subprocess.check_output(["probe", "report", "--json", self.directory, *options]))

    def export(self, format_name: str, *options: str) -> Path:
        path = self.directory / f"export.{format_name}"
        subprocess.run(["probe", "export", self.directory, "--format", format_name, "-o", path, *options], check=True)
        return path
