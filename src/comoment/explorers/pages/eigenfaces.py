"""A face is the mean face plus a mixture of components."""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Annotated, Self

import numpy as np

from comoment.explorers.controls import Slider
from comoment.explorers.explorer import Explorer, Pointer, button
from comoment.explorers.formulas import Formula
from comoment.explorers.geometry import handle
from comoment.explorers.tables import example
from comoment.explorers.view import Panel, Reading, View
from comoment.plurals import counted
from comoment.present.chart import Chart, Scale
from comoment.present.charts.components import images
from comoment.present.marks import Line
from comoment.present.wording import percent
from comoment.shapes import Matrix, Vector

_SHAPE, _FACES, _PIXELS = (56, 46), 248, 56 * 46
_FIXED = (1, 20, 40, 50, 80)
_LEADING = 7


@lru_cache(4)
def _rebuilt(face: int) -> tuple[Vector, Matrix, Vector]:
    """The face's scores, and for each K what its first K rebuild and their error."""
    original = example("faces").X[[face]]
    scores = example("faces").pca.transform(original)
    rebuilt = example("faces").pca.restore(np.tri(_FACES, _FACES, -1) * scores)
    return scores[0], rebuilt, np.sqrt(np.mean((rebuilt - original) ** 2, axis=1)).round(9)


def _gallery(faces: Matrix, captions: list[str], title: str) -> Chart:
    pictures = images(list(faces.clip(0, 255).reshape(-1, *_SHAPE)), captions)
    marks = [replace(mark, domain=(0, 255)) for mark in pictures.marks[:-1]]  # type: ignore[call-arg]
    return replace(pictures, marks=[*marks, pictures.marks[-1]], title=title)


@lru_cache(4)
def _ladder(face: int) -> Chart:
    faces = np.vstack([_rebuilt(face)[1][list(_FIXED)], example("faces").X[face]])
    return _gallery(faces, [*(f"K = {K}" for K in _FIXED), "original"], "More and more components")


@cache
def _basis() -> dict[str, Panel]:
    pca = example("faces").pca
    captions = [percent(share, 0) for share in pca.ratios[:_LEADING]]
    pictures = list(pca.axes.T[:_LEADING].reshape(-1, *_SHAPE))
    leading = images(pictures, captions, columns=_LEADING, signed=True)
    caption = (
        "Each has its share of the variance. As its score rises, red lightens and blue darkens."
    )
    mean = images([pca.columns.mean.reshape(_SHAPE)], columns=1)
    return {
        "mean": Panel(replace(mean, title="Mean face"), 0.137),
        "leading": Panel(replace(leading, title="Leading components", caption=caption)),
    }


class Eigenfaces(Explorer):
    title = "Eigenfaces"
    summary = "Rebuild a face from the mean and a few dozen numbers."
    advice = (
        "Slide K up from 0. How many components does it take before you would know this person?"
    )
    cover = "pair", ""
    tour = (
        ("k=0", "With no components, every face is the mean face."),
        ("k=5", "The first few set the lighting, the hair and the shape of the head."),
        ("k=50", "Fifty numbers stand in for 2,576 pixels, and the person is plain to see."),
        ("k=247", "With all 247 the copy is exact, but the components cost more than they save."),
    )

    face: Annotated[int, Slider("Face", 1, _FACES)] = 1
    k: Annotated[int, Slider("Components, K", 0, _FACES - 1)] = 60

    @button("Another face")
    def another(self) -> Self:
        return replace(self, face=(self.face + 36) % _FACES + 1)

    def dragged(self, at: Pointer) -> Self:
        return replace(self, k=round(at.x))

    clicked = dragged

    def view(self) -> View:
        faces, K = example("faces"), self.k
        original, (scores, rebuilt, errors) = faces.X[self.face - 1], _rebuilt(self.face - 1)
        saved = 1 - (K * (_FACES + _PIXELS) + _PIXELS) / (_FACES * _PIXELS)
        kept = faces.pca.ratios[:K].sum()
        marks = [Line(np.arange(_FACES), errors, key="errors"), handle([K, errors[K]], "k")]
        x, y = Scale("components, K", format="integer"), Scale("RMS error, in grey levels")
        pair = _gallery(np.vstack([original, rebuilt[K]]), ["original", f"K = {K}"], "Rebuilt")
        terms = [r"+ ?? \, v_1", r"+ ?? \, v_2", r"+ \cdots + ?? \, v_{?}"][:K]
        return View(
            [
                {"pair": pair, "error": Chart(marks, x, y, title="Error", clickable=True)},
                {"ladder": _ladder(self.face - 1)},
                _basis(),
            ],
            [
                Reading("RMS error", errors[K], "np.sqrt(np.mean((rebuilt - face) ** 2))"),
                Reading("Variance kept", kept, "pca.explained_variance_ratio_[:K].sum()", percent),
                Reading("Storage saved", saved, "1 - (K * (n + d) + d) / (n * d)", percent),
            ],
            f"Each face is now {counted(K, 'number')}, in place of {_PIXELS:,} pixels. "
            f"With the mean and the components, "
            f"which all {_FACES} faces share, the set takes {percent(1 - saved)} "
            "of its first size.",
            [
                Formula(
                    "The rebuilt face",
                    " & ".join([r"\hat{x} = \mu", *terms]),
                    *scores[: min(K, 2)],
                    *([scores[K - 1], K] if K > 2 else []),
                ),
                Formula(
                    "Storage, as a share of the pixels",
                    r"\frac{K (n + d) + d}{n d} & = \frac{? \times ? + ?}{?} = ?",
                    *(K, _FACES + _PIXELS, _PIXELS, _FACES * _PIXELS, 1 - saved),
                ),
            ],
            f"{faces.code}\n"
            f"(n, d), K, face = X.shape, {K}, X[{self.face - 1}]\n"
            "pca = comoment.PCA().fit(X)\n"
            "scores = pca.transform([face])[0]\n"
            "rebuilt = pca.mean_ + scores[:K] @ pca.components_[:K]",
            faces.about,
        )
