"""The second pass for the folds of a large, ill-conditioned table.

Co-moments lose a direction that is under a hundred-millionth of the largest. A QR keeps it, and
its triangle gives a few weighted rows that stand for all the others in any least-squares sum.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from comoment.shapes import Matrix
from comoment.solvers.spectrum import balanced_spectrum
from comoment.sources.rows import ArrayRows
from comoment.summary.comoments import Summary
from comoment.summary.scan import scan
from comoment.summary.triangle import stack_triangles, triangular_factor
from comoment.workflow.batches import Batches
from comoment.workflow.cluster import over_partitions
from comoment.workflow.design import Design
from comoment.workflow.encoded import EncodedRows, encode
from comoment.workflow.encoding import Encoding

# Cross-validation wants seven digits of an eigenvalue, which co-moments have down to this share.
_TRUSTED = 1e-9


class Share(NamedTuple):
    """Some parts of the table, as one round encodes them."""

    encoding: Encoding
    parts: Sequence[int]
    summary: Summary


def is_ill_conditioned(design: Design, encoding: Encoding, summary: Summary) -> bool:
    """Columns that are exactly redundant need no QR, and a sample tells which kind these are."""
    d = summary.n_features
    varied = np.flatnonzero(summary.comoments.diagonal()[:d] > 0)
    correlation = summary.select(varied).correlation()
    largest = np.abs(correlation).sum(axis=0).max(initial=0)
    try:
        np.linalg.cholesky(correlation - _TRUSTED * largest * np.eye(len(varied)))
    except np.linalg.LinAlgError:
        rows = encode(encoding, design.sampler.few(4 * d + 100))
        sampled = balanced_spectrum(scan(rows), rows, trusted=_TRUSTED)
        return sampled.spectrum.condition_number**-2 < _TRUSTED
    return False


def condensed(batches: Batches, shares: Sequence[Share]) -> list[ArrayRows]:
    """For each share, a few rows with its weight, means and co-moments. All take one pass."""

    def stacked(upper: list[Matrix], lower: list[Matrix]) -> list[Matrix]:
        return list(map(stack_triangles, upper, lower))

    def triangles(own: Batches) -> list[Matrix]:
        found: list[Matrix] = [np.empty((0, len(share.summary.origin))) for share in shares]
        for batch in own:
            for at, (encoding, parts, summary) in enumerate(shares):
                for piece in EncodedRows([batch], encoding, parts):
                    found[at] = stack_triangles(found[at], triangular_factor(piece, summary))
        return found

    pairs = zip(shares, over_partitions(batches, triangles, stacked), strict=True)
    return [_stand_ins(share.summary, triangle) for share, triangle in pairs]


def _stand_ins(summary: Summary, triangle: Matrix) -> ArrayRows:
    """The mean, plus and minus each row of the triangle."""
    steps = triangle * (len(triangle) / summary.weight) ** 0.5
    cells = summary.origin + (summary.offset + np.vstack([steps, -steps]))
    X, y = np.hsplit(cells, [summary.n_features])
    return ArrayRows(X, y, np.full(len(cells), summary.weight / len(cells)))
