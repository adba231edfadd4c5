"""From scores back to rows, by kernel ridge regression (Bakır, Weston and Schölkopf, 2004)."""

from dataclasses import dataclass

import numpy as np

from comoment.errors import InputError
from comoment.runtime.devices import fetch
from comoment.shapes import Matrix, Vector
from comoment.solvers.kernel.components import kernel_times, require_memory
from comoment.solvers.kernel.functions import Against, Kernel, require_finite_kernel
from comoment.summary.affine import project_rows


@dataclass(frozen=True, slots=True, eq=False)
class Preimages:
    """rows = kernel(scores, known) @ coefficients + intercept. A linear kernel needs no `known`."""

    kernel: Kernel
    known: Matrix
    coefficients: Matrix
    intercept: Vector

    def restore(self, scores: Matrix) -> Matrix:
        if self.kernel.name == "linear":
            return project_rows(scores, self.coefficients, None, self.intercept)
        centre = np.zeros(len(self.known))
        rows = kernel_times(Against(self.kernel, self.known), scores, self.coefficients, centre)
        return rows + self.intercept


def require_preimages_fit(n_rows: int, kernel: Kernel, option: str) -> None:
    n_bytes = 0 if kernel.name == "linear" else 16 * n_rows**2
    require_memory(n_bytes, f"learning pre-images from {n_rows:,} rows", f"Pass {option}.")


def learn_preimages(kernel: Kernel, scores: Matrix, rows: Matrix, alpha: float) -> Preimages:
    """Regress the rows, less their mean, on their scores: the penalty then pulls to the mean."""
    rows = fetch(rows)  # The coefficients are as large as the rows, and are kept here.
    mean = rows.mean(axis=0, dtype=np.float64)
    if kernel.name == "linear":
        middle = scores.mean(axis=0)
        coefficients = np.linalg.lstsq(scores - middle, rows - mean)[0]
        return Preimages(kernel, scores, coefficients, mean - middle @ coefficients)
    matrix = Against(kernel, scores)()
    require_finite_kernel(matrix)
    matrix[np.diag_indices(len(matrix))] += alpha
    try:
        return Preimages(kernel, scores, np.linalg.solve(matrix, rows - mean), mean)
    except np.linalg.LinAlgError as error:
        raise InputError(
            f"alpha={alpha:g} leaves the pre-images undetermined. Raise it."
        ) from error
