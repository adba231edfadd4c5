"""Products with a symmetric matrix held as tiles, each of which serves its mirror image too."""

from comoment import kernels
from comoment.kernels.kernel import kernel
from comoment.kernels.lanes import aligned_zeros
from comoment.shapes import Indices, Matrix, Vector

# A tile's rows are taken so many at a time. Those beyond its last must hold zeros.
RUN = 4


def symmetric_rows(tiles: Matrix, corners: Indices, block: Matrix) -> Matrix:
    """block K, over the square tiles of K that `corners` lists.

    A row of `corners` holds a tile's index, first row, first column and number of rows.
    """
    count, size = block.shape
    vectors, result = aligned_zeros(2, count + count % 2, size // 8 * 8 + 16)
    vectors[:count, :size] = block
    _add_tiles(tiles, corners, vectors, result)
    return result[:count, :size]


@kernel(fastmath={"contract", "reassoc", "nsz"})
def _add_tiles(tiles: Matrix, corners: Indices, vectors: Matrix, result: Matrix) -> None:
    for place in range(len(corners)):
        index, top, left, n_rows = corners[place]
        width, mirrored = n_rows if top == left else tiles.shape[2], top != left
        for start in range(0, n_rows, RUN):
            rows, i = tiles[index, start:], top + start
            for first in range(0, len(vectors), 2):
                # Each pair of vectors asks for its share of the next run.
                ahead = RUN + first * RUN // len(vectors), RUN + (first + 2) * RUN // len(vectors)
                kernels.intrinsics.prefetch(rows, ahead[0], ahead[1])
                u, v, to_u, to_v = (
                    vectors[first],
                    vectors[first + 1],
                    result[first],
                    result[first + 1],
                )
                u_in, v_in, u_out, v_out = u[left:], v[left:], to_u[left:], to_v[left:]
                ua, ub, uc, ud = _run(u, i, mirrored)
                va, vb, vc, vd = _run(v, i, mirrored)
                au = bu = cu = du = av = bv = cv = dv = 0.0
                for j in range(width):
                    a, b, c, d, x, y = (
                        rows[0, j],
                        rows[1, j],
                        rows[2, j],
                        rows[3, j],
                        u_in[j],
                        v_in[j],
                    )
                    au, bu, cu, du = au + a * x, bu + b * x, cu + c * x, du + d * x
                    av, bv, cv, dv = av + a * y, bv + b * y, cv + c * y, dv + d * y
                    u_out[j] += a * ua + b * ub + c * uc + d * ud
                    v_out[j] += a * va + b * vb + c * vc + d * vd
                _add_run(to_u, i, au, bu, cu, du)
                _add_run(to_v, i, av, bv, cv, dv)


@kernel()
def _run(vector: Vector, i: int, factor: float) -> tuple[float, float, float, float]:
    return (
        vector[i] * factor,
        vector[i + 1] * factor,
        vector[i + 2] * factor,
        vector[i + 3] * factor,
    )


@kernel()
def _add_run(vector: Vector, i: int, a: float, b: float, c: float, d: float) -> None:
    vector[i] += a
    vector[i + 1] += b
    vector[i + 2] += c
    vector[i + 3] += d
