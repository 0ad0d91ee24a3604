"""What the classifiers that know of subgroups have in common."""

from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score

from skcalib._inputs._horizon import is_censored
from skcalib._meta._follow_up import censored_accuracy, outcome_for


class TakesSubgroups:
    """Asks for ``subgroups`` under metadata routing, and scores with them."""

    __metadata_request__fit: ClassVar = {"groups": True, "subgroups": True}
    __metadata_request__predict: ClassVar = {"subgroups": True}
    __metadata_request__predict_proba: ClassVar = {"subgroups": True}
    __metadata_request__score: ClassVar = {"subgroups": True}

    predict: Any
    predict_proba: Any

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy of ``predict``.

        Parameters
        ----------
        X : array-like
            Rows like those in ``fit``.
        y : as in AutoRecalibrator.fit
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows.
        subgroups : array-like of shape (n_samples,), default=None
            Each row's subgroup, if ``fit`` was given them.

        Returns
        -------
        float
            The share of rows that are predicted right.
        """
        if is_censored(y := outcome_for(self, y)):
            y_proba = self.predict_proba(X, subgroups=subgroups)
            return censored_accuracy(y, y_proba, sample_weight)
        predicted = self.predict(X, subgroups=subgroups)
        return accuracy_score(y, predicted, sample_weight=sample_weight)
