"""Correct digits on NIST's certified regressions: `python -m benchmarks.nist FOLDER`."""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

# What the exact solution reaches once the inputs are rounded to float64.
BEST_DIGITS = {
    **{"Norris": 14.1, "Pontius": 13.5, "NoInt1": 14.7, "NoInt2": 15, "Filip": 7.6},
    **{"Longley": 14.6, "Wampler1": 15, "Wampler2": 13.2, "Wampler3": 15, "Wampler4": 15},
    "Wampler5": 15,
}


def nist_problem(folder: Path, name: str) -> tuple[Any, Any, dict[str, Any]]:
    certified = json.loads((folder / "certified.json").read_text())["linear"][name]
    table = np.genfromtxt(folder / certified["file"], delimiter=",", names=True)
    X = np.column_stack([table[column] for column in certified["predictors"]])
    if X.shape[1] == 1:
        X = X ** np.arange(1, certified["degree"] + 1)
    return X, table["y"], certified


def digits(found: Any, certified: Any) -> float:
    """The worst value's log relative error, or absolute where the certified value is zero."""
    exact = np.array(certified, dtype=float)
    error = np.max(np.abs(found - exact) / np.where(exact == 0, 1, np.abs(exact)))
    return float(np.clip(-np.log10(max(error, 1e-15)), 0, 15)) + 0.0


def main(folder: Path) -> None:
    import statsmodels.api as sm
    from sklearn.linear_model import LinearRegression

    import comoment

    warnings.simplefilter("ignore")
    print("| Problem | Best possible | comoment | scikit-learn | statsmodels |", end="")
    print(" comoment SE | statsmodels SE |\n|---" + "|--:" * 6 + "|")
    for name, best in BEST_DIGITS.items():
        X, y, certified = nist_problem(folder, name)
        intercept = certified["intercept"]
        ours = comoment.LinearRegression(fit_intercept=intercept).fit(X, y).summary()
        learned = LinearRegression(fit_intercept=intercept).fit(X, y)
        modelled = sm.OLS(y, sm.add_constant(X) if intercept else X).fit()
        answers = ours["coefficient"], [learned.intercept_] * intercept + [*learned.coef_]
        cells = [digits(found, certified["coefficients"]) for found in (*answers, modelled.params)]
        cells += [
            digits(se, certified["standard_deviations"]) for se in (ours["std_error"], modelled.bse)
        ]
        print(f"| {name} | {best:.1f} | {' | '.join(f'{cell:.1f}' for cell in cells)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
