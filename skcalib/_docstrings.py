"""Parameters that many functions share are described once.

A docstring's line ``pos_label, labels : as in calibration_error`` stands for those
entries of that docstring, and is replaced by them on import.
"""

import inspect
import re
import textwrap
from typing import Any

_REFERENCE = re.compile(r"^( *)(\w[\w, ]*) : as in ([\w.]+)\n", re.MULTILINE)


def share_parameters(package: dict[str, Any]) -> None:
    """Complete the docstrings of a package's public names, and of their methods."""

    def entries(found: re.Match[str]) -> str:
        owner, _, method = found[3].partition(".")
        source = getattr(package[owner], method) if method else package[owner]
        text = _REFERENCE.sub(entries, inspect.cleandoc(source.__doc__) + "\n")
        patterns = (rf"(?m)^{name} : .*\n(\n? .*\n)+" for name in found[2].split(", "))
        own = "".join(next(re.finditer(pattern, text))[0] for pattern in patterns)
        return textwrap.indent(own, found[1])

    for public in map(package.get, package["__all__"]):
        members = [
            v for base in getattr(public, "__mro__", ()) for v in vars(base).values()
        ]
        for one in public, *(getattr(member, "__func__", member) for member in members):
            if callable(one) and " : as in " in (one.__doc__ or ""):
                one.__doc__ = _REFERENCE.sub(entries, one.__doc__ or "")
