"""The auto-encoder as a scikit-learn transformer."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np

from comoment.archive import Archive, Location, write_archive
from comoment.errors import InputError
from comoment.estimators.reducer import Reducer
from comoment.estimators.rowwise import rowwise
from comoment.runtime.devices import on_device
from comoment.runtime.progress import listening
from comoment.shapes import Matrix
from comoment.solvers.descent.optimizers import Optimizer
from comoment.solvers.descent.recipe import Recipe
from comoment.solvers.descent.schedules import Schedule
from comoment.solvers.descent.training import Trained, train, train_further
from comoment.sources.inputs import AnyRows, in_one_place
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.moments import column_moments


class AutoEncoder(Reducer):
    """A network that squeezes rows through `n_components` units and learns to rebuild them.

    The encoder has `hidden_layer_sizes`, and the decoder mirrors it. `activation` is "elu", "relu",
    "tanh", "sigmoid" or "linear", or one of those for each hidden layer. Columns are centred, and
    with `standardize` each is scaled too. `max_iter` counts epochs. `verbose` shows a progress bar.

    With no hidden layers, or only linear ones, the network finds PCA's subspace. Unless an
    optimiser, a rate or a schedule is given, it then takes one natural gradient step an epoch.

    `loss_curve_` holds each epoch's mean squared error per cell. With `early_stopping`,
    `validation_curve_` holds that of the held-out rows, and the best epoch's weights are kept.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        hidden_layer_sizes: Sequence[int] | int = (128, 64),
        activation: Sequence[str] | str = "elu",
        code_activation: str = "linear",
        standardize: bool = False,
        optimizer: Optimizer | str = "auto",
        learning_rate: float | str = "auto",
        schedule: Schedule | str = "auto",
        batch_size: int = 64,
        max_iter: int | str = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.code_activation = code_activation
        self.standardize = standardize
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        recipe, rng = Recipe.of(self), np.random.default_rng(self._seed())
        rows = _rows(self._read(X, None, None))
        with _progress_bar() if self.verbose else nullcontext():
            return self._keep(train([rows], column_moments(rows), recipe, rng), rows, rng)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Train for one more epoch, on these rows. A linear network settles on all rows so far."""
        recipe, rows = Recipe.of(self), _rows(self._read_more(X, None, None))
        past: Trained | None = self.__dict__.get("_trained")
        rng = self._rng if past else np.random.default_rng(self._seed())
        return self._keep(train_further(past, rows, recipe, rng), rows, rng)

    @rowwise
    def transform(self, X: Any) -> Matrix:
        matrix = self._read_new(X)
        return self._trained.codec.transform(matrix)

    @rowwise
    def inverse_transform(self, X: Any) -> Matrix:
        """The rows that these codes stand for, in the original units."""
        self._require_fitted()
        return self._trained.codec.restore(self._read_scores(X, self.n_components_))

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean squared error per cell of rebuilding X, so that greater is better."""
        matrix = self._read_new(on_device(X))
        return -float(self._trained.codec.errors(matrix).mean())

    def save(self, path: Location) -> None:
        """Write a model file, which `comoment.load` opens."""
        self._require_fitted()
        metadata, arrays = self._trained.codec.saved()
        metadata |= {"names": self._names()}
        write_archive(path, Archive("array-autoencoder", metadata, arrays))

    def _keep(self, trained: Trained, rows: ArrayRows, rng: Any) -> Self:
        self._trained, self._rng, codec = trained, rng, trained.codec
        self.n_components_ = self._n_features_out = codec.n_components
        self.mean_, self.scale_ = codec.centre, codec.scale
        layers = codec.architecture.layers(codec.parameters)
        self.coefs_, self.intercepts_ = map(list, zip(*layers, strict=True))
        self.loss_curve_, self.validation_curve_ = trained.losses, trained.held_out_losses
        self.n_iter_ = len(trained.losses)
        self._remember(rows)
        return self


def _rows(source: AnyRows | Summary) -> ArrayRows:
    if isinstance(source, Summary):
        raise InputError("an auto-encoder trains on rows, and a Summary holds none.")
    return in_one_place(source, "training an auto-encoder")


@contextmanager
def _progress_bar() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("Training", total=1.0)
        with listening(lambda stage, done: bar.update(task, completed=done)):
            yield
