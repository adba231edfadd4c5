"""What is kept of earlier batches, so that a PCA fed in pieces equals one fed all at once."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from comoment.plan import choose_route
from comoment.runtime.device_array import DeviceArray
from comoment.shapes import EPSILON, Matrix, Vector
from comoment.solvers.balanced import Spectrum
from comoment.solvers.pca.square import Square
from comoment.sources.inputs import AnyRows
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary, in_units
from comoment.summary.directions import ProductsAlong
from comoment.summary.kernel_input import widened
from comoment.summary.scan import scan


@dataclass(frozen=True, slots=True, eq=False)
class History:
    """The summary of the rows so far, and their spectrum, which holds small directions better.

    A spectrum that is absent, or lacks vectors, would hold nothing that the summary does not.
    """

    summary: Summary
    spectrum: Spectrum | None
    scale: Vector | None

    def extended(self, batch: Rows | Summary) -> tuple[Summary, Rows | None]:
        """The summary with the batch added, and a stand-in for all the rows if there is one."""
        if isinstance(batch, Summary):
            return features_of(self.summary) + features_of(batch), None
        merged = features_of(self.summary) + scan(batch)
        resolved = self.spectrum is None or self.spectrum.resolved
        return merged, _Continued(self, batch, merged) if resolved else None


@dataclass(frozen=True, slots=True)
class _Continued:
    """Rows for a second pass, of which the earlier ones are a matrix with the same products."""

    earlier: History
    batch: Rows
    merged: Summary

    def reduce(self, work: Any, merge: Callable[[Any, Any], Any]) -> Any:
        assert isinstance(work, ProductsAlong)
        return merge(self.batch.reduce(work, merge), work.of_centred(self._earlier_rows()))

    def _earlier_rows(self) -> Matrix:
        before, spectrum = features_of(self.earlier.summary), self.earlier.spectrum
        if spectrum is None or spectrum.vectors.shape[1] < before.n_features:
            scale = self.earlier.scale
            products = before.comoments if scale is None else in_units(before.comoments, scale)
            root = Square(products, with_scipy=False).root()
        else:
            root = (spectrum.vectors * np.sqrt(spectrum.values)).T
        if self.earlier.scale is not None:
            root *= self.earlier.scale
        gap = (before.origin - self.merged.origin) + (before.offset - self.merged.offset)
        return np.vstack([root * ~before.constant, gap * before.weight**0.5])


Seen = History | Summary | ArrayRows


def with_batch(
    seen: Seen | None, batch: AnyRows | Summary
) -> tuple[ArrayRows | Summary, Rows | None]:
    """All the rows so far: themselves while they are fewer than the columns, or a summary.

    A summary comes with rows for a second pass, if there are any.
    """
    if isinstance(seen, History):
        return seen.extended(batch)
    in_memory = isinstance(batch, ArrayRows) and not isinstance(batch.X, DeviceArray)
    if seen is None and not in_memory and not isinstance(batch, Summary):
        return scan(batch), batch
    if not (in_memory and isinstance(batch, ArrayRows)) or isinstance(seen, Summary):
        parts = [part for part in (seen, batch) if part is not None]
        summaries = [part if isinstance(part, Summary) else scan(part) for part in parts]
        return sum(map(features_of, summaries[1:]), features_of(summaries[0])), None
    tall = choose_route(len(batch), batch.n_features).route == "summary"
    if seen is None and tall and varies(summary := scan(batch)):
        return summary, batch
    batch.require_finite()
    return joined([batch] if seen is None else [seen, batch]), None


def varies(source: ArrayRows | Summary) -> bool:
    if isinstance(source, Summary):
        return not source.constant[: source.n_features].all()
    return bool((source.X.max(axis=0) != source.X.min(axis=0)).sum())


def features_of(summary: Summary) -> Summary:
    return summary.select(range(summary.n_features)) if summary.n_targets else summary


def joined(batches: Sequence[ArrayRows]) -> ArrayRows:
    """A copy of them all. A column is as coarse as it is in any of them."""
    parts = [part.gathered() for part in batches]
    if any(part.sparse for part in parts):
        from scipy import sparse

        tables = [part.X if part.sparse else widened(part.X) for part in parts]
        X = sparse.vstack([sparse.csr_array(table) for table in tables], format="csr")
    else:
        X = np.concatenate([part.X for part in parts])
    weights = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
    weighted = any(part.weights is not None for part in parts)
    rows = ArrayRows.of(X, np.concatenate(weights) if weighted else None, parts[-1].names)
    coarsest = functools.reduce(np.maximum, (part.resolution for part in parts))
    if np.any(coarsest > rows.resolution):
        return replace(rows, singles=np.broadcast_to(coarsest > EPSILON, rows.n_features))
    return rows
