"""Tables already on a GPU, against the textbook formula in CuPy's or PyTorch's own calls."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import comoment
from benchmarks.problems import regression, relative_error
from benchmarks.race import Race
from comoment.runtime.devices import fetch, find_device, on_device

_COMPONENTS = 5
_JOBS = {
    (2_000_000, 100): ("PCA", "ridge", "scaler", "transform", "predict"),
    (200_000, 1000): ("PCA", "ridge"),
    (2000, 100_000): ("PCA", "ridge"),
    (20_000, 6000): ("PCA",),
    (20_000, 50): ("PCA", "ridge", "predict"),
}


def _home(values: Any) -> Any:
    """Fetching an answer waits for the GPU."""
    return fetch(on_device(values))


class Textbook:
    """Each job in a few calls of the library `xp`, with no check of the input."""

    def __init__(self, xp: Any, X: Any, y: Any, mean_by_product: bool = False) -> None:
        self.xp, self.X, self.y, self._by_product = xp, X, y, mean_by_product
        self._ones, self._wide = xp.ones_like(y), X.shape[0] < X.shape[1]

    def pca(self) -> Any:
        centred = self.X - self._mean(self.X)
        values, vectors = self.xp.linalg.eigh(self._products(centred))
        leading = vectors[:, -_COMPONENTS:].T
        _home(leading @ centred if self._wide else leading)
        return _home(values)[::-1][:_COMPONENTS] / (len(centred) - 1)

    def ridge(self) -> Any:
        xp, centred = self.xp, self.X - self._mean(self.X)
        products, target = self._products(centred), self.y - xp.mean(self.y)
        products += xp.eye(len(products), dtype=products.dtype, device=products.device)
        if self._wide:
            return _home(xp.linalg.solve(products, target) @ centred)
        return _home(xp.linalg.solve(products, target @ centred))

    def scaler(self) -> Any:
        _home(mean := self._mean(self.X))
        if self._by_product:
            return _home(self._mean((self.X - mean) ** 2))
        return _home(self.xp.var(self.X, axis=0))

    def _mean(self, X: Any) -> Any:
        """CuPy's own is slow down a long table, so a product races too."""
        return self._ones @ X / len(X) if self._by_product else self.xp.mean(X, axis=0)

    def _products(self, centred: Any) -> Any:
        return centred @ centred.T if self._wide else centred.T @ centred


def on_gpu() -> Iterator[Race]:
    devices = {}
    for name in ("cupy:cuda", "torch:cuda"):
        try:
            devices[name] = find_device(name)
        except comoment.InputError:
            print(f"{name}: no GPU, so no race")
    for shape, jobs in _JOBS.items() if devices else ():
        X, y = regression(*shape)
        X *= np.arange(1, X.shape[1] + 1) ** -0.5
        on_host = Textbook(np, X, y)
        exact = functools.cache(lambda job, on_host=on_host: getattr(on_host, job)())
        for name, device in devices.items():
            contenders = _contenders(device, X, y, exact)
            for job in jobs:
                ours, peers, wanted = contenders[job]()
                error = functools.partial(relative_error, exact=wanted)
                title = f"{job} on {name}, {shape[0]:,} × {shape[1]:,}"
                yield Race(title, ours, peers, error, 1e-9, floor=0, goal=1)


def _contenders(device: Any, rows: Any, targets: Any, exact: Callable[[str], Any]) -> Any:
    """For each job, what gives our call, the peers' calls and the right answer."""

    def put(values: Any) -> Any:
        return device.beside(values).native

    X, y = put(rows), put(targets)
    books = {
        "its mean": Textbook(device.xp, X, y),
        "mean by a product": Textbook(device.xp, X, y, True),
    }

    def fit(job: str, ours: Callable[[], Any]) -> Any:
        return ours, {name: getattr(book, job) for name, book in books.items()}, exact(job)

    def apply(method: Callable[[Any], Any], matrix: Any, levels: Any) -> Any:
        on_gpu = put(matrix), put(levels)
        peer = {"its product": lambda: _home((X @ on_gpu[0] + on_gpu[1])[-9:])}
        return lambda: _home(method(X)[-9:]), peer, rows[-9:] @ matrix + levels

    def transform() -> Any:
        pca = comoment.PCA(_COMPONENTS).fit(X)
        return apply(pca.transform, pca.components_.T, -pca.components_ @ pca.mean_)

    def predict() -> Any:
        ridge = comoment.Ridge().fit(X, y)
        return apply(ridge.predict, ridge.coef_, ridge.intercept_)

    return {
        "PCA": lambda: fit("pca", lambda: comoment.PCA(_COMPONENTS).fit(X).explained_variance_),
        "ridge": lambda: fit("ridge", lambda: comoment.Ridge().fit(X, y).coef_),
        "scaler": lambda: fit("scaler", lambda: comoment.StandardScaler().fit(X).var_),
        "transform": transform,
        "predict": predict,
    }


ROWS = {"gpu": on_gpu}
