"""Singular values that keep their own digits when the columns differ greatly in size."""

import numpy as np

from comoment.shapes import Matrix, Vector

# Above this ratio to the largest, an ordinary SVD leaves a singular value ten digits.
_RESOLVED = 1e-6
_WORTH_NUDGING = 24
# Down to this ratio its vectors can be mended, and one term of a rotation serves up to this angle.
_MENDED, _NULL_ANGLE = 1e-13, 1e-7
# Up to this angle, three terms of a rotation's series are orthogonal to within rounding.
_SLIGHT_ANGLE = 2e-4
_UNCOUPLED, _MOST_NUDGES = 1e-15, 3


def graded_svd(A: Matrix) -> tuple[Vector, Matrix]:
    """The singular values of A, largest first, and all its right singular vectors as columns.

    A wide A gets zeros for the values that it lacks.
    """
    n_rows, n_columns = A.shape
    lacking = max(0, n_columns - n_rows)
    lengths = np.linalg.norm(A, axis=0)
    lengths = lengths[lengths > 0]
    _, values, transposed = np.linalg.svd(A, full_matrices=lacking > 0)
    values = np.append(values, np.zeros(lacking))
    even = len(lengths) == 0 or lengths.min() > 100 * _RESOLVED * lengths.max()
    rank = min(n_rows, len(lengths))
    if even or values[rank - 1] > _RESOLVED * values[0]:
        return values, transposed.T
    if rank >= _WORTH_NUDGING and (found := _mended(A, transposed.T, rank)):
        return found
    from scipy.linalg.lapack import dgejsv

    A = np.pad(A, ((0, lacking), (0, 0)))
    # Jacobi's method: accurate under column scaling (joba), V alone (jobu, jobv), any range (jobr).
    values, _, vectors, work, _, status = dgejsv(A, joba=0, jobu=3, jobv=0, jobr=0, jobp=0)
    if status != 0:
        raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
    return values * (work[0] / work[1]), vectors


def svd_from_products(products: Matrix, lengths: Vector) -> tuple[Vector, Matrix]:
    """The singular values and right vectors of Z, from ZᵀZ and the `lengths` of Z's columns.

    Squaring loses nothing if no short column leans on a long one, as when Z has been turned by
    the eigenvectors of its first, rough products.
    """
    divisors = np.where(lengths > 0, lengths, 1.0)
    if len(products) >= _WORTH_NUDGING and (found := _nudged(products, divisors)):
        return found
    scaled = products / divisors / divisors[:, None]
    try:
        root = np.linalg.cholesky(scaled)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(scaled)
        root = vectors * np.sqrt(np.maximum(values, 0.0))
    turn, singular, _ = np.linalg.svd(root * lengths[:, None])
    return singular, turn


@np.errstate(all="ignore")
def _mended(A: Matrix, rough: Matrix, rank: int) -> tuple[Vector, Matrix] | None:
    """From an ordinary SVD's vectors, if they are near. Those after the first `rank` are null.

    A short column of A V is rounded by a share of its own length, as the long columns of A have
    almost no part in it.
    """
    turned, null = A @ rough[:, :rank], rough[:, rank:]
    products = turned.T @ turned
    if not (found := _nudged(products, np.sqrt(products.diagonal()))):
        return None
    singular, turn = found
    angles = turn.T @ (turned.T @ (A @ null)) / singular[:, None] ** 2
    if not (np.linalg.norm(angles) < _NULL_ANGLE and singular[-1] > _MENDED * singular[0]):
        return None
    vectors = rough[:, :rank] @ turn
    vectors = np.hstack([vectors + null @ angles.T, null - vectors @ angles])
    return np.pad(singular, (0, null.shape[1])), vectors


@np.errstate(all="ignore")
def _nudged(products: Matrix, lengths: Vector) -> tuple[Vector, Matrix] | None:
    """Jacobi's rotations all at once, in a fifth of an SVD's time. None unless all are slight."""
    turn = None
    for _ in range(_MOST_NUDGES):
        squares, angles = products.diagonal(), (products + products.T) / 2
        np.fill_diagonal(angles, 0.0)
        couplings = angles / lengths / lengths[:, None]
        # Equal values need no turning apart, and would ask for any angle.
        angles /= np.where(np.abs(couplings) < _UNCOUPLED, np.inf, squares - squares[:, None])
        if not (size := np.linalg.norm(angles)) < _SLIGHT_ANGLE:
            return None
        # What a step leaves is of the second order.
        last = max(size, np.linalg.norm(couplings)) ** 2 < _UNCOUPLED
        step = angles if last else angles - angles.T @ angles / 2
        np.fill_diagonal(step, 1 + step.diagonal())
        turn = step if turn is None else turn @ step
        if last:
            singular = np.sqrt(np.maximum(squares, 0.0))
            order = np.argsort(-singular)
            return singular[order], turn[:, order]
        products = step.T @ products @ step
    return None
