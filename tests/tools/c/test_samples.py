"""The names of samples in programs that real compilers built. `samples.sh` runs this."""

import json
import subprocess
import unittest
from pathlib import Path

from build_folder import BuildFolder

HERE = Path(__file__).resolve().parent


class Samples(BuildFolder):
    def library(self, name, *options):
        self.call("cc", "-O2", "-shared", "-fPIC", f"-DHOT={name}_kernel", *options, HERE / "plugin.c", "-o", name)
        return f"./{name}"

    def inside(self, *command):
        """Each region's functions, the largest first, and what the report warned of."""
        self.call("probe", "run", "--sample=500us", "--", *command, DR_HOOK="1")
        return self.read()

    def read(self):
        asked = ["probe", "report", "--inside", "--json"]
        done = subprocess.run(asked, cwd=self.directory, capture_output=True, text=True, check=True)
        return {row["name"]: row["inside"] for row in json.loads(done.stdout)["regions"]}, done.stderr

    def assert_place(self, part, function, source):
        self.assertEqual((part["function"], Path(part["file"]).name), (function, source.name))
        self.assertRegex(source.read_text().splitlines()[part["line"] - 1], "BURN|turn")

    def test_cpp_and_libraries_that_take_turns_at_one_address(self):
        libraries = {name: self.library(name, "-g") for name in ["first", "other"]}
        regions, warnings = self.inside(self.build(HERE / "loads.cpp", "-O2", "-g"), *libraries.values())
        own = sorted(regions["own"][:2], key=lambda part: part["function"])
        self.assert_place(own[0], "mesh::smooth()", HERE / "loads.cpp")
        self.assert_place(own[1], "void mesh::refine<int>(int const volatile&)", HERE / "loads.cpp")
        for name, path in libraries.items():
            self.assert_place(regions[path][0], f"{name}_kernel", HERE / "plugin.c")
            self.assertEqual(len([part for part in regions[path] if part["function"].endswith("_kernel")]), 1)
        self.assertNotIn(str(self.directory), warnings)

    def test_fortran(self):
        regions, _ = self.inside(self.build(HERE / "physics.f90", "-g"))
        self.assert_place(regions["step"][0], "physics::advect", HERE / "physics.f90")

    def test_symbols_without_lines_and_no_symbols(self):
        regions, warnings = self.inside(
            self.build(HERE / "loads.cpp", "-O2"), self.library("plain"), self.library("bare", "-s")
        )
        self.assertEqual(regions["./plain"][0]["function"], "plain_kernel")
        # All its samples are one row, and not under the name of the exported function beside it.
        self.assertRegex(regions["./bare"][0]["function"], r"^bare\+0x[0-9a-f]+$")
        self.assertGreater(regions["./bare"][0]["cpu_ns"], 0.9 * sum(part["cpu_ns"] for part in regions["./bare"]))
        self.assertRegex(warnings, r"is stripped: \S*/bare; build it with symbols")

    def test_symbols_in_a_file_of_their_own_serve_only_the_same_build(self):
        library = self.library("split", "-g", "-Wl,--build-id")
        self.call("objcopy", "--only-keep-debug", library, "right.debug")
        self.call("objcopy", "--only-keep-debug", self.library("wrong", "-g", "-Wl,--build-id"), "split.debug")
        self.call("objcopy", "--strip-all", "--add-gnu-debuglink=split.debug", library)
        regions, _ = self.inside(self.build(HERE / "loads.cpp"), library)
        self.assertRegex(regions[library][0]["function"], r"^split\+0x")
        (self.directory / "right.debug").replace(self.directory / "split.debug")
        self.assert_place(self.read()[0][library][0], "split_kernel", HERE / "plugin.c")


if __name__ == "__main__":
    unittest.main()
