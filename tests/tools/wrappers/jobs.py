"""Builds the programs of this folder for each MPI, and starts jobs of four ranks."""

import functools
import json
import os
import shlex
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
BUILT = Path(os.environ["SCRATCH"])
NEWEST_MPICH = Path(os.environ["MPICH_HOME"]) / "bin"
PATIENCE = 120
HYDRA = "-launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1 -iface lo"


@dataclass(frozen=True)
class Library:
    name: str
    # With `{}` for the tool, such as `mpicc`.
    tools: str
    options: str

    def launcher(self) -> list[str]:
        return [self.tools.format("mpiexec"), *self.options.split()]


OPEN_MPI = Library("openmpi", "{}.openmpi", "--oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo")
MPICH_4 = Library("mpich4", "{}.mpich", HYDRA)
MPICH_5 = Library("mpich5", f"{NEWEST_MPICH}/{{}}", HYDRA)
LIBRARIES = [OPEN_MPI, MPICH_4, MPICH_5]


@functools.cache
def program(library: Library, *sources: str) -> str:
    compiler = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90"}[Path(sources[0]).suffix]
    built = BUILT / f"{'-'.join(Path(source).stem for source in sources)}-{library.name}"
    flags = ["-rdynamic", "-pthread", "-w"]
    if "<probe.h>" in (HERE / sources[0]).read_text():
        flags += shlex.split(subprocess.check_output(["pkg-config", "--cflags", "--libs", "probe"], text=True))
    command = [library.tools.format(compiler), *(str(HERE / source) for source in sources), "-o", str(built), *flags]
    subprocess.run(command, cwd=BUILT, check=True)
    return str(built)


def row(rows: list[Any], name: str) -> Any:
    (found,) = [it for it in rows if it["name"] == name]
    return found


def chains(report: Any) -> dict[str, Any]:
    """The rows of the tree, by names such as `combine > MPI_Reduce`."""
    names: list[str] = []
    for node in report["tree"]:
        names.append(node["name"] if node["parent"] is None else f"{names[node['parent']]} > {node['name']}")
    return dict(zip(names, report["tree"], strict=True))


def peers(report: Any) -> list[tuple[int, ...]]:
    return [(pair["from"], pair["to"], pair["messages"], pair["bytes"]) for pair in report["mpi"]["peers"]]


class Jobs(unittest.TestCase):
    def setUp(self) -> None:
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def call(self, *command: str, status: int | None = 0, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = os.environ | variables
        result = subprocess.run(
            command, cwd=self.directory, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False
        )
        if status is not None:
            self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def record(
        self, library: Library, *job: str, flags: str = "", status: int | None = 0, **variables: str
    ) -> subprocess.CompletedProcess[str]:
        command = ["probe", "run", "--mpi", *flags.split(), "--", *library.launcher(), "-n", "4", *job]
        return self.call(*command, status=status, MPICC=library.tools.format("mpicc"), **variables)

    def report(self, *options: str) -> Any:
        return json.loads(self.call("probe", "report", "--json", *options).stdout)

    def sends_by_the_program(self) -> list[tuple[int, ...]]:
        lines = [line for path in sorted(self.directory.glob("sent.*")) for line in path.read_text().splitlines()]
        return [pair for pair in (tuple(map(int, line.split())) for line in lines) if pair[2]]
