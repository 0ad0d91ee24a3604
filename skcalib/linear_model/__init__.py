"""Linear models with a posterior."""

from skcalib.linear_model._laplace import LaplaceLogisticRegression

__all__ = ["LaplaceLogisticRegression"]
