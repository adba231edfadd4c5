"""Each estimator's fit, followed by one predict or transform of the same rows."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.sweep.cases import Case
from benchmarks.sweep.job import Contender, Job, distance, kind, named, using

SK, INTEL = "sklearn.linear_model", "sklearnex.linear_model"
TOLERANCES = [{}, *({"tol": tol, "max_iter": 20_000} for tol in (1e-7, 1e-10, 1e-13))]


def _regressor(case: Case, path: str, X: Any = None, **options: Any) -> Contender:
    def work(model: Any) -> Any:
        table = case.X if X is None else X(case.X)
        return model.fit(table, case.y, **case.weights).predict(table)

    return using(path, work, **options)


def _direct(case: Case, path: str, **options: Any) -> list[Contender]:
    """A solver with no tolerance, but for sparse tables, and then on a float64 copy."""
    ladder = [_regressor(case, path, **options)]
    if case.storage == "sparse":
        ladder += [_regressor(case, path, **options, tol=tol) for tol in (1e-8, 1e-12)]
    if case.storage == "float32":
        ladder.append(_regressor(case, path, _widened, **options))
    return ladder


def _iterative(case: Case, path: str, **options: Any) -> list[Contender]:
    """Tight tolerances are beyond float32."""
    widen = _widened if case.storage == "float32" else None
    return [_regressor(case, path, widen if t else None, **options, **t) for t in TOLERANCES]


def _widened(X: Any) -> Any:
    return X.astype(np.float64)


def _intel(case: Case, name: str) -> dict[str, list[Contender]]:
    """It forms d × d products however few the rows, which on a very wide table fills the memory."""
    return {"intel": _direct(case, f"{INTEL}.{name}")} if case.values.shape[1] <= 10_000 else {}


@kind("LinearRegression", 1e7, sparse=True, weights=True, targets=True)
def least_squares(case: Case) -> Job:
    peers = {
        "sk": _direct(case, f"{SK}.LinearRegression"),
        "sk Ridge(0)": _direct(case, f"{SK}.Ridge", alpha=0),
        **_intel(case, "LinearRegression"),
    }
    return Job(_regressor(case, "comoment.LinearRegression"), peers)


@kind("Ridge", 2e7, sparse=True, weights=True, targets=True)
def ridge(case: Case) -> Job:
    peers = {"sk": _direct(case, f"{SK}.Ridge"), **_intel(case, "Ridge")}
    return Job(_regressor(case, "comoment.Ridge"), peers)


def penalised(name: str, case: Case) -> Job:
    (n, d), alpha = case.values.shape, case.largest_alpha() * case.log_uniform(0.003, 0.3)
    peers = {"sk": _iterative(case, f"{SK}.{name}", alpha=alpha)}
    if case.storage != "sparse" and n > d:
        peers["sk Gram"] = _iterative(case, f"{SK}.{name}", alpha=alpha, precompute=True)
    if name == "Lasso" and case.storage != "sparse" and not case.weights:
        peers["sk LassoLars"] = _direct(case, f"{SK}.LassoLars", alpha=alpha, max_iter=10**5)
    if not case.weights:
        ratio = {"l1_ratio": 0.5} if name == "ElasticNet" else {}
        for library, module in {"intel": INTEL, "celer": "celer", "skglm": "skglm"}.items():
            path = f"{module}.{name}"
            rungs = [{"tol": tol, "alpha": alpha, **ratio} for tol in (1e-4, 1e-8, 1e-12)]
            peers[library] = [_regressor(case, path, **rung) for rung in rungs]
        if ratio and d > 10_000:  # It can run for many minutes when the net keeps most columns.
            del peers["celer"]
    return Job(_regressor(case, f"comoment.{name}", alpha=alpha), peers)


def validated(name: str, case: Case) -> Job:
    """Both sides search one grid, and must agree on every penalty's error."""

    def work(model: Any) -> Any:
        model.fit(case.X, case.y, **case.weights).predict(case.X)
        return model.mse_path_

    ratio = 1 if name == "LassoCV" else 0.5
    grid = case.largest_alpha() / ratio * np.geomspace(1, 1e-3, 100)
    peers = {"sk": [using(f"{SK}.{name}", work, alphas=grid, **t) for t in TOLERANCES[:3]]}
    defaults = using(f"comoment.{name}", work), using(f"{SK}.{name}", work)
    return Job(using(f"comoment.{name}", work, alphas=grid), peers, distance, 1e-4, defaults)


for name in ("Lasso", "ElasticNet"):
    kind(name, 5e6, sparse=True, weights=True)(partial(penalised, name))
    kind(f"{name}CV", 1e5, sparse=True, weights=True)(partial(validated, f"{name}CV"))


@kind("RidgeCV", 3e6, sparse=True, weights=True, targets=True)
def ridge_cv(case: Case) -> Job:
    alphas = np.geomspace(0.1, 1e4, int(case.log_uniform(3, 100)))
    ours, peer = "comoment.RidgeCV", f"{SK}.RidgeCV"
    rungs = [_regressor(case, peer, widen, alphas=alphas) for widen in (None, _widened)]
    return Job(
        _regressor(case, ours, alphas=alphas),
        {"sk": rungs[: 1 + (case.storage == "float32")]},
        defaults=(_regressor(case, ours), _regressor(case, peer)),
    )


@kind("PCRegressionCV", 1e6, columns=2000)
def components_cv(case: Case) -> Job:
    most = min(int(len(case.y) * 0.8) - 2, case.values.shape[1], 30)
    counts = np.unique(np.linspace(1, most, 5).astype(int)).tolist()

    def search() -> Any:
        from sklearn import decomposition, linear_model, model_selection, pipeline, preprocessing

        steps = preprocessing.StandardScaler(), decomposition.PCA(), linear_model.LinearRegression()
        grid = {"pca__n_components": counts}
        model = model_selection.GridSearchCV(
            pipeline.make_pipeline(*steps), grid, scoring="neg_mean_squared_error"
        )
        return lambda: model.fit(case.X, case.y).predict(case.X)

    ours = _regressor(case, "comoment.PCRegressionCV", n_components=counts)
    return Job(ours, {"sk GridSearchCV": [search]})


def variance_error(scores: Any, ours: Any) -> float:
    """The worst error in a component's variance, which is kinder to a peer than that in an axis."""
    found, exact = (np.asarray(one, dtype=np.float64).var(axis=0) for one in (scores, ours))
    return float((np.abs(found - exact) / np.maximum(exact, 1e-20 * exact[0])).max())


@kind("PCA", 1e7, sparse=True)
def pca(case: Case) -> Job:
    (n, d), path = case.values.shape, "sklearn.decomposition.PCA"
    make = partial(using, work=lambda m: m.fit_transform(case.X), n_components=case.n_components())
    solvers = ["arpack"] * (min(n, d) > 1) + ["covariance_eigh"] * (d <= 2000)
    solvers += ["full"] * (case.storage != "sparse")
    peers = {"sk": [make(path)], "intel": [make("sklearnex.decomposition.PCA")]}
    peers |= {f"sk {solver}": [make(path, svd_solver=solver)] for solver in solvers}
    return Job(make("comoment.PCA"), peers, variance_error)


@kind("KernelPCA", 1e6, rows=3000, sparse=True)
def kernel_pca(case: Case) -> Job:
    options = {"kernel": "rbf", "gamma": 1 / case.values.var(axis=0).sum()}
    options["n_components"] = case.n_components()
    make = partial(using, work=lambda model: model.fit_transform(case.X), **options)
    peers = {
        f"sk {solver}": [make("sklearn.decomposition.KernelPCA", eigen_solver=solver)]
        for solver in ("auto", "arpack", "randomized")
    }
    return Job(make("comoment.KernelPCA"), peers, variance_error)


@kind("StandardScaler", 2e7, sparse=True, weights=True)
def scaler(case: Case) -> Job:
    def work(model: Any) -> Any:
        return model.fit_transform(case.X, **case.weights)[:1000] @ np.ones(model.n_features_in_)

    make = partial(using, work=work, with_mean=case.storage != "sparse")
    return Job(
        make("comoment.StandardScaler"), {"sk": [make("sklearn.preprocessing.StandardScaler")]}
    )


@kind("Covariance", 2e7, columns=2000)
def covariance(case: Case) -> Job:
    make = partial(using, work=lambda model: model.fit(case.X).covariance_, store_precision=False)
    peers = {
        "sk": [make("sklearn.covariance.EmpiricalCovariance")],
        "intel": [make("sklearnex.preview.covariance.EmpiricalCovariance")],
    }
    return Job(make("comoment.Covariance", ddof=0), peers)


def _excess(target: Any, found: Any, ours: Any) -> float:
    """How far a peer's training error is above ours, as a share of the target's variance."""
    errors = [np.mean((np.asarray(one) - target) ** 2) for one in (found, ours)]
    return float((errors[0] - errors[1]) / target.var(axis=0).mean())


def descent(solver: str, case: Case) -> Job:
    def scaled_sgd(**options: Any) -> Any:
        scaler = named("sklearn.preprocessing.StandardScaler")(with_mean=case.storage != "sparse")
        model = named(f"{SK}.SGDRegressor")(random_state=0, **options)

        def call() -> Any:
            Z = scaler.fit_transform(case.X)
            return model.fit(Z, case.y).predict(Z)

        return call

    rungs = [{}, {"eta0": 1e-3}, {"eta0": 1e-3, "learning_rate": "adaptive"}]
    peers = {"sk SGDRegressor": [partial(scaled_sgd, **rung) for rung in rungs]}
    ours = _regressor(case, "comoment.GradientDescentRegressor", solver=solver)
    return Job(ours, peers, partial(_excess, case.y), 0.01)


for solver in ("batch", "stochastic"):
    register = kind(f"GradientDescentRegressor({solver})", 2e6, tall=True, sparse=True)
    register(partial(descent, solver))


@kind("AutoEncoder", 1e5, rows=5000, columns=1000, tall=True)
def autoencoder(case: Case) -> Job:
    centre, spread = case.values.mean(axis=0), case.values.std(axis=0).max()
    options = {"hidden_layer_sizes": (32, 2, 32), "activation": "tanh", "random_state": 0}

    def by_peer(model: Any) -> Any:
        Z = (np.asarray(case.X) - centre) / spread
        return model.fit(Z, Z).predict(Z).reshape(Z.shape) * spread + centre

    def by_us(model: Any) -> Any:
        return model.inverse_transform(model.fit_transform(case.X))

    path = "sklearn.neural_network.MLPRegressor"
    rungs = [{}, {"tol": 1e-7, "max_iter": 1000}]
    peers = {"sk MLPRegressor": [using(path, by_peer, **options, **rung) for rung in rungs]}
    ours = using("comoment.AutoEncoder", by_us, hidden_layer_sizes=32, activation="tanh")
    return Job(ours, peers, partial(_excess, case.values), 0.01)
