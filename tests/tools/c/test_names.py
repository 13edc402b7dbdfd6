"""The macros take every constant, and refuse a variable name, level or category in C++ as in C, with GCC and Clang."""

import itertools
import json
import shlex
import subprocess
import unittest
from pathlib import Path

from build_folder import WARNINGS, BuildFolder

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
LEVELS = ['PROBE_SCOPE("a", step)', "PROBE_FUNCTION(step)", 'PROBE_BEGIN(token, "a", step)']
CATEGORIES = ['PROBE_SCOPE_IN("a", 0, {})', "PROBE_FUNCTION_IN(0, {})", 'PROBE_BEGIN_IN(token, "a", 0, {})']
SOURCE = """
#include <probe.h>
#include <stddef.h>
extern const char *global, *const table[2], *current(void);
extern char *writable;
void stage(const char *argument, const char *const const_argument, int step) {{ char local[] = "a"; {}; }}
"""


class Names(BuildFolder):
    def errors(self, compiler, language, statement):
        flags = shlex.split(self.call("pkg-config", "--cflags", "probe"))
        command = [compiler, "-x", language, "-fsyntax-only", *flags, "-"]
        result = subprocess.run(command, input=SOURCE.format(statement), capture_output=True, text=True, check=False)
        return result.stderr if result.returncode != 0 else None

    def check_refused(self, statements, what):
        for compiler, language in itertools.product(["gcc", "clang"], ["c", "c++"]):
            self.assertIsNone(self.errors(compiler, language, MACROS[0].format('"literal"')))
            for statement in statements:
                with self.subTest(compiler=compiler, language=language, statement=statement):
                    cause = f"{what}_must_be_constant|use_probe_region_register" if language == "c++" else "constant"
                    self.assertRegex(self.errors(compiler, language, statement) or "it compiles", cause)

    def test_a_variable_name_does_not_compile(self):
        statements = [macro.format("argument") for macro in MACROS] + [MACROS[0].format(name) for name in VARIABLES]
        self.check_refused(statements, "name")

    def test_a_variable_level_does_not_compile(self):
        self.check_refused(LEVELS, "level")

    def test_a_variable_category_does_not_compile(self):
        statements = [macro.format("argument") for macro in CATEGORIES]
        self.check_refused(statements, "category")

    def test_other_constants_compile(self):
        statement = """enum { FINE = 2 }; static const char text[] = "a"; PROBE_SCOPE_IN(text, FINE + 1, text);
            PROBE_SCOPE_IN(__func__, 1u, 0); PROBE_FUNCTION_IN(0, NULL); PROBE_SCOPE(("a" "b"), 0);
            PROBE_SCOPE(FINE ? "a" : "b", 0); static char never_written[] = "a"; PROBE_SCOPE(never_written, 0)"""
        for compiler, language in itertools.product(["gcc", "clang"], ["c", "c++"]):
            self.assertIsNone(self.errors(compiler, language, statement))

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
