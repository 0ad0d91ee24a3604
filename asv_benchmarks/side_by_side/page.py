"""Measure the figures of the manual's speed page again, and write them into it.

The page names the command behind each block of figures. Nothing else should be running.
"""

import argparse
import itertools
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

from asv_benchmarks.side_by_side._table import DELIMITER, MISSED

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "doc" / "results" / "speed.rst"
BLOCK = re.compile(
    r"^    (python -m [^\n]+)\n\n\.\. measured\n\n(.*?)^\.\. end measured$",
    re.MULTILINE | re.DOTALL,
)
DIRECTIVE = ".. csv-table::\n   :delim: |\n   :header-rows: 1\n\n"


def as_rst(lines):
    """Return a script's rows as tables, and its other lines as paragraphs."""
    parts = []
    for is_table, run in itertools.groupby(lines, lambda line: DELIMITER in line):
        if is_table:
            rows = (f"   {' '.join(line.split())}" for line in run)
            parts.append(DIRECTIVE + "\n".join(rows))
        else:
            parts += (textwrap.fill(line, 88, break_on_hyphens=False) for line in run)
    text = "".join(f"{part}\n\n" for part in parts)
    return re.sub(r"\b10\^(\d)", lambda m: "10" + "⁰¹²³⁴⁵⁶⁷⁸⁹"[int(m[1])], text)


def run(command):
    """Show a command's lines as they come, and return them with its status."""
    arguments = [sys.executable, "-u", *shlex.split(command)[1:]]
    lines = []
    with subprocess.Popen(
        arguments, cwd=ROOT, text=True, stdout=subprocess.PIPE
    ) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line.rstrip())
    if process.returncode not in (0, MISSED):
        raise SystemExit(f"This failed, so its figures stay as they were: {command}")
    return lines, process.returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only modules whose names end so")
    words = tuple(parser.parse_args().words or [""])
    status = 0
    for command, _ in BLOCK.findall(PAGE.read_text("utf-8")):
        if command.split()[2].endswith(words):
            lines, missed = run(command)
            page = PAGE.read_text("utf-8")
            start, stop = next(m for m in BLOCK.finditer(page) if m[1] == command).span(
                2
            )
            PAGE.write_text(page[:start] + as_rst(lines) + page[stop:], "utf-8")
            status |= missed
    return status


if __name__ == "__main__":
    raise SystemExit(main())
