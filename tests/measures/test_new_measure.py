"""One definition gives a measure all that the others have. The manual shows this."""

from pytest import approx  # noqa: PT013
from sklearn.naive_bayes import GaussianNB

from skcalib._measures._measure import mean_measure
from skcalib._measures._table import MEASURES
from skcalib.metrics import get_scorer
from skcalib.report import calibration_report
from skcalib.verification import compare_models, estimate_measures


def test_a_toy_measure(monkeypatch, rng):
    def miss(rows):
        return abs(rows.judged().events - rows.judged().scores)

    toy = mean_measure("miss", "Mean miss", miss, better="lower", aspect="overall")
    monkeypatch.setitem(MEASURES, "miss", toy)
    X = rng.normal(size=(500, 1))
    y = X[:, 0] + rng.normal(size=500) > 0
    p = (model := GaussianNB().fit(X, y)).predict_proba(X)[:, 1]
    found = estimate_measures(y, p)["miss"]
    assert found.low < found.value == approx(abs(y - p).mean())
    assert get_scorer("neg_miss")(model, X, y) == approx(-found.value)
    change = compare_models(y, {"coin": [0.5] * 500, "model": p})["miss"]
    assert change.low < found.value - 0.5 < change.high < 0
    assert f"Mean miss {found.value:.3f}" in " ".join(
        str(calibration_report(y, p)).split()
    )
