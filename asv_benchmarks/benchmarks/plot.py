import io

from matplotlib.figure import Figure

from skcalib import plot
from skcalib.datasets import make_binary_predictions


class DrawToSvg:
    """From predictions to an SVG picture, the way that the report takes."""

    params = (
        [100_000, 1_000_000],
        ["Reliability", "DecisionCurve", "Subgroup", "RiskCoverage"],
    )
    param_names = ["n_rows", "display"]

    def setup(self, n_rows, display):
        data = make_binary_predictions(n_rows, slope=0.7, random_state=0)
        self.arrays = [data.y_true, data.y_proba]
        if display == "Subgroup":
            self.arrays.append(data.groups % 10)
        self.draw = getattr(plot, f"{display}Display").from_predictions

    def time_draw(self, n_rows, display):
        figure = Figure(layout="constrained")
        self.draw(*self.arrays, ax=figure.add_subplot())
        figure.savefig(io.StringIO(), format="svg")

    peakmem_draw = time_draw
