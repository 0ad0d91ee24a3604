"""A fitted recalibrator as a JSON file that people can read, and that runs no code."""

import json
import os
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from skcalib._files import write_text
from skcalib.recalibration._json_checksum import checksum, matches, with_floats
from skcalib.recalibration._json_schema import SCHEMAS
from skcalib.recalibration._json_values import decode, encode

_FORMAT = "skcalib.recalibrator"
# Raise it with any change that an older release would misread. Keep reading the old.
_VERSION = 2


def save_json(recalibrator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted recalibrator to a file that later releases will load.

    The file holds the parameters and the fitted attributes, exactly. It does not hold
    the settings of ``set_output`` or of metadata routing. It is written under a
    temporary name and then renamed, so a failure leaves an earlier file as it was.

    Parameters
    ----------
    recalibrator : recalibrator
        Any of skcalib's, for classification or regression. Of a
        :class:`RecalibratedClassifier`, pass its ``recalibrator_``.
    path : str or path-like
        The file to write. One that exists is replaced.

    See Also
    --------
    load_json : Read it back.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skcalib.recalibration import IsotonicCalibration, load_json, save_json
    >>> fitted = IsotonicCalibration().fit([0.1, 0.4, 0.6, 0.9], [0, 1, 0, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_json(fitted, pathlib.Path(folder, "isotonic.json"))
    ...     load_json(pathlib.Path(folder, "isotonic.json")).transform([0.5, 0.9])
    array([0.5, 1. ])
    """
    if type(recalibrator) not in SCHEMAS:
        hint = (
            "Pass its recalibrator_, and store the model separately."
            if hasattr(recalibrator, "recalibrator_")
            else "For a class of your own, use pickle."
        )
        raise TypeError(
            "recalibrator must be one of skcalib's recalibrators, got a "
            f"{type(recalibrator).__name__}. {hint}"
        )
    check_is_fitted(recalibrator)
    body = encode(recalibrator, "recalibrator")
    try:
        decode(body)
    except ValueError as error:
        raise ValueError(
            f"The recalibrator would not load again: {error}. Fit it anew."
        ) from error
    document = {
        "format": _FORMAT,
        "format_version": _VERSION,
        "sha256": checksum(body),
        "recalibrator": body,
    }
    write_text(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


def load_json(path: str | os.PathLike[str]) -> Any:
    """Read a recalibrator that :func:`save_json` wrote.

    No code from the file is run: it can name only skcalib's recalibrators, and every
    value is checked before use. Another program may have rewritten the file, with its
    own layout, order of keys and spelling of numbers.

    Parameters
    ----------
    path : str or path-like
        The file to read.

    Returns
    -------
    recalibrator
        Fitted, and with the same output as the one that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, is not from ``save_json``, or has a newer format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skcalib.recalibration import load_json
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "other.json")
    ...     _ = path.write_text('{"slope": 2}')
    ...     load_json(path)
    Traceback (most recent call last):
    ValueError: ...other.json is not a saved recalibrator...
    """
    try:
        document = json.loads(Path(path).read_bytes(), parse_int=_integer)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid JSON ({error}). It is damaged, or it was not written "
            "by save_json."
        ) from error
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise ValueError(
            f'{path} is not a saved recalibrator: it lacks "format": "{_FORMAT}". '
            "Pass a file that save_json wrote."
        )
    version = document.get("format_version")
    if type(version) is int and version > _VERSION:
        raise ValueError(
            f"{path} has format version {version}, which is newer than the {_VERSION} "
            "that this skcalib reads. Upgrade skcalib."
        )
    try:
        return _read_document(document)
    except (ValueError, RecursionError, OverflowError) as error:
        raise ValueError(
            f"{path} is damaged: {str(error).rstrip('.')}. Restore it from a copy, or "
            "fit and save the recalibrator again."
        ) from error


def _read_document(document: dict[str, Any]) -> Any:
    version, body = document.get("format_version"), document.get("recalibrator")
    if type(version) is not int or version < 1:
        raise ValueError(f"its format version is {version!r:.40}")
    recalibrator = decode(body := with_floats(body))
    if type(recalibrator) not in SCHEMAS or body["fitted"] is None:
        raise ValueError("it holds no fitted recalibrator")
    if not matches(body, document.get("sha256"), version):
        raise ValueError("its content has changed since it was saved")
    return recalibrator


def _integer(text: str) -> float:
    return -0.0 if text == "-0" else int(text)  # as jq writes it
