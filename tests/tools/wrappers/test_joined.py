"""`probe_mpi_init` and `probe_mpi_finish`, which find the MPI that the program has loaded."""

import shlex
import unittest

from jobs import HERE, LIBRARIES, MPICH_5, OPEN_MPI, Jobs, program


class Joined(Jobs):
    def check(self, library, built):
        errors = self.call(*library.launcher(), "-n", "3", built, PROBE_LEVEL="0", PROBE_REPORT="tree").stderr
        self.assertEqual(errors.count(": 3 ranks, "), 1, errors)
        self.assertRegex(errors, r" 3 .*work")
        return errors

    def flags(self, *questions):
        return shlex.split(self.call("pkg-config", *questions, "probe").stdout)

    def test_c_gets_one_report_under_each_mpi(self):
        for library in LIBRARIES:
            with self.subTest(library=library.name):
                errors = self.check(library, program(library, "joined.c"))
                self.assertEqual(errors.count("`probe_mpi_init()` was called before MPI was initialised"), 3)

    def test_the_standard_abi(self):
        self.call(MPICH_5.tools.format("mpicc"), "-mpi-abi", HERE / "joined.c", *self.flags("--cflags", "--libs"))
        self.assertIn("libmpi_abi", self.call("ldd", "a.out").stdout)
        self.check(MPICH_5, "./a.out")

    def test_fortran(self):
        self.call(
            "mpif90.openmpi", *self.flags("--variable=fortran_sources"), HERE / "joined.f90", *self.flags("--libs")
        )
        self.assertIn("└ work (beside)", self.check(OPEN_MPI, "./a.out"))

    def test_without_an_mpi_the_process_reports_alone(self):
        source = '#include <probe.h>\nint main(void) { { PROBE_SCOPE("work", 0); } probe_mpi_finish(); }'
        (self.directory / "alone.c").write_text(source)
        self.call("cc", "alone.c", *self.flags("--cflags", "--libs"))
        self.assertRegex(self.call("./a.out", PROBE_LEVEL="0").stderr, "(?s)found no shared library.*work")


if __name__ == "__main__":
    unittest.main()
