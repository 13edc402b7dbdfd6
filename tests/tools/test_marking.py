"""What clippy, LLVM's coverage and Cargo's resolver make of marked code."""

import json
import os
import re
import subprocess
import tempfile
import tomllib
import unittest
from pathlib import Path

ROOT = Path(__file__).parents[2]
MARKING = ROOT / "tests/tools/marking"


def run(*command, cwd, **variables):
    result = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(f"{command} exited with {result.returncode}:\n{result.stderr}")
    return result


class Marking(unittest.TestCase):
    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def package(self, *dependencies):
        lines = ["[package]", "name = 'user'", "edition = '2024'", "[dependencies]", *dependencies]
        lines.append(f"probe-runtime = {{ path = '{ROOT / 'probe-runtime'}' }}")
        (self.scratch / "Cargo.toml").write_text("\n".join(lines))
        (self.scratch / "src").mkdir(exist_ok=True)

    def test_each_line_of_a_marked_body_has_its_count(self):
        run("cargo", "rustc", "--locked", "--bin", "probe-marking", "--", "-Cinstrument-coverage", cwd=MARKING)
        binary = Path(os.environ["CARGO_TARGET_DIR"]) / "debug/probe-marking"
        llvm = Path(run("rustc", "--print", "target-libdir", cwd=ROOT).stdout.strip()).parent / "bin"
        run(binary, cwd=self.scratch, LLVM_PROFILE_FILE="raw")
        run(llvm / "llvm-profdata", "merge", "raw", "-o", "merged", cwd=self.scratch)
        source = MARKING / "src/main.rs"
        export = [llvm / "llvm-cov", "export", binary, "-instr-profile=merged", "-format=lcov", source]
        lcov = run(*export, cwd=self.scratch)
        counts = dict(re.findall(r"^DA:(\d+),(\d+)", lcov.stdout, re.MULTILINE))
        lines = enumerate(source.read_text().splitlines(), 1)
        expected = {str(number): line.split()[-1] for number, line in lines if "// runs " in line}
        self.assertEqual(len(expected), 5)
        self.assertEqual({number: counts.get(number) for number in expected}, expected)

    def lints(self, **variables):
        groups = ["--cap-lints=warn", "-Wclippy::pedantic", "-Wclippy::nursery"]
        output = run("cargo", "clippy", "--message-format=json", "--", *groups, cwd=self.scratch, **variables).stdout
        messages = [line["message"] for line in map(json.loads, output.splitlines()) if "message" in line]
        return {
            (span["file_name"], span["line_start"], message["code"]["code"])
            for message in messages
            for span in message["spans"]
            if span["is_primary"]
        }

    def test_marking_raises_no_lint_in_any_shape(self):
        self.package("async-trait = '0.1'", "tracing = '0.1'", "tokio = { version = '1', features = ['full'] }")
        (self.scratch / "src/bin").symlink_to(ROOT / "tests/shapes")
        unmarked = self.lints(PROBE_BUILD_LEVEL="-1")
        self.assertIn("clippy::unused_async", {lint for _, _, lint in unmarked})
        self.assertEqual(sorted(self.lints() - unmarked), [])

    def test_a_program_may_choose_its_inventory_at_either_end_of_our_range(self):
        manifest = tomllib.loads((ROOT / "probe-runtime/Cargo.toml").read_text())
        for version in ["=" + manifest["dependencies"]["inventory"], "0.3.29"]:
            with self.subTest(version):
                self.package(f"inventory = '{version}'")
                (self.scratch / "Cargo.lock").unlink(missing_ok=True)
                (self.scratch / "src/main.rs").write_text(
                    "#![deny(warnings)] #[probe::region] pub fn never_called() {}"
                    'fn main() { probe::catalog().iter().for_each(|entry| println!("{}", entry.path)) }'
                )
                result = run("cargo", "run", "--quiet", cwd=self.scratch)
                self.assertEqual((result.stdout, result.stderr), ("user::never_called\n", ""))


if __name__ == "__main__":
    unittest.main()
