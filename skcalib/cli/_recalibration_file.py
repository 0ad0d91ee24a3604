"""A saved recalibrator, with the names of its columns under a key of their own."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skcalib._files import replacing
from skcalib.recalibration import load_json, save_json


class SavedRecalibrator(NamedTuple):
    """A fitted recalibrator, and the columns that it reads, if they are known."""

    recalibrator: Any
    scores: Sequence[str]
    subgroups: Sequence[str]


def save_recalibrator(saved: SavedRecalibrator, path: str) -> None:
    """Write a file that ``load_json`` reads too."""
    with replacing(path) as temporary:
        save_json(saved.recalibrator, temporary)
        document = json.loads(temporary.read_bytes())
        recalibrator = document.pop("recalibrator")
        names = saved.subgroups
        subgroup = names if len(names) > 1 else next(iter(names), None)
        document["columns"] = {"scores": saved.scores, "subgroup": subgroup}
        document["recalibrator"] = recalibrator
        temporary.write_bytes(f"{json.dumps(document, indent=1)}\n".encode())


def load_recalibrator(path: str) -> SavedRecalibrator:
    """Read what ``save_recalibrator`` or ``save_json`` wrote."""
    try:
        document = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not a file that `skcalib fit` wrote ({error}). "
            "The order is: skcalib apply FIX FILE."
        ) from error
    recalibrator = load_json(path)
    # Columns are matched by name here, and reach the recalibrator as an array.
    fitted_names = vars(recalibrator).pop("feature_names_in_", ())
    match document.get("columns"):
        case None:
            return SavedRecalibrator(recalibrator, list(fitted_names), [])
        case {"scores": list(scores), "subgroup": subgroup}:
            names = subgroup if isinstance(subgroup, list) else [subgroup]
            names = [] if subgroup is None else names
            if all(isinstance(name, str) for name in scores + names):
                return SavedRecalibrator(recalibrator, scores, names)
    raise ValueError(f'{path} is damaged: "columns" does not hold names. Fit it again.')
