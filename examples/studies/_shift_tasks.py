"""The three tasks of the shift study: their rows, networks and shifts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from _reference import load_arrays, load_diabetes130
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from torch import nn

from skcalib.shift import ImageShift, TableShift

FIFTHS = np.arange(6) / 5
PADDING, UNKNOWN, N_WORDS = 0, 1, 5_000


class Rows(NamedTuple):
    X: Any
    y: np.ndarray
    groups: np.ndarray | None = None


@dataclass
class Task:
    train: Rows
    validation: Rows
    test: Rows
    # Fitted, from raw rows to a network's input.
    encoder: Any
    # Builds the network, given its dropout rate.
    network: Callable[[float], nn.Module]
    training: dict
    # Pairs of (shifts, intensities) for shift_curve.
    curves: list
    # The test rows under one shift, for the figures that need each row's prediction.
    shifted: Any
    # Rows of none of the classes.
    foreign: Any = None
    extra_metrics: list = field(default_factory=list)


def digits(seed):
    mnist = load_arrays("shift/mnist_5k.npz")
    rest, test = _split(Rows(mnist["images"], mnist["labels"]), 1_000, seed)
    train, validation = _split(rest, 500, seed)
    return Task(
        train,
        validation,
        test,
        encoder=FunctionTransformer(lambda X: X[:, None] / np.float32(255)),
        network=_convolutional,
        training={"max_epochs": 12, "learning_rate": 0.005},
        curves=[
            (ImageShift("rotation"), np.arange(13) / 12),
            (ImageShift("translation"), np.arange(8) / 7),
            ([ImageShift(kind) for kind in ImageShift.corruptions], FIFTHS),
        ],
        shifted=ImageShift("rotation", 60 / 180).fit_transform(test.X),
        foreign=load_arrays("shift/fashion_mnist_2k.npz")["images"][:1_000],
    )


def newsgroups(seed):
    posts = load_arrays("shift/newsgroups20_tokens.npz")
    early = Rows(posts["train_tokens"], posts["train_labels"])
    late = Rows(posts["test_tokens"], posts["test_labels"])
    train, validation = _split(_take(early, early.y % 2 == 0), 500, seed)
    test = _take(late, late.y % 2 == 0)

    counts = np.bincount(train.X.ravel(), minlength=2**16)
    common = 2 + np.argsort(-counts[2:], kind="stable")[:N_WORDS]
    codes = np.full(len(counts), UNKNOWN)
    codes[PADDING], codes[common] = PADDING, 2 + np.arange(N_WORDS)

    def token_churn(X, intensity):
        churn = TableShift(
            "token_churn",
            intensity,
            columns=slice(None),
            token=UNKNOWN,
            random_state=seed,
        )
        return np.where(X == PADDING, X, churn.fit_transform(X))

    return Task(
        train,
        validation,
        test,
        encoder=FunctionTransformer(lambda X: codes[X]),
        network=BagOfWords,
        training={"max_epochs": 6, "learning_rate": 0.02, "batch_size": 128},
        curves=[(token_churn, FIFTHS)],
        shifted=token_churn(test.X, 0.6),
        foreign=late.X[late.y % 2 == 1],
    )


def diabetes(seed):
    stays = Rows(*load_diabetes130())
    patients = np.random.default_rng(seed).permutation(np.unique(stays.groups))
    train, validation, test = (
        _take(stays, np.isin(stays.groups, part))
        for part in np.split(patients, [30_000, 34_000, 42_000])[:3]
    )
    one_hot = OneHotEncoder(
        handle_unknown="ignore", min_frequency=100, sparse_output=False
    )
    encoder = make_pipeline(
        make_column_transformer(
            (one_hot, make_column_selector(dtype_include="category")),
            remainder=StandardScaler(),
        ),
        FunctionTransformer(lambda X: X.astype(np.float32)),
    )
    width = encoder.fit_transform(train.X).shape[1]
    churn = TableShift("token_churn", 0.6, random_state=seed)
    return Task(
        train,
        validation,
        test,
        encoder=encoder,
        network=lambda rate: nn.Sequential(
            nn.Linear(width, 64), *_head(64, 32, 2, rate)
        ),
        training={"max_epochs": 5, "learning_rate": 0.003, "batch_size": 256},
        curves=[(churn, FIFTHS)],
        shifted=churn.fit_transform(test.X),
        extra_metrics=["roc_auc"],
    )


TASKS = {"digits": digits, "newsgroups": newsgroups, "diabetes": diabetes}


def _convolutional(rate):
    return nn.Sequential(
        nn.Conv2d(1, 8, 5, stride=2),
        nn.ReLU(),
        nn.Conv2d(8, 16, 4, stride=2),
        nn.Flatten(),
        *_head(16 * 5 * 5, 64, 10, rate),
    )


class BagOfWords(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.words = nn.Embedding(2 + N_WORDS, 32)
        nn.init.normal_(self.words.weight, std=0.1)
        self.head = nn.Sequential(*_head(32, 64, 10, rate)[1:])

    def forward(self, tokens):
        is_word = tokens != PADDING
        lengths = is_word.sum(dim=1)
        sums = nn.functional.embedding_bag(
            tokens[is_word], self.words.weight, lengths.cumsum(0) - lengths, mode="sum"
        )
        return self.head(sums / lengths.clamp(min=1).sqrt()[:, None])


def _head(n_in, n_hidden, n_classes, rate):
    return [
        *(nn.ReLU(), nn.Dropout(rate), nn.Linear(n_in, n_hidden)),
        *(nn.ReLU(), nn.Dropout(rate), nn.Linear(n_hidden, n_classes)),
    ]


def _take(rows, which):
    return Rows(*(None if part is None else part[which] for part in rows))


def _split(rows, n_held_out, seed):
    parts = train_test_split(
        np.arange(len(rows.y)), test_size=n_held_out, stratify=rows.y, random_state=seed
    )
    return [_take(rows, part) for part in parts]
