"""What is kept of earlier batches, so that a PCA fed in pieces equals one fed all at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from comoment.plan import choose_route
from comoment.shapes import Matrix, Vector
from comoment.solvers.spectrum import Spectrum, feature_spectrum
from comoment.sources.rows import ArrayRows, Rows
from comoment.summary.comoments import Summary
from comoment.summary.directions import ProductsAlong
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
            spectrum = feature_spectrum(before, None, self.earlier.scale, needed=1)
        root = (spectrum.vectors * np.sqrt(spectrum.values)).T
        if self.earlier.scale is not None:
            root *= self.earlier.scale
        gap = (before.origin - self.merged.origin) + (before.offset - self.merged.offset)
        return np.vstack([root * ~before.constant, gap * before.weight**0.5])


def features_of(summary: Summary) -> Summary:
    return summary.select(range(summary.n_features)) if summary.n_targets else summary


def appended(held: ArrayRows | None, batch: ArrayRows) -> ArrayRows:
    """A copy of both sets of rows, for as long as they are smaller than their summary."""
    batch.require_finite()
    parts = [part.gathered() for part in (held, batch) if part is not None]
    if any(part.sparse for part in parts):
        from scipy import sparse

        X = sparse.vstack([sparse.csr_array(part.X) for part in parts], format="csr")
    else:
        X = np.concatenate([part.X for part in parts])
    weights = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
    return ArrayRows(X, np.empty((X.shape[0], 0)), np.concatenate(weights), batch.names)


def is_wide(rows: ArrayRows) -> bool:
    return choose_route(len(rows), rows.n_features).route != "summary"
