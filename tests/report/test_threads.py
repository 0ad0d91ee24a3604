"""Reports drawn side by side."""

from concurrent.futures import ThreadPoolExecutor

import matplotlib

from skcalib.datasets import make_binary_predictions, make_regression_predictions
from skcalib.report import calibration_report, regression_report
from skcalib.report._render._svg import draw_svg


def test_threads_draw_the_same_pages_and_leave_the_settings_alone():
    risks = make_binary_predictions(200, random_state=0)
    spreads = make_regression_predictions(200, random_state=0)
    reports = [
        calibration_report(risks.y_true, risks.y_proba),
        regression_report(spreads.y_true, spreads.y_pred, spreads.y_std),
    ]
    alone = [report.to_html() for report in reports]
    with matplotlib.rc_context({"font.size": 23, "lines.linewidth": 7}):
        before = matplotlib.rcParams.copy()
        with ThreadPoolExecutor(3) as pool:
            pages = list(pool.map(lambda i: reports[i].to_html(), [0, 1, 0]))
        assert pages == [*alone, alone[0]]
        assert dict(dict.items(matplotlib.rcParams)) == dict(dict.items(before))


def test_a_setting_made_while_a_report_draws_is_kept():
    with matplotlib.rc_context():
        draw_svg(lambda ax: matplotlib.rc("hist", bins=77), (2, 2), "salt")
        assert matplotlib.rcParams["hist.bins"] == 77
