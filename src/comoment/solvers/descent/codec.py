"""A trained auto-encoder: rows to codes and back, and its place in a model file."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from comoment.archive import Archive
from comoment.errors import InputError
from comoment.runtime.devices import DENSE, allocate, beside, piece_cells
from comoment.shapes import DenseOrSparse, Indices, Matrix, Sparse, Vector
from comoment.solvers.descent.network import ACTIVATIONS, Architecture
from comoment.sources.arrays import float_type
from comoment.sources.rows import ArrayRows

_CELLS_AT_ONCE = 1 << 17


@dataclass(frozen=True, eq=False)
class Codec:
    """The network sees (x − centre) / scale. Its middle layer is the code."""

    architecture: Architecture
    parameters: Vector
    centre: Vector
    scale: Vector

    @property
    def n_components(self) -> int:
        return self.architecture.widths[self._middle]

    def transform(self, X: Matrix | Sparse) -> Matrix:
        return self._apply(X, encoding=True)

    def restore(self, codes: Matrix) -> Matrix:
        return self._apply(codes, encoding=False)

    def scaled(self, X: DenseOrSparse) -> Matrix:
        return ((X if isinstance(X, DENSE) else X.toarray()) - self.centre) / self.scale

    def errors(self, X: Matrix | Sparse) -> Vector:
        """Each column's mean squared error when X is rebuilt from its codes."""
        rows, squares = ArrayRows(X, self.transform(X).astype(np.float64)), np.zeros(X.shape[1])
        for piece in rows.pieces(8 * _CELLS_AT_ONCE):
            squares += np.square(self.restore(piece.y) - piece.X).sum(axis=0)
        return squares / len(rows)

    def recoded(self, shift: Vector, stretch: Vector, order: Indices) -> "Codec":
        """The same network, with its linear code turned into ((code − shift) · stretch)[order]."""
        parameters = self.parameters.copy()
        layers = self.architecture.layers(parameters)
        (into, biases), (out_of, next_biases) = layers[self._middle - 1 : self._middle + 1]
        next_biases += shift @ out_of
        into[:], biases[:] = (into * stretch)[:, order], ((biases - shift) * stretch)[order]
        out_of[:] = (out_of / stretch[:, None])[order]
        return replace(self, parameters=parameters)

    def saved(self) -> tuple[dict[str, Any], dict[str, Vector]]:
        """The metadata and the arrays of a model file."""
        arrays = {"parameters": self.parameters, "centre": self.centre, "scale": self.scale}
        return asdict(self.architecture), arrays

    @classmethod
    def from_saved(cls, archive: Archive, n_features: int | None) -> "Codec":
        widths, activations = (tuple(archive.metadata[key]) for key in ("widths", "activations"))
        arrays = [archive.arrays[key] for key in ("parameters", "centre", "scale")]
        codec = cls(Architecture(widths, activations), *arrays)
        if not (
            all(type(width) is int and width > 0 for width in widths)
            and widths == widths[::-1]
            and n_features in (None, widths[0])
            and len(widths) == 2 * codec._middle + 1 == len(activations) + 1 > 1
            and set(activations) <= ACTIVATIONS.keys()
            and codec.parameters.shape == (codec.architecture.n_parameters,)
            and codec.centre.shape == codec.scale.shape == widths[:1]
            and all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays)
            and codec.scale.min() > 0
        ):
            raise ValueError("its layers and arrays do not agree")
        return codec

    @property
    def _middle(self) -> int:
        return len(self.architecture.activations) // 2

    @np.errstate(all="ignore")
    def _apply(self, X: Matrix | Sparse, encoding: bool) -> Matrix:
        """Computed in float64, so that a row's result does not depend on the rows beside it."""
        shape, ends = self.architecture, (len(self.centre), self.n_components)
        inputs, outputs = ends if encoding else ends[::-1]
        if X.shape[1] != inputs:
            raise InputError(f"X has {X.shape[1]} columns, but this auto-encoder takes {inputs}.")
        part = slice(self._middle) if encoding else slice(self._middle, None)
        layers = shape.layers(beside(self.parameters, X).astype(np.float64))
        result = allocate((X.shape[0], outputs), X, float_type(X))
        step = max(64, piece_cells(X, _CELLS_AT_ONCE) // max(shape.widths))
        for rows in (slice(start, start + step) for start in range(0, len(result), step)):
            block = self.scaled(X[rows]) if encoding else X[rows]
            if not np.isfinite(block.sum()):
                ArrayRows.of(X).require_finite()
            output = shape.forward(layers, block, part)[-1]
            result[rows] = output if encoding else output * self.scale + self.centre
        return result
