"""What a statistician would do without skcalib, written apart from it.

Intervals come from the jackknife that leaves out one group, or one row, with Student's
quantile. For the AUC of single rows that is DeLong's, and for a logistic fit the
sandwich. Each is laid out on the scale that is usual for its measure.
"""

import numpy as np
from scipy.special import betaincinv, chdtrc, expit, fdtrc, logit, ndtr, stdtrit

PLAIN = np.positive, np.positive, np.ones_like
LOG, LOGIT = (np.log, np.exp, np.positive), (logit, expit, lambda x: x * (1 - x))
SCALES = {
    **dict.fromkeys(("observed_expected_ratio", "brier_score_loss", "log_loss"), LOG),
    "net_benefit": PLAIN,
}


class Sample:
    """Rows in rising order of their predictions."""

    def __init__(self, y_true, y_proba, weights, groups):
        order = np.argsort(y_proba)
        self.y, self.p, self.w = y_true[order], y_proba[order], weights[order]
        self.unit = np.arange(len(order)) if groups is None else groups[order]
        self.n_units, self.is_grouped = self.unit.max() + 1, groups is not None
        self.is_simple = groups is None and np.ptp(weights) == 0

    def totals(self, values):
        """Return the weighted total, and then that without each unit."""
        own = np.bincount(self.unit, self.w * values)
        return own.sum() - np.append(0, own)

    def ratio(self, top, bottom=1):
        return self.totals(top) / self.totals(bottom)

    def auc(self):
        y, w = self.y, self.w
        below, above = (w * (1 - y)).cumsum(), (w * y)[::-1].cumsum()[::-1]
        pairs = np.bincount(self.unit, w * np.where(y, below, above))
        order = np.argsort(self.unit, kind="stable")
        unit, others = self.unit[order], (w * (1 - y))[order]
        before = np.append(0, np.bincount(unit, others).cumsum())[unit]
        inside = np.bincount(unit, (w * y)[order] * (others.cumsum() - before))
        right = (w * y) @ below - np.append(0, pairs - inside)
        return right / self.totals(y) / self.totals(1 - y)

    def line(self, slope):
        """Return the fit and one Newton step without each unit; and Wald's error."""
        z = logit(self.p)
        x = np.array([np.ones(len(z)), z][: 1 + slope])
        beta = np.zeros(len(x))
        for _ in range(30):
            fitted = expit(z + beta @ x)
            inverse = np.linalg.pinv(x * self.w * fitted * (1 - fitted) @ x.T)
            step = inverse @ (x @ (self.w * (self.y - fitted)))
            beta += step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-6:
                break
        spread, residuals = fitted * (1 - fitted), self.y - fitted
        moves = self.ratio(residuals, spread)
        if slope:
            mean, cross = self.ratio(spread * z, spread), self.totals(spread * z)
            score = self.totals(residuals * z) - mean * self.totals(residuals)
            moves = score / (self.totals(spread * z * z) - mean * cross)
        return slope + beta[-1] + moves, inverse[-1, -1] ** 0.5

    def bins(self, n_bins):
        """Return the inner edges of bins of equal weight, and each row's bin."""
        reached = self.w.cumsum() / self.w.sum()
        last = reached.searchsorted(np.arange(1, n_bins) / n_bins - 1e-12)
        edges = np.unique(self.p[last])
        edges = edges[edges < self.p[-1]]
        return edges, edges.searchsorted(self.p)

    def by_bin(self, index, values):
        """Return what ``totals`` does, with a column for each bin."""
        shape = self.n_units, index[-1] + 1
        cells = self.unit * shape[1] + index
        own = np.bincount(cells, self.w * values, np.prod(shape)).reshape(shape)
        return own.sum(axis=0) - np.vstack((np.zeros(shape[1]), own))

    def variance(self, replicates):
        return (self.n_units - 1) * replicates[1:].var(axis=0)

    def interval(self, replicates, tail, scale=PLAIN):
        (there, back, derivative), value = scale, replicates[0]
        error = self.variance(replicates) ** 0.5 / derivative(value)
        return back(there(value) + stdtrit(self.n_units - 1, [tail, 1 - tail]) * error)

    def error_interval(self, n_bins, tail):
        """Return the roots of the interval for the debiased squared error."""
        index = self.bins(n_bins)[1]

        def pairs(totals):
            own = np.square(totals[0] - totals)
            return totals**2 - (own.sum(axis=0) - own)

        weight, residuals = self.by_bin(index, 1), self.by_bin(index, self.y - self.p)
        squares = pairs(residuals) / pairs(weight).clip(1e-6)
        return self.interval(np.average(squares, 1, weight), tail).clip(0) ** 0.5

    def replicates(self, threshold):
        """Return each measure, and then its values without each unit."""
        y, p, flagged = self.y, self.p, self.p >= threshold
        gains = flagged * np.where(y, 1, -threshold / (1 - threshold))
        return {
            "roc_auc_score": self.auc(),
            "observed_expected_ratio": self.ratio(y, p),
            "brier_score_loss": self.ratio((y - p) ** 2),
            "log_loss": self.ratio(-np.log(np.where(y, p, 1 - p))),
            "net_benefit": self.ratio(gains),
            "sensitivity": self.ratio(flagged * y, y),
            "specificity": self.ratio(~flagged * (1 - y), 1 - y),
            "positive_predictive_value": self.ratio(flagged * y, flagged),
        }

    def intervals(self, threshold, tail):
        found = {
            name: self.interval(values, tail, SCALES.get(name, LOGIT))
            for name, values in self.replicates(threshold).items()
        }
        for slope, name in enumerate(("calibration_intercept", "calibration_slope")):
            values, error = self.line(slope)
            found[name] = self.interval(values, tail)
            if self.is_simple:
                found[name] = values[0] + stdtrit(1e9, [tail, 1 - tail]) * error
        return found

    def band(self, n_bins, tail):
        """Return Korn and Graubard's bounds on each bin's rate, and its prediction."""
        index = self.bins(n_bins)[1]
        weight = self.by_bin(index, 1).clip(1e-9)
        rates, tail = self.by_bin(index, self.y) / weight, tail / weight.shape[1]
        rate, count = rates[0].clip(0, 1), np.bincount(index)
        size = np.fmin(rate * (1 - rate) / self.variance(rates), count).clip(1e-9)
        size = np.where((rate > 0) & (rate < 1), size, count)
        size *= (stdtrit(len(index) - 1, tail) / stdtrit(self.n_units - 1, tail)) ** 2
        events, others = rate * size, (1 - rate) * size
        low = np.nan_to_num(betaincinv(events, others + 1, tail))
        high = 1 - np.nan_to_num(betaincinv(others, events + 1, tail))
        return low, high, self.by_bin(index, self.p)[0] / weight[0]

    def pvalues(self):
        """Test observed against expected, and then the intercept with the slope.

        Single unweighted rows get the z-test and Cox's score test, groups Student's
        and Hotelling's, and weighted rows the same with a group for each row.
        """
        x = np.array([np.ones(len(self.p)), logit(self.p)])
        sums = np.array(
            [np.bincount(self.unit, self.w * (self.y - self.p) * c) for c in x]
        )
        total, n = sums.sum(axis=1), self.n_units
        if self.is_simple:
            covariance = x * self.p * (1 - self.p) @ x.T
            joint = total @ np.linalg.solve(covariance, total)
            return 2 * ndtr(-abs(total[0]) / covariance[0, 0] ** 0.5), chdtrc(2, joint)
        covariance = n * np.cov(sums)
        joint = total @ np.linalg.pinv(covariance) @ total * (n - 2) / (2 * n - 2)
        return fdtrc(1, n - 1, total[0] ** 2 / covariance[0, 0]), fdtrc(2, n - 2, joint)
