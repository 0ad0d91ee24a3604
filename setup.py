"""Build the Cython kernels. Everything else is in pyproject.toml."""

import os
import sys
import tempfile
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

KERNELS = Path("skcalib", "_kernels")
CHECK_BOUNDS = os.environ.get("SKCALIB_BOUNDSCHECK") == "1"
SANITIZE = os.environ.get("SKCALIB_SANITIZE") == "1"  # for tests/fuzz
BUILD = "build/checked" if CHECK_BOUNDS else "build/unchecked"
# Cython's memoryview support is compiled once, into this module.
SHARED = "skcalib._kernels._shared"
OPENMP_PROBE = "#include <omp.h>\nint main(void) { return !omp_get_max_threads(); }\n"


class BuildKernels(build_ext):
    """Choose the flags once the compiler is known."""

    def build_extensions(self) -> None:
        """Add optimization flags, and OpenMP where the compiler has it."""
        if self.compiler.compiler_type == "msvc":
            compile_flags, link_flags = ["/O2", "/openmp"], []
        else:
            # Without -fno-trapping-math a loop with a branch is not vectorized.
            # Unlike -ffast-math, it changes no value.
            compile_flags = ["-O3", "-g0", "-fno-trapping-math", "-fno-math-errno"]
            link_flags = ["-fopenmp"] if self._has_openmp() else []
            if SANITIZE:
                compile_flags += ["-O1", "-g1"]
                link_flags += ["-fsanitize=address"]
            compile_flags += link_flags
        for extension in self.extensions:
            extension.extra_compile_args += compile_flags
            extension.extra_link_args += link_flags
        self.parallel = self.parallel or True
        super().build_extensions()

    def _has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "probe.c")
            source.write_text(OPENMP_PROBE)
            flags = {"output_dir": folder, "extra_postargs": ["-fopenmp"]}
            try:
                objects = self.compiler.compile([str(source)], **flags)
                self.compiler.link_executable(objects, "probe", **flags)
            except (CompileError, LinkError):
                print("No OpenMP: skcalib will run on one thread.", file=sys.stderr)
                return False
        return True


setup(
    cmdclass={"build_ext": BuildKernels},
    ext_modules=cythonize(
        [
            Extension(
                f"skcalib._kernels.{source.stem}",
                [source.as_posix()],
                include_dirs=[KERNELS.as_posix()],
                depends=[header.as_posix() for header in KERNELS.glob("*.h")],
            )
            for source in sorted(KERNELS.glob("*.pyx"))
        ]
        + [Extension(SHARED, [f"{BUILD}/_shared.c"])],
        shared_utility_qualified_name=SHARED,
        build_dir=BUILD,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECK_BOUNDS,
            "initializedcheck": CHECK_BOUNDS,
            "wraparound": False,
            "cdivision": True,
        },
    ),
)
