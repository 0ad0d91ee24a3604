"""What --time, --horizon and --competing make of the outcome."""

from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np


def check_follow_up_options(arguments: Namespace, kind: str) -> None:
    """Refuse options that need each other, or that need risks."""
    has_time, has_horizon = arguments.time is not None, arguments.horizon is not None
    if not (has_time or has_horizon or arguments.competing):
        return
    if not (has_time and has_horizon):
        raise ValueError(
            "A censored outcome needs both --time, the column of each row's follow-up, "
            "and --horizon, the time that the risks are for."
        )
    if kind != "binary":
        raise ValueError(
            f"--time is not for {kind} predictions. Name the risk of one event by the "
            "horizon with --prediction."
        )


def follow_up(time: np.ndarray, status: np.ndarray, horizon: float) -> Any:
    """Return the outcome of all rows. Those with a missing status get a time of NaN."""
    # Imported only now, so that a wrong file is refused without the wait.
    from skcalib.survival import at_horizon

    complete = ~np.isnan(status)
    checked = at_horizon(time[complete], status[complete], horizon)
    return replace(
        checked,
        time=np.where(complete, time, np.nan),
        status=np.nan_to_num(status).astype(np.uint8),
    )
