"""A least-squares fit's residuals, and their products with the columns, to about 30 digits.

A tile of rows is held by columns, so that every inner loop runs along whole registers.
"""

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.shapes import Matrix, Vector

TILE_ROWS = 128


@kernel()
def _load(tile: Matrix, X: Matrix, y: Matrix, start: int) -> int:
    """Copy rows of [X, y], with zeros beyond the last, and return how many there were."""
    count, d = min(TILE_ROWS, len(X) - start), X.shape[1]
    for j in range(d + y.shape[1]):
        target = tile[j]
        if j < d:
            source = X[start:, j]
            for i in range(count):
                target[i] = source[i]
        else:
            for i in range(count):
                target[i] = y[start + i, j - d]
        for i in range(count, TILE_ROWS):
            target[i] = 0.0
    return count


@kernel()
def residual_products(
    sums: Matrix, tile: Matrix, X: Matrix, y: Matrix, weights: Vector, high: Vector, low: Vector
) -> float:
    """For r = [X, y, 1] (high + low), find [X, y, 1]ᵀWr, and return rᵀWr.

    `sums` starts as zeros, and `sums[:, j, 0]` ends as the j-th product's high and low parts.
    The tile has two spare rows.
    """
    size, squares = len(high), 0.0
    upper, lower = tile[size], tile[size + 1]
    for index in range((len(X) + TILE_ROWS - 1) // TILE_ROWS):
        start = index * TILE_ROWS
        count, own_weights = _load(tile, X, y, start), weights[start:]
        for i in range(TILE_ROWS):
            tile[size - 1, i], upper[i], lower[i] = i < count, 0.0, 0.0
        for j in range(size):
            column, a, b = tile[j], high[j], low[j]
            for i in range(TILE_ROWS):
                upper[i], lower[i] = _add_product(upper[i], lower[i], column[i], a, b)
        for i in range(count):
            value, rest = _add_product(upper[i], 0.0, 1.0, lower[i], 0.0)
            upper[i], lower[i] = _add_product(0.0, 0.0, own_weights[i], value, rest)
            squares += value * upper[i]
        for j in range(size):
            column, first, second = tile[j], sums[0, j], sums[1, j]
            for i in range(TILE_ROWS):
                first[i], second[i] = _add_product(
                    first[i], second[i], column[i], upper[i], lower[i]
                )
    for j in range(size):
        _collect(sums[0, j], sums[1, j])
    return squares


@kernel()
def _collect(high: Vector, low: Vector) -> None:
    """Add all the pairs into the first, and leave its `high` the nearest float to their sum."""
    half = TILE_ROWS // 2
    while half:
        for i in range(half):
            high[i], low[i] = _add_product(high[i], low[i], 1.0, high[half + i], low[half + i])
        half //= 2
    high[0], low[0] = _add_product(high[0], 0.0, 1.0, low[0], 0.0)


@kernel()
def _add_product(high: float, low: float, x: float, a: float, b: float) -> tuple[float, float]:
    """(high + low) + x (a + b), with the errors of the product and of the sum kept in `low`."""
    product = x * a
    total = high + product
    share = total - high
    lost = (high - (total - share)) + (product - share)
    return total, low + (lost + (kernels.intrinsics.fused(x, a, -product) + x * b))
