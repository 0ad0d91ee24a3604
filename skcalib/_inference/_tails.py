"""Tails of distributions that are nearly normal, but skewed or of estimated scale."""

import math
from typing import Any

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri, ndtr, ndtri, stdtr, stdtrit

CHI_SQUARED_SKEW = math.sqrt(8)  # no sum of squared normal variables has more
_LEAST_TAIL = 1e-300


def standard_quantile(skewness: float, upper_tail: float) -> float:
    """Return a quantile of the chi-squared of this skewness, mean 0 and variance 1."""
    if skewness < 0:
        return -standard_quantile(-skewness, 1 - upper_tail)
    df = 8 / max(skewness, 1e-3) ** 2
    return (float(chdtri(df, upper_tail)) - df) / math.sqrt(2 * df)


def standard_tail(skewness: float, z: float) -> float:
    """Return the upper tail that ``standard_quantile`` inverts, for positive skew."""
    df = 8 / max(skewness, 1e-3) ** 2
    return float(chdtrc(df, max(df + z * math.sqrt(2 * df), 0.0)))


def normal_score(tail: Any) -> Any:
    """Return the distance that a normal variable exceeds with this chance."""
    return -ndtri(np.maximum(tail, _LEAST_TAIL))


def count_tail(z: np.ndarray, skewness: np.ndarray) -> np.ndarray:
    """Return the chance that a standardized sum of events strays this far on its side.

    This is a mid-p-value, but for a count so rare that one event is a large step,
    which its skewness also measures. A Poisson count cannot fall further than one over
    its skewness, so no more skewness than that is credited on the short side.
    """
    is_long, skewness = z * skewness >= 0, np.clip(np.abs(skewness), 1e-3, 1e3)
    z = np.clip(np.abs(z) - skewness * np.minimum(skewness, 1) / 2, 1e-100, 1e100)
    df = 8 / np.where(is_long, skewness, np.minimum(skewness, 1 / z)) ** 2
    reach = z * np.sqrt(2 * df)
    tail = np.where(is_long, chdtrc(df, df + reach), chdtr(df, df - reach))
    # Near its mean, a very skewed chi-squared is no guide.
    return np.where(z < 1, np.maximum(tail, ndtr(-z)), tail)


def student_tail(tail: float, df: float) -> float:
    """Return what a tail grows to, if the scale had only these degrees of freedom."""
    if math.isinf(df):
        return tail
    return max(float(stdtr(df, -normal_score(tail))), tail) if df > 0 else 1.0


def tail_for_student(tail: float, df: float) -> float:
    """Return the tail that ``student_tail`` turns into this one."""
    if math.isinf(df):
        return tail
    return min(max(float(ndtr(stdtrit(max(df, 1), tail))), _LEAST_TAIL), tail)
