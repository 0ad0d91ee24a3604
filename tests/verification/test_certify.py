import numpy as np
import pytest

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.verification import certify, required_sample_size


def verdicts(runs, rng, options, **setting):
    found = []
    for _ in range(runs):
        data = make_binary_predictions(**setting, random_state=rng)
        found.append(
            certify(data.y_true, data.y_proba, groups=data.groups, **options).verdict
        )
    return np.array(found)


def test_calibrated_models_are_certified(rng):
    discrete = verdicts(20, rng, {"tolerance": 0.04}, n_samples=8000, n_values=10)
    options = {"tolerance": 0.05, "measure": "cutoff"}
    assert set(discrete) == set(verdicts(3, rng, options, n_samples=50_000))
    assert set(discrete) == {"certified"}


@pytest.mark.parametrize("rows_per_group", [1, 5])
def test_a_model_at_the_tolerance_is_rarely_judged(rows_per_group, rng):
    model = {"slope": 0.6, "n_values": 10}
    truth = make_binary_predictions(200_000, **model, random_state=0).true_error()
    sampling = {"n_samples": 3000, "rows_per_group": rows_per_group, "correlation": 0.9}
    found = verdicts(150, rng, {"tolerance": truth}, **sampling, **model)
    assert np.mean(found == "certified") <= 0.1
    assert np.mean(found == "refuted") <= 0.1


def test_error_hidden_inside_the_bins_is_never_certified(rng):
    y_proba = rng.uniform(0.3, 0.7, 100_000)
    y_true = rng.random(100_000) < y_proba + 0.25 * np.sin(3000 * y_proba)
    for tolerance in (0.02, 0.1, 0.2):
        result = certify(y_true, y_proba, tolerance=tolerance)
        assert (result.verdict, result.high) == ("undecided", 1)
    for phrase in ("continuous", "hide inside", "ScalingBinning", '"cutoff"'):
        assert phrase in str(result)
    # Rounding makes the values repeat, and then their errors show.
    assert certify(y_true, y_proba.round(4), tolerance=0.1).verdict == "refuted"


def test_copies_within_a_patient_do_not_make_output_discrete():
    data, rows = (
        make_binary_predictions(2000, random_state=0),
        np.arange(2000).repeat(9),
    )
    result = certify(data.y_true[rows], data.y_proba[rows], tolerance=0.2, groups=rows)
    assert (result.verdict, result.high) == ("undecided", 1)


@pytest.mark.parametrize("measure", ["l2", "cutoff"])
def test_continuous_output_can_be_refuted(measure):
    data = make_binary_predictions(5000, intercept=1, random_state=0)
    result = certify(data.y_true, data.y_proba, tolerance=0.05, measure=measure)
    assert result.verdict == "refuted"
    assert result.low < data.true_error(norm="l1" if measure == "cutoff" else "l2")
    assert result.observed_expected_ratio == pytest.approx(
        data.y_true.sum() / data.y_proba.sum()
    )


def test_values_seen_once_are_charged():
    data = make_binary_predictions(20_000, n_values=5, random_state=0)
    y_proba = data.y_proba.copy()
    y_proba[:200] += np.arange(1, 201) * 1e-9
    result = certify(data.y_true, y_proba, tolerance=0.05)
    assert result.verdict == "undecided"
    assert 0.01 < result.high**2 < 0.011
    assert "seen only once make up 1%" in result.reason


def test_a_flawless_small_sample_leaves_room_for_unseen_values():
    result = certify([0, 1] * 50, [0.0, 1.0] * 50, tolerance=0.1)
    assert result.verdict == "undecided"
    assert result.high**2 >= 1 - 0.05 ** (1 / 100)


def test_cutoff_is_the_worst_range_of_the_worst_class(rng):
    data = make_multiclass_predictions(60, n_classes=3, temperature=3, random_state=0)
    y_proba, weights = data.y_proba.round(1), rng.random(60)
    largest = max(
        abs(weights @ (((data.y_true == label) - p) * (low <= p) * (p <= high)))
        for label, p in enumerate(y_proba.T)
        for low in set(p)
        for high in set(p)
    )
    options = {"measure": "cutoff", "kind": "marginal", "sample_weight": weights}
    result = certify(data.y_true, y_proba, tolerance=0.05, **options)
    assert result.value == pytest.approx(largest / weights.sum())
    assert "rarest class" in result.reason


@pytest.mark.parametrize("prevalence", [0.016, 0.984])
def test_a_loose_tolerance_for_a_rare_outcome_warns(prevalence):
    data = make_binary_predictions(
        9000, prevalence=prevalence, n_values=5, random_state=0
    )
    with pytest.warns(UserWarning, match="half the prevalence"):
        result = certify(data.y_true, data.y_proba, tolerance=0.05)
    assert result.prevalence == data.y_true.mean()
    assert "half the prevalence" in str(result)
    assert "observed over expected" in str(result)


@pytest.mark.parametrize("measure", ["l2", "cutoff"])
def test_few_patients_decide_nothing(measure):
    data = make_binary_predictions(40_000, n_values=4, random_state=0)
    options = {"tolerance": 0.1, "measure": measure, "groups": np.arange(40_000) % 4}
    result = certify(data.y_true, data.y_proba, **options)
    assert result.verdict == "undecided"
    assert "more groups" in result.reason


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({"tolerance": 0.06}, {"n_values": 10, "spread": 0.3}),
        ({"tolerance": 0.06, "measure": "cutoff"}, {"spread": 0.3}),
        ({"tolerance": 0.15}, {"n_values": 10, "rows_per_group": 4, "correlation": 1}),
    ],
    ids=str,
)
def test_the_required_size_delivers_its_power(options, model, rng):
    size = required_sample_size(
        **options, rows_per_group=model.get("rows_per_group", 1)
    )
    enough = verdicts(100, rng, options, n_samples=size, **model)
    too_few = verdicts(40, rng, options, n_samples=size // 3, **model)
    assert np.mean(enough == "certified") >= 0.85
    assert np.mean(too_few == "certified") <= 0.5


def test_what_raises_the_required_size(rng):
    base = required_sample_size(0.04)
    harder = [
        {"power": 0.99},
        {"confidence_level": 0.99},
        {"true_error": 0.02},
        {"n_values": 30},
        {"sample_weight": rng.lognormal(size=500)},
    ]
    assert all(required_sample_size(0.04, **options) > base for options in harder)
    assert required_sample_size(0.04, groups=np.arange(90) // 3) == 3 * base
    assert required_sample_size(0.04, y_proba=[0.01, 0.05, 0.1] * 9) < base
    assert required_sample_size(0.04, prevalence=0.05) < base


def test_hopeless_plans_are_refused(rng):
    with pytest.raises(ValueError, match="not below tolerance"):
        required_sample_size(0.04, true_error=0.04)
    with pytest.raises(ValueError, match="ScalingBinning"):
        required_sample_size(0.04, y_proba=rng.random(100))
