"""Saved models that turn each row into a few scores."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from comoment.archive import Archive, Location
from comoment.errors import Notice
from comoment.shapes import Mask, Matrix, Vector
from comoment.solvers.kernel.components import KernelComponents
from comoment.solvers.kernel.functions import KERNELS, Kernel
from comoment.solvers.pca.components import Columns, Components
from comoment.solvers.pca.limits import control_limits, has_limits
from comoment.sources.tables import Schema
from comoment.workflow.batches import Batch
from comoment.workflow.encoding import Encoding
from comoment.workflow.models import TableModel
from comoment.workflow.stored import (
    stored_array,
    stored_diagnostics,
    stored_rows,
    stored_scale,
    stored_spectrum,
)


@dataclass(frozen=True, eq=False, repr=False)
class ProjectionModel(TableModel):
    prefix: ClassVar[str] = "PC"

    @abstractmethod
    def scores(self, X: Matrix) -> Matrix:
        """For rows of the features in their original units, with no gaps."""

    @property
    @abstractmethod
    def k(self) -> int: ...

    @property
    def score_names(self) -> list[str]:
        return [f"{self.prefix}{at + 1}" for at in range(self.k)]

    def transform(self, data: Any, **reading: Any) -> Matrix:
        """The scores of a frame or a file, whose columns are matched by name."""
        batches = self.batches(self.open(data, **reading))
        return np.concatenate([self.scores(self.encoding.matrix(batch)) for batch in batches])

    def outputs(self, batch: Batch, level: float) -> Mapping[str, Vector | Mask]:
        return self._named(self.scores(self.encoding.matrix(batch)))

    def _named(self, scores: Matrix) -> dict[str, Vector]:
        return dict(zip(self.score_names, scores.T, strict=True))

    def __repr__(self) -> str:
        return f"<{self.kind} model: {len(self.features):,} features to {self.k:,} scores>"


@dataclass(frozen=True, eq=False, repr=False)
class PCAModel(ProjectionModel):
    """With `training`, rows are judged by the control limits for rows that were fitted."""

    kind: ClassVar[str] = "pca"

    components: Components
    training: bool = False

    @property
    def k(self) -> int:
        return self.components.k

    def scores(self, X: Matrix) -> Matrix:
        return self.components.transform(X)

    def outputs(self, batch: Batch, level: float) -> Mapping[str, Vector | Mask]:
        model, X = self.components, self.encoding.matrix(batch)
        scores = model.transform(X)
        t2, q = model.t2(scores), model.q(X, scores)
        outputs: dict[str, Any] = self._named(scores) | {"t2": t2, "q": q}
        if has_limits(model):
            limits = control_limits(model, 1 - level, training=self.training)
            outputs |= {"high_t2": t2 > limits.t2, "high_q": q > limits.q}
        return outputs

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        model, columns = self.components, self.components.columns
        arrays = {"mean": columns.mean, "variances": columns.variances, "axes": model.axes}
        arrays |= {"spectrum": model.spectrum, "beyond": np.array(model.beyond)}
        arrays |= {} if columns.scale is None else {"scale": columns.scale}
        return {"rows": columns.count, "diagnostics": asdict(model.diagnostics)}, arrays

    @classmethod
    def _restored(cls, schema: Schema, encoding: Encoding, archive: Archive) -> Self:
        d, n = len(encoding.centre), stored_rows(archive)
        mean, variances = (stored_array(archive, name, d) for name in ("mean", "variances"))
        scale = stored_scale(archive, d) if "scale" in archive.arrays else None
        axes, spectrum = stored_array(archive, "axes", d, None), stored_spectrum(archive)
        if not (0 < axes.shape[1] <= len(spectrum) and variances.sum() > 0):
            raise ValueError("its components and variances do not match")
        columns = Columns(mean, scale, variances, n, n, n - 1)
        beyond = tuple(stored_array(archive, "beyond", 3))
        diagnostics = stored_diagnostics(archive)
        return cls(schema, encoding, Components(columns, axes, spectrum, diagnostics, beyond))


@dataclass(frozen=True, eq=False, repr=False)
class KernelModel(ProjectionModel):
    """The kernel sees (row − shift) / scale."""

    kind: ClassVar[str] = "kernel-pca"

    shift: Vector
    scale: Vector
    components: KernelComponents

    @property
    def k(self) -> int:
        return self.components.k

    def scores(self, X: Matrix) -> Matrix:
        return self.components.transform((X - self.shift) / self.scale)

    def save(self, path: Location) -> None:
        super().save(path)
        message = (
            f"{path} holds {len(self.components.basis):,} of the table's rows, since a kernel "
            "compares new rows with them. Share it only as you would share the data."
        )
        warnings.warn(message, Notice, stacklevel=2)

    def _stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        model = self.components
        metadata = {"rows": model.n_rows, "kernel": model.kernel.settings(), "trace": model.trace}
        metadata |= {"rows_held": len(model.basis), "diagnostics": asdict(model.diagnostics)}
        arrays = {"shift": self.shift, "scale": self.scale, "basis": model.basis}
        arrays |= {"centre": model.centre, "coefficients": model.coefficients}
        return metadata, arrays | {"spectrum": model.eigenvalues}

    @classmethod
    def _restored(cls, schema: Schema, encoding: Encoding, archive: Archive) -> Self:
        d, settings = len(encoding.centre), dict(archive.metadata["kernel"])
        name = KERNELS[KERNELS.index(settings.pop("name"))]
        gamma, degree, coef0 = (float(settings[key]) for key in ("gamma", "degree", "coef0"))
        kernel = Kernel(name, gamma, degree, coef0)
        basis, values = stored_array(archive, "basis", None, d), stored_spectrum(archive)
        if not len(basis):
            raise ValueError("it holds no rows")
        components = KernelComponents(
            kernel,
            basis,
            stored_array(archive, "centre", len(basis)),
            stored_array(archive, "coefficients", len(basis), len(values)),
            values,
            float(archive.metadata["trace"]),
            stored_rows(archive),
            stored_diagnostics(archive),
        )
        shift = stored_array(archive, "shift", d)
        return cls(schema, encoding, shift, stored_scale(archive, d), components)
