"""A folder in which a check builds and runs programs."""

import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = ROOT / "examples"
WARNINGS = ["-pedantic", "-Wall", "-Wextra", "-Werror"]


class BuildFolder(unittest.TestCase):
    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def call(self, *command: str | Path, **variables: str) -> str:
        """Runs a command that must succeed, and returns its stdout."""
        environment = os.environ | {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"} | variables
        result = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, f"{command}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def build(self, source: Path, *options: str, package: str = "probe") -> Path:
        """Builds a program through pkg-config, with no warning."""
        compiler = {".c": ["cc", "-std=c99"], ".cpp": ["c++", "-std=c++11"]}.get(source.suffix)
        if compiler is None:
            modules = shlex.split(self.call("pkg-config", "--variable=fortran_sources", package))
            compiler = ["gfortran", "-std=f2018", "-fopenmp", *modules]
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", package))
        self.call(*compiler, *WARNINGS, *options, source, *flags, "-o", source.stem)
        return self.directory / source.stem
