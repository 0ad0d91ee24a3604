"""Checks of the options that both networks take."""

from typing import Any

import numpy as np

from skcalib._inputs._options import check_choice, check_count, check_flag, check_number


def check_options(model: Any) -> None:
    """Raise at the first option that is out of range, before anything is trained."""
    check_choice(model.inference, "inference", ("map", "dropout", "svi", "ivon"))
    check_choice(model.input_dtype, "input_dtype", ("auto", "float", "integer"))
    for name in ("last_layer", "reset_weights"):
        check_flag(getattr(model, name), name)
    if model.last_layer and model.inference not in ("dropout", "svi"):
        raise ValueError(
            'last_layer=True goes with inference="dropout" or "svi"; got '
            f"{model.inference!r}."
        )
    if not isinstance(model.early_stopping, bool | np.bool_):
        check_choice(model.early_stopping, "early_stopping, if not a bool,", ["auto"])
    for name in ("n_members", "batch_size", "predict_batch_size", "patience"):
        check_count(getattr(model, name), name)
    if model.max_epochs is not None:
        check_count(model.max_epochs, "max_epochs")
    if np.ndim(model.hidden_layer_sizes) != 1:
        raise ValueError(
            "hidden_layer_sizes must list each layer's width, as in (64,); got "
            f"{model.hidden_layer_sizes!r}."
        )
    for width in model.hidden_layer_sizes:
        check_count(width, "Each of hidden_layer_sizes")
    for name in ("learning_rate", "prior_std", "kl_weight"):
        if getattr(model, name) is not None:
            check_number(getattr(model, name), name, 0)
    check_number(model.weight_decay, "weight_decay", 0, closed=True)
    check_number(model.validation_fraction, "validation_fraction", 0, 1)
    if model.inference == "dropout":
        check_number(model.dropout_rate, "dropout_rate", 0, 1)
