"""The macros take every constant name, and refuse a variable one in C++ as in C, with GCC and with Clang."""

import itertools
import json
import shlex
import subprocess
import unittest
from pathlib import Path

from workshop import WARNINGS, Workshop

HERE = Path(__file__).resolve().parent
MACROS = [
    "PROBE_SCOPE({}, 0)",
    'PROBE_SCOPE_IN({}, 0, "task")',
    "PROBE_BEGIN(token, {}, 0)",
    'PROBE_BEGIN_IN(token, {}, 0, "task")',
]
VARIABLES = [
    "argument",
    "const_argument",
    "global",
    "writable",
    "local",
    "table[step]",
    "current()",
    'step ? "a" : "b"',
]
SOURCE = """
#include <probe.h>
extern const char *global, *const table[2], *current(void);
extern char *writable;
void stage(const char *argument, const char *const const_argument, int step) {{ char local[] = "a"; {}; }}
"""


class Names(Workshop):
    def errors(self, compiler, language, statement):
        flags = shlex.split(self.call("pkg-config", "--cflags", "probe"))
        command = [compiler, "-x", language, "-fsyntax-only", *flags, "-"]
        result = subprocess.run(command, input=SOURCE.format(statement), capture_output=True, text=True, check=False)
        return result.stderr if result.returncode != 0 else None

    def test_a_variable_name_does_not_compile(self):
        statements = [macro.format("argument") for macro in MACROS] + [MACROS[0].format(name) for name in VARIABLES]
        for compiler, language in itertools.product(["gcc", "clang"], ["c", "c++"]):
            self.assertIsNone(self.errors(compiler, language, MACROS[0].format('"literal"')))
            for statement in statements:
                with self.subTest(compiler=compiler, language=language, statement=statement):
                    cause = "name_must_be_constant" if language == "c++" else "constant"
                    self.assertIn(cause, self.errors(compiler, language, statement) or "it compiles")

    def test_each_constant_name_has_its_row(self):
        flags = shlex.split(self.call("pkg-config", "--cflags", "--libs", "probe"))
        expected = {"literal", "constexpr", "const", "array", "table", "function", "later", "local", "member"}
        for compiler, options in itertools.product(["g++", "clang++"], [["-std=c++11"], ["-std=c++20", "-O2"]]):
            with self.subTest(compiler=compiler, options=options):
                self.call(compiler, *options, *WARNINGS, "-Wundef", HERE / "names.cpp", *flags, "-o", "names")
                self.call("./names", PROBE_OUT="runs")
                rows = json.loads(self.call("probe", "report", "--json", "runs"))["regions"]
                self.assertEqual({row["name"] for row in rows}, expected | {"in_function", "lambda"})


if __name__ == "__main__":
    unittest.main()
