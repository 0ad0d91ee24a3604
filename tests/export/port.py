"""A saved recalibrator's answer for one row, as doc/guide/json_format.rst defines it.

It imports neither skcalib nor NumPy, and knows nothing that the page does not say.
"""

import math
from math import log
from statistics import NormalDist


def clamp(x, a, b):
    return min(max(x, a), b)


def exp(x):
    return 0.0 if x <= -600 else math.exp(x)


def sigmoid(x):
    return 1 / (1 + exp(-x)) if x >= 0 else exp(x) / (1 + exp(x))


def normalize(v):
    return [x / sum(v) if sum(v) else 1 / len(v) for x in v]


def softmax(v):
    return normalize([exp(x - max(v)) for x in v])


def mix(a, b, s):
    return [(1 - s) * x + s * y for x, y in zip(a, b, strict=True)]


def beta(z, a, b, c):
    r = log(1 + exp(-abs(z)))
    return sigmoid(a * (min(z, 0) - r) + b * (max(z, 0) + r) + c)


def line(x, knots, values):
    i = sum(knot < x for knot in knots)
    if i in (0, len(knots)):
        return values[-1 if i else 0]
    share = (x - knots[i - 1]) / (knots[i] - knots[i - 1])
    return values[i - 1] + share * (values[i] - values[i - 1])


def step(x, edges, values, computed):
    x -= 1e-13 * abs(x) * computed
    return values[sum(edge < x for edge in edges)]


def unpack(value):
    if isinstance(value, list):
        return list(map(unpack, value))
    if not isinstance(value, dict):
        return value
    if "dtype" in value:
        return value["values"]
    entries = value["params"] | (value["fitted"] or {})
    return {"class": value["class"]} | {k: unpack(v) for k, v in entries.items()}


class Forms:
    def __init__(self, s, is_logit):
        self.s = self.P = self.X = s
        self.is_logit, self.is_computed = is_logit, is_logit and len(s) > 1
        if is_logit:
            self.P = softmax(s) if len(s) > 1 else [sigmoid(s[0])]
        if self.is_computed:
            rests = [s[:k] + s[k + 1 :] for k in range(len(s))]
            self.X = [
                own - max(rest) - log(sum(exp(x - max(rest)) for x in rest))
                for own, rest in zip(s, rests, strict=True)
            ]

    def Z(self, f):
        if self.is_logit:
            return self.X
        return [log(clamp(s, f, 1 - f) / clamp(1 - s, f, 1 - f)) for s in self.s]

    def L(self, f):
        return self.s if self.is_logit else [log(max(s, f)) for s in self.s]


def one_class(r, forms, k):
    def own(*names):
        return [r[name][k] for name in names]

    x, computed = forms.X[k], forms.is_computed
    match r["class"]:
        case "PlattScaling":
            return sigmoid(r["slope_"][k] * forms.Z(r["clip"])[k] + r["intercept_"][k])
        case "BetaCalibration":
            return beta(forms.Z(r["clip"])[k], *own("a_", "b_", "intercept_"))
        case "IsotonicCalibration":
            return line(x, *own("knots_", "values_"))
        case "VennAbers":
            low = step(x, *own("bin_edges_", "lower_"), computed)
            high = step(x, *own("bin_edges_", "upper_"), computed)
            return high / (1 - low + high)
        case "HistogramBinning":
            return step(x, *own("bin_edges_", "bin_values_"), computed)
        case "ScalingBinning":
            scaler = r["scaler_"]
            if scaler["class"] in ("PlattScaling", "BetaCalibration", "VennAbers"):
                q = one_class(scaler, forms, k)
            else:
                q = result(scaler, forms)[k]
            return step(q, *own("bin_edges_", "bin_values_"), True)


def affine(r, forms):
    coef, bias, is_matrix = r["coef_"], r["intercept_"], r["class"] == "MatrixScaling"
    if len(forms.s) == 1:
        slope = coef[0][0] if is_matrix else coef[0]
        return [sigmoid(slope * forms.Z(r["clip_"])[0] + bias[0])]
    logits, depth = forms.L(r["clip_"]), max(4096, 745 * r["temperature_"])
    kept = [k for k, x in enumerate(logits) if max(logits) - x < depth]
    mean = sum(logits[k] for k in kept) / len(kept)
    c = {k: logits[k] - mean for k in kept}
    mapped = [
        bias[k] + (sum(coef[k][j] * c[j] for j in c) if is_matrix else coef[k] * c[k])
        for k in kept
    ]
    proba = dict(zip(kept, softmax(mapped), strict=True))
    return [proba.get(k, 0.0) for k in range(len(logits))]


def auto(r, forms):
    added, floor = r.get("smoothing_", [0] * len(r["classes_"])), r["clip_"]
    ks = range(len(forms.s)) if len(forms.s) > 1 else [r["positive_column"]]

    def smooth(q):
        return [x * (1 - sum(added)) + added[k] for x, k in zip(q, ks, strict=True)]

    if len(ks) == 1:
        (z,) = forms.Z(floor)
        if forms.is_logit and floor > 0:
            z = clamp(z, -log((1 - floor) / floor), log((1 - floor) / floor))
        t = r["platt_"][0] * z + r["platt_"][1]
        m = (sigmoid(t) + beta(z, *r["beta_"])) / 2
        if "plateaus_" in r:
            slope, intercept, low, high = r["plateaus_"]
            level = low + (high - low) * sigmoid(slope * clamp(t, -30, 30) + intercept)
            (m,) = mix([m], [level], r["plateau_weight_"])
        fit = (2 * m + line(sigmoid(t), r["knots_"], r["values_"])) / 3
        return smooth(mix(forms.P, [fit], r["share_"]))
    v = [log(max(p, floor)) for p in forms.P] if floor > 0 else forms.s
    scaled = softmax([x / r["temperature_"] for x in v])
    q = mix(normalize(forms.P), scaled, r["share_"])
    if "matrix_" in r or any(r["bias_"]):
        c = [log(max(x, 1e-37)) for x in smooth(q)]
        c = [x - sum(c) / len(c) for x in c]
        w = [r["slope_"] * c[k] + r["bias_"][k] for k in ks]
        if "matrix_" in r:
            w = [w[k] + sum(c[j] * r["matrix_"][j][k] for j in ks) for k in ks]
        q = mix(q, softmax(w), r.get("matrix_share_", 1))
    return smooth(q)


def result(r, forms, subgroup=None):
    match r["class"]:
        case "TemperatureScaling" if len(forms.s) == 1:
            return [sigmoid(forms.Z(r["clip"])[0] / r["temperature_"])]
        case "TemperatureScaling":
            return softmax([x / r["temperature_"] for x in forms.L(r["clip"])])
        case "VectorScaling" | "MatrixScaling":
            return affine(r, forms)
        case "AutoRecalibrator":
            return auto(r, forms)
        case "SubgroupRecalibrator":
            pooled = result(r["pooled_"], forms)
            for i, level in enumerate(r["subgroups_"]):
                if level == subgroup and r["recalibrators_"][i] is not None:
                    own = result(r["recalibrators_"][i], forms)
                    return mix(pooled, own, r["shares_"][i])
            return pooled
    q = [one_class(r, forms, k) for k in range(len(forms.s))]
    return normalize(q) if len(q) > 1 and r.get("normalize", True) else q


def predict_proba(document, row, subgroup=None):
    r = unpack(document["recalibrator"])
    is_logit, positive = r["input_type"] == "logit", r["positive_column"]
    s = [clamp(x, -1e300, 1e300) if is_logit else clamp(x, 0, 1) for x in row]
    if len(s) == 2:
        s = [s[positive] - s[1 - positive] * is_logit]
    if "logit_exponent" in r:
        s = [clamp(x * 2.0 ** r["logit_exponent"], -1e300, 1e300) for x in s]
    q = result(r, Forms(s, is_logit), subgroup)
    return q if len(q) > 1 else [1 - q[0], q[0]][:: 1 if positive else -1]


def predict_quantile(document, mean, sd, level):
    r, n = unpack(document["recalibrator"]), NormalDist().inv_cdf(level)
    if r["class"] == "VarianceScaling":
        return mean + r["scale_"] * sd * n
    knots, values = r["knots_"], r["values_"]
    if r["class"] == "IsotonicVariance":
        beyond = max(sd / knots[-1], 1) if len(knots) > 1 else 1
        return mean + line(sd, knots, values) * beyond * n
    beyond = r["scale_"] * (n - clamp(n, knots[0], knots[-1]))
    return mean + sd * (line(n, knots, values) + beyond)
