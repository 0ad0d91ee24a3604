"""Fuzz the public API on a copy of the kernels that AddressSanitizer watches.

Run ``python -m tests.fuzz`` from the repository. It needs GCC on Linux, and stops with
a status other than 0 if it finds anything.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def copy_changed(source, target):
    """Leave an unchanged file alone, so that its kernel is not compiled again."""
    if not (os.path.exists(target) and filecmp.cmp(source, target, shallow=False)):
        shutil.copyfile(source, target)


def build(package, scratch):
    built = shutil.ignore_patterns("*.so", "__pycache__")
    for folder in package, ROOT / "tests":
        shutil.copytree(
            folder,
            scratch / folder.name,
            ignore=built,
            copy_function=copy_changed,
            dirs_exist_ok=True,
        )
    for name in "setup.py", "pyproject.toml", "README.md", "LICENSE":
        copy_changed(ROOT / name, scratch / name)
    subprocess.run(
        [sys.executable, "setup.py", "-q", "build_ext", "--inplace"],
        cwd=scratch,
        env=os.environ | {"SKCALIB_SANITIZE": "1"},
        check=True,
    )


def library(name):
    command = ["gcc", f"-print-file-name={name}"]
    return subprocess.check_output(command, text=True).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    parser.add_argument("--scratch", type=Path, default=ROOT / "build" / "sanitized")
    parser.add_argument("--package", type=Path, default=ROOT / "skcalib")
    options = parser.parse_args()
    scratch = options.scratch.resolve()
    build(options.package, scratch)
    environment = os.environ | {
        # The sanitizer must find the C++ runtime, which extensions load only later.
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:abort_on_error=1",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": str(scratch),
        "MPLBACKEND": "agg",
    }
    command = [sys.executable, "-X", "faulthandler", "-u", "-m", "tests.fuzz.cases"]
    arguments = [str(options.seed), str(options.minutes)]
    return subprocess.call(command + arguments, cwd=scratch, env=environment)


if __name__ == "__main__":
    sys.exit(main())
