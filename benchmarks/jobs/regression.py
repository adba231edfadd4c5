"""Linear models, covariance and the scaler, through the estimators."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import comoment as cm
from benchmarks.problems import regression, relative_error
from benchmarks.race import Race

# Equal accuracy: of coefficients against their largest, and of a lasso by its relative duality gap.
_DIGITS, _GAP = 1e-8, 1e-8


def lasso_gap(X: Any, y: Any, alpha: float, w: Any, *, centred: bool = True) -> float:
    """The duality gap from the raw rows, as a share of the objective at zero."""
    residual = y - X @ w
    if centred:
        residual, y = residual - residual.mean(), y - y.mean()
    bound = len(y) * alpha
    shrink = bound / max(bound, np.abs(X.T @ residual).max())
    gap = (
        (1 + shrink**2) / 2 * residual @ residual + bound * np.abs(w).sum() - shrink * residual @ y
    )
    return float(max(gap, 0) / (y @ y / 2))


def _fit(model: Any, attribute: str, *data: Any) -> Callable[[], Any]:
    return lambda: getattr(model.fit(*data), attribute)


def _near(exact: Any) -> Callable[[Any], float]:
    return functools.partial(relative_error, exact=exact)


def dense(n_rows: int, n_columns: int, floor: float, goal: float) -> Iterator[Race]:
    from sklearn import covariance, preprocessing
    from sklearn import linear_model as sk
    from sklearnex import basic_statistics
    from sklearnex import linear_model as intel
    from sklearnex.covariance import IncrementalEmpiricalCovariance
    from sklearnex.preview.covariance import EmpiricalCovariance

    X, y = regression(n_rows, n_columns, informative=n_columns // 2)
    centred = X - X.mean(axis=0)
    gram, cross, shape = centred.T @ centred, centred.T @ y, f"{n_rows:,} × {n_columns}"
    del centred

    def race(job: str, ours: Any, peers: dict[str, Any], attribute: str, error: Any) -> Race:
        data = (X, y) if attribute == "coef_" else (X,)
        calls = {name: _fit(peer, attribute, *data) for name, peer in peers.items()}
        return Race(
            f"{job}, {shape}", _fit(ours, attribute, *data), calls, error, _DIGITS, floor, goal
        )

    peers = {"sk Ridge(0)": sk.Ridge(0), "intel": intel.LinearRegression()}
    if n_rows < 1000:
        peers["sk"] = sk.LinearRegression()
    yield race("OLS", cm.LinearRegression(), peers, "coef_", _near(np.linalg.solve(gram, cross)))
    exact = np.linalg.solve(gram + np.eye(n_columns), cross)
    yield race(
        "ridge", cm.Ridge(), {"sk": sk.Ridge(), "intel": intel.Ridge()}, "coef_", _near(exact)
    )
    peers = {
        "sk Gram": sk.Lasso(0.05, precompute=True, tol=_GAP / 2, max_iter=10**5),
        "sk LassoLars": sk.LassoLars(0.05, max_iter=10**5),
    }
    yield race("lasso", cm.Lasso(0.05), peers, "coef_", functools.partial(lasso_gap, X, y, 0.05))
    peers = {
        "sk": covariance.EmpiricalCovariance(store_precision=False),
        "intel": EmpiricalCovariance(store_precision=False),
        "intel incremental": IncrementalEmpiricalCovariance(batch_size=n_rows),
    }
    yield race("covariance", cm.Covariance(ddof=0), peers, "covariance_", _near(gram / n_rows))
    exact = np.diag(gram) / n_rows
    scaler = race(
        "scaler", cm.StandardScaler(), {"sk": preprocessing.StandardScaler()}, "var_", _near(exact)
    )
    statistics = basic_statistics.BasicStatistics(["mean", "variance"])
    scaler.peers["intel BasicStatistics"] = lambda: statistics.fit(X).variance_ * (1 - 1 / n_rows)
    yield scaler


def small() -> Iterator[Race]:
    from sklearn import linear_model as sk
    from sklearn import preprocessing

    yield from dense(150, 4, 2, 5)
    X, y = regression(150, 4, informative=2)
    alphas = np.logspace(-3, 1, 20)
    for name, options in {
        "ElasticNet": {"alpha": 0.05},
        "RidgeCV": {"alphas": alphas},
        "LassoCV": {"alphas": alphas},
        "ElasticNetCV": {"alphas": alphas},
    }.items():
        ours = _fit(getattr(cm, name)(**options), "coef_", X, y)
        tight = {} if name == "RidgeCV" else {"tol": 1e-9}
        peers = {"sk": _fit(getattr(sk, name)(**options, **tight), "coef_", X, y)}
        yield Race(f"{name}, 150 × 4", ours, peers, _near(peers["sk"]()), 1e-6, 2, 5)
    for method, models in {
        "predict": (cm.Ridge(), sk.Ridge()),
        "transform": (cm.StandardScaler(), preprocessing.StandardScaler()),
    }.items():
        ours, peer = (
            functools.partial(getattr(model.fit(X, y), method), X[:1]) for model in models
        )
        yield Race(f"{method}, one row", ours, {"sk": peer}, _near(peer()), _DIGITS, 2, 5)


def lasso_cv() -> Iterator[Race]:
    from sklearn import linear_model as sk

    X, y = regression(100_000, 100, informative=50)

    def gap(model: Any) -> float:
        return lasso_gap(X, y, model.alpha_, model.coef_)

    peers = {
        "sk LassoLarsCV": sk.LassoLarsCV(),
        "sk LassoCV": sk.LassoCV(tol=_GAP / 2, max_iter=10**5),
    }
    calls = {name: functools.partial(peer.fit, X, y) for name, peer in peers.items()}
    yield Race("LassoCV, 100,000 × 100", lambda: cm.LassoCV().fit(X, y), calls, gap, _GAP, 10, 25)


def ridge_leave_one_out() -> Iterator[Race]:
    from sklearn.linear_model import RidgeCV

    (X, y), alphas = regression(100_000, 100), np.logspace(-3, 5, 100)
    ours, peer = (_fit(model(alphas), "best_score_", X, y) for model in (cm.RidgeCV, RidgeCV))
    yield Race("RidgeCV, 100,000 × 100", ours, {"sk": peer}, _near(peer()), _DIGITS, 15, 50)


def grid_search() -> Iterator[Race]:
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X, y = regression(100_000, 100)
    counts, alphas = [10, 25, 50, 75, 100], [1e3, 1e2, 10.0, 1.0]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), PCA(), Ridge()),
        {"pca__n_components": counts, "ridge__alpha": alphas},
        scoring="neg_mean_squared_error",
    )

    def ours() -> Any:
        return cm.PCRegressionCV(counts, alphas=alphas).fit(X, y).mse_path_.mean(axis=2).T.ravel()

    peers = {"sk GridSearchCV": lambda: -search.fit(X, y).cv_results_["mean_test_score"]}
    # The two scale by n − 1 and by n, which moves the errors in their seventh digit.
    yield Race("scale, PCA, ridge: 20 × 5 folds", ours, peers, _near(ours()), 1e-6, 100, 400)


def wide_lasso_path() -> Iterator[Race]:
    from sklearn.linear_model import lars_path

    X, y = regression(500, 20_000, informative=50)
    X, y = np.asfortranarray(X - X.mean(axis=0)), y - y.mean()
    alphas = np.abs(X.T @ y).max() / len(y) * np.logspace(0, -2, 100)

    def worst_gap(path: Any) -> float:
        return max(lasso_gap(X, y, alphas[k], path[:, k], centred=False) for k in range(0, 100, 3))

    def lars() -> Any:
        knots, _, path = lars_path(X, y, method="lasso", alpha_min=alphas[-1], max_iter=10**5)
        on_grid, used = np.zeros((len(path), 100)), path.any(axis=1)
        on_grid[used] = [np.interp(-alphas, -knots, row) for row in path[used]]
        return on_grid

    def ours() -> Any:
        return cm.lasso_path(X, y, alphas=alphas)[1]

    yield Race("lasso path, 500 × 20,000", ours, {"sk lars_path": lars}, worst_gap, _GAP, 2, 5)


def sparse_models() -> Iterator[Race]:
    import celer
    import skglm
    from scipy import sparse
    from sklearn import linear_model as sk

    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 50_000), density=1e-3, format="csr", rng=rng)
    y = (
        X @ (rng.standard_normal(50_000) * (rng.random(50_000) < 0.02))
        + rng.standard_normal(100_000) / 10
    )

    def slope(w: Any) -> float:
        residual = y - X @ w
        return relative_error(X.T @ (residual - residual.mean()) - w + X.T @ y, X.T @ y)

    peers = {
        f"sk {name}": _fit(sk.Ridge(solver=name, tol=tol), "coef_", X, y)
        for name, tol in [("sparse_cg", 1e-8), ("lsqr", 1e-9)]
    }
    yield Race("sparse ridge", _fit(cm.Ridge(), "coef_", X, y), peers, slope, _DIGITS, 1.2, 2)

    columns = sparse.csc_matrix(X)
    for share in (0.1, 0.01):
        alpha = share * np.abs(X.T @ (y - y.mean())).max() / len(y)
        models = {
            "sk": sk.Lasso(alpha, tol=_GAP / 2),
            "skglm": skglm.Lasso(alpha, tol=alpha * _GAP),
            "celer": celer.Lasso(alpha, tol=_GAP / 2),
        }
        peers = {name: _fit(model, "coef_", columns, y) for name, model in models.items()}
        gap, ours = (
            functools.partial(lasso_gap, X, y, alpha),
            _fit(cm.Lasso(alpha), "coef_", columns, y),
        )
        yield Race(f"sparse lasso at {share:.0%} of the largest α", ours, peers, gap, _GAP, 1.2, 2)


ROWS = {
    3: functools.partial(dense, 2_000_000, 20, 2, 4),
    4: functools.partial(dense, 400_000, 100, 1.5, 2.5),
    5: functools.partial(dense, 40_000, 1000, 1, 1.3),
    6: small,
    7: lasso_cv,
    8: ridge_leave_one_out,
    9: grid_search,
    10: wide_lasso_path,
    17: sparse_models,
}
