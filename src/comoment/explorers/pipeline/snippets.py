"""The Python of each stage, for one set of choices. What is shown is what is run."""

from typing import NamedTuple

COLUMNS_SHOWN = 12


class Job(NamedTuple):
    features: tuple[int, ...]
    target: int
    test_size: float
    seed: int
    threshold: float | None  # None leaves PCA out.
    model: str
    alpha: float
    solver: str


def raw(job: Job) -> str:
    return f"""
        features, target = {list(job.features)}, {job.target}
        X = X[~np.isnan(X[:, target])]
        X, y = X[:, features], X[:, target]
        names, target = [names[j] for j in features], names[target]
        print(X.shape, "to predict", target)
        print(np.isnan(X).sum(), "gaps")"""


def split(job: Job) -> str:
    return f"""
        order = np.random.default_rng({job.seed}).permutation(len(X))
        test, train = np.split(order, [max(round({job.test_size} * len(X)), 2)])
        print(len(train), "rows to learn from")
        print(len(test), "rows locked away")"""


def scale(job: Job) -> str:
    return """
        known = ~np.isnan(X[train])  # Gaps get the training rows' mean.
        fills = np.nansum(X[train], axis=0) / known.sum(axis=0).clip(1)
        X = np.where(np.isnan(X), fills, X)
        scaler = comoment.StandardScaler(ddof=1).fit(X[train])
        Z_train = scaler.transform(X[train])
        Z_test = scaler.transform(X[test])
        print("training means:", Z_train.mean(axis=0)[:4].round(2) + 0)
        print("test means:    ", Z_test.mean(axis=0)[:4].round(2))"""


def reduce(job: Job) -> str:
    if job.threshold is None:
        return 'print("PCA is off, so all", Z_train.shape[1], "features go on")'
    return f"""
        pca = comoment.PCA({job.threshold}).fit(Z_train)
        Z_train = pca.transform(Z_train)
        Z_test = pca.transform(Z_test)
        print(pca.n_components_, "of", len(names), "components kept")
        print("variance:", pca.explained_variance_ratio_.sum().round(3))"""


def choose(job: Job) -> str:
    exact = {
        "ols": "LinearRegression()",
        "ridge": f"Ridge({job.alpha})",
        "lasso": f"Lasso({job.alpha})",
    }
    # The same objective, in the terms of the regressor, which averages over the rows.
    penalty = {
        "ols": "",
        "ridge": f"alpha={job.alpha} / len(train)",
        "lasso": f"alpha={job.alpha}, l1_ratio=1",
    }
    iterative = f"GradientDescentRegressor({penalty[job.model]})"
    return f"""
        model = comoment.{exact[job.model] if job.solver == "exact" else iterative}
        print(model)"""


def optimise(job: Job) -> str:
    exact = '"no closed form, so solved by search"' if job.model == "lasso" else '"solved directly"'
    steps = '"steps:", model.n_iter_' if job.solver == "iterative" else exact
    return f"""
        model.fit(Z_train, y[train])
        print({steps})
        print("training R²:", round(model.score(Z_train, y[train]), 4))"""


def evaluate(job: Job) -> str:
    return """
        predicted = model.predict(Z_test)
        mse = np.mean((y[test] - predicted) ** 2)
        r2 = model.score(Z_test, y[test])
        print(f"test MSE: {mse:.4g}")
        print(f"test R²:  {r2:.4f}")"""


def trained(job: Job) -> str:
    return f"""
        effects = model.coef_{"" if job.threshold is None else " @ pca.components_"}
        weights = effects / scaler.scale_  # In the columns' own units.
        intercept = model.intercept_ - weights @ scaler.mean_
        print(f"{{intercept:12.4g}}  intercept")
        for weight, name in list(zip(weights, names))[:{COLUMNS_SHOWN}]:
            print(f"{{weight:12.4g}}  {{name}}")"""
