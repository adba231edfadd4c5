"""A network that learns to squeeze rows through two numbers, beside PCA."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np

import comoment
from comoment.errors import InputError
from comoment.explorers.controls import OWN, Choice, Columns, Data, Slider, Toggle
from comoment.explorers.explorer import Explorer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import dots
from comoment.explorers.library import load_estimators
from comoment.explorers.pictures import ROWS_SHOWN, digit_pictures, first_cells
from comoment.explorers.tables import Table
from comoment.explorers.view import Reading, View
from comoment.present.chart import Chart, Scale
from comoment.present.marks import Line, Points, Rule
from comoment.present.wording import percent
from comoment.runtime.progress import advance
from comoment.shapes import Matrix

_DATA = {"digits": "Handwritten digits", "iris": "Iris", "housing": "Housing"}
_ACTIVATIONS = {"linear": "Linear", "tanh": "tanh", "relu": "ReLU", "elu": "ELU"}
_EPOCHS, _MOST_TRAINED = 80, 2000
_RESTARTS = ("epoch", "playing")


class _Snapshot(NamedTuple):
    error: float
    codes: Matrix
    rebuilt: Matrix


class _Training:
    """One run, advanced on demand. Each epoch is kept, so that the slider can go back."""

    def __init__(self, table: Table, activation: str, units: int, seed: int) -> None:
        step = -(-len(table.X) // _MOST_TRAINED)
        self.X, self.shown = table.X[::step], table.sample
        self.code = table.code if step == 1 else f"{table.code}\nX = X[::{step}]"
        self.options: dict[str, Any] = {
            "hidden_layer_sizes": () if activation == "linear" else (units,),
            "activation": activation,
            "batch_size": int(np.clip(len(self.X) // 28, 4, 64)),
            "schedule": "cosine",
            "max_iter": _EPOCHS,
            "random_state": seed,
        }
        load_estimators()
        self.network = comoment.AutoEncoder(2, **self.options)
        self.pca = self._snapshot(comoment.PCA(2).fit(self.X))
        self._history: list[_Snapshot] = []
        self._lock = threading.Lock()

    def until(self, epoch: int) -> list[_Snapshot]:
        while len(self._history) < epoch:
            advance("Training", len(self._history) / epoch)
            with self._lock:
                self._history.append(self._snapshot(self.network.partial_fit(self.X)))
        return self._history[:epoch]

    def _snapshot(self, model: Any) -> _Snapshot:
        error = np.mean((model.inverse_transform(model.transform(self.X)) - self.X) ** 2)
        codes = model.transform(self.shown)
        return _Snapshot(float(error), codes, model.inverse_transform(codes[:ROWS_SHOWN]))


class AutoEncoding(Explorer):
    title = "Auto-encoder"
    summary = "Train a small network live, and watch it overtake PCA."
    advice = (
        "Watch the loss fall through PCA's line. "
        "Then make the network linear, and see where it comes to rest."
    )
    cover = "code", "epoch=12"
    tour = (
        ("activation=linear", "A linear network can only find a plane. It ends on PCA's error."),
        ("activation=elu", "With a bend in each layer it finds a curved sheet, and does better."),
        ("units=4", "Four hidden units leave little room to bend, and the lead shrinks."),
    )

    data: Annotated[str, Data("Data", _DATA, clears=_RESTARTS)] = "digits"
    features: Annotated[
        tuple[int, ...], Columns("Columns", 100, when=lambda s: s.data == OWN, clears=_RESTARTS)
    ] = ()
    activation: Annotated[str, Choice("Activation", _ACTIVATIONS, clears=_RESTARTS)] = "elu"
    units: Annotated[
        int,
        Slider("Hidden units", 4, 128, when=lambda s: s.activation != "linear", clears=_RESTARTS),
    ] = 64
    seed: Annotated[int, Slider("Seed", 0, 20, clears=_RESTARTS)] = 0
    epoch: Annotated[int, Slider("Epoch", 1, _EPOCHS)] = 1
    playing: Annotated[bool, Toggle()] = True

    @cached_property
    def table(self) -> Table:
        table = self.source.select(self.features)
        return table if self.data == "digits" else table.standardized

    @button("Train", plays=True)
    def train(self) -> Self:
        return replace(self, epoch=self.epoch if self.epoch < _EPOCHS else 1, playing=True)

    @property
    def frame_seconds(self) -> float:
        return 0.08

    def next_frame(self) -> Self:
        return replace(self, epoch=self.epoch + 1, playing=self.epoch + 1 < _EPOCHS)

    def after(self, name: str) -> Self:
        return replace(self, playing=False) if name == "epoch" else self

    def view(self) -> View:
        table = self.table
        if min(table.X.shape) < 3:
            raise InputError(
                "a code of two numbers needs at least 3 rows and 3 columns to squeeze."
            )
        run = table.remember(_Training, self.activation, self.units, self.seed)
        history = run.until(self.epoch)
        now, pca = history[-1], run.pca
        errors, gain = [one.error for one in history], 1 - now.error / max(pca.error, 1e-300)
        marks = [
            Rule(y=pca.error, key="pca", text="PCA", color="orange", width=1.75),
            Line(np.arange(1, self.epoch + 1), errors, key="loss"),
            Points(self.epoch, now.error, key="now", size=4.5),
        ]
        x, y = Scale("epoch", (0, _EPOCHS), format="integer"), Scale("mean squared error")
        options = "".join(f"    {name}={value!r},\n" for name, value in run.options.items())
        d, hidden = len(table.names), r"\to ?" * (self.activation != "linear")
        units = [self.units] * bool(hidden)
        return View(
            [
                {
                    "loss": Chart(marks, x, y, title="Loss", aspect=1),
                    "code": _codes(now.codes, table, "The network's 2D code", "code "),
                    "scores": _codes(pca.codes, table, "PCA's two scores", "PC"),
                },
                {
                    "original": self._picture(table.sample[:ROWS_SHOWN], "Original"),
                    "network": self._picture(now.rebuilt, "Rebuilt by the network"),
                    "pca": self._picture(pca.rebuilt, "Rebuilt by PCA"),
                },
            ],
            [
                Reading("Epoch", self.epoch, "network.n_iter_"),
                Reading("Network's error", now.error, "-network.score(X)"),
                Reading("PCA's error", pca.error, "pca.reconstruction_error()[2] / X.shape[1]"),
            ],
            self._remark(gain, pca.error < 1e-12),
            [
                Formula("Layers", rf"? {hidden} \to 2 {hidden} \to ?", d, *units, *units, d),
                Formula(
                    "The loss, where f encodes and g decodes",
                    r"\frac{1}{n d} \sum_i \|x_i - g(f(x_i))\|^2 & = ?",
                    now.error,
                ),
            ],
            f"{run.code}\n"
            f"network = comoment.AutoEncoder(\n    2,\n{options})\n"
            f"for epoch in range({self.epoch}):\n    network.partial_fit(X)\n"
            "pca = comoment.PCA(2).fit(X)",
            f"{table.about} Trained on {len(run.X):,} rows, with {len(run.shown)} drawn.",
        )

    def _remark(self, gain: float, flat: bool) -> str:
        if flat:
            return "These rows lie in a plane, so PCA loses nothing and cannot be beaten."
        if gain > 0.002:
            return f"The network's error is {percent(gain)} below PCA's, from the same two numbers."
        if gain > -0.005 and self.activation == "linear":
            return "The linear network has reached PCA's error. No plane can do better."
        return f"The network's error is {percent(abs(gain))} above PCA's."

    def _picture(self, rows: Matrix, title: str) -> Chart:
        if self.data == "digits":
            return replace(digit_pictures(rows), title=title)
        return replace(first_cells(rows, self.table, standardized=True), title=title)


def _codes(codes: Matrix, table: Table, title: str, prefix: str) -> Chart:
    rows = dots(codes, key="rows", labels=table.labels, color=table.color, size=2.4, opacity=0.85)
    return Chart([rows], Scale(f"{prefix}1"), Scale(f"{prefix}2"), title=title, aspect=1)
