"""PyTorch networks that know their own doubt. They need the ``torch`` extra."""

from skcalib._docstrings import share_parameters
from skcalib._inputs._extras import require_extra

require_extra("torch", "torch", "tqdm")

from skcalib.neural_network._classifier import NeuralClassifier  # noqa: E402
from skcalib.neural_network._regressor import NeuralRegressor  # noqa: E402

__all__ = ["NeuralClassifier", "NeuralRegressor"]
share_parameters(globals())
