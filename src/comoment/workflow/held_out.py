"""What the rows that a round did not learn from say of its model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from comoment.selection.folds import Fold
from comoment.shapes import Vector
from comoment.workflow.analysis import HeldOut, Score
from comoment.workflow.batches import Batch
from comoment.workflow.candidates import Setting
from comoment.workflow.design import Design
from comoment.workflow.sample import Sample
from comoment.workflow.training import Training


class Round(NamedTuple):
    training: Training
    part: int
    fold: Fold


class Predicted(NamedTuple):
    """The sampled rows that some round held out."""

    batch: Batch
    fitted: Vector
    leverage: Vector

    @property
    def actual(self) -> Vector:
        return self.batch.values[:, -1]

    @property
    def weights(self) -> Vector:
        return np.ones(self.batch.n_rows) if self.batch.weights is None else self.batch.weights


def predict_held_out(
    design: Design, rounds: Sequence[Round], setting: Setting, coefficients: Sequence[Vector]
) -> Predicted:
    batch = design.sampler.rows().within([one.part for one in rounds])
    fitted, leverage = np.empty(batch.n_rows), np.empty(batch.n_rows)
    for (training, part, fold), own in zip(rounds, coefficients, strict=True):
        model, rows = training.model(setting, own, fold), batch.parts == part
        held = batch.take(rows)
        fitted[rows], leverage[rows] = model.fitted(held), model.leverage(held)
    return Predicted(batch, fitted, leverage)


def score(test: Round, coefficients: Vector) -> Score:
    mse = test.fold.mean_squared_errors(coefficients[None, None]).item()
    variance, baseline = test.training.target_moments(test.part)
    return Score.of(int(test.training.design.counts[test.part]), mse, variance, baseline)


@np.errstate(over="ignore", invalid="ignore")
def score_in_units(predicted: Predicted, test_part: int | None) -> Score | None:
    tested = predicted.batch.parts == test_part
    if not tested.any():
        return None
    actual, weights = np.exp(predicted.actual), predicted.weights

    def squares_about(guess: Any) -> float:
        return float(np.average((actual[tested] - guess) ** 2, weights=weights[tested]))

    means = (np.average(actual[rows], weights=weights[rows]) for rows in (tested, ~tested))
    mse = squares_about(np.exp(predicted.fitted[tested]))
    return Score.of(int(tested.sum()), mse, *map(squares_about, means))


def shown_rows(design: Design, predicted: Predicted, test_part: int | None) -> HeldOut:
    batch = design.sampler.thinned(predicted.batch)
    at = np.searchsorted(predicted.batch.rows, batch.rows)
    labels = Sample.labels_of(batch, design.table)
    values = predicted.actual[at], predicted.fitted[at], predicted.leverage[at]
    return HeldOut(labels, *values, batch.parts == test_part)
