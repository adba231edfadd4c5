"""Every explorer, by its name in a link, in teaching order."""

from comoment.explorers.explorer import Explorer
from comoment.explorers.pages.autoencoder import AutoEncoding
from comoment.explorers.pages.covariance import CovarianceAndCorrelation
from comoment.explorers.pages.descent import GradientDescent
from comoment.explorers.pages.eigenfaces import Eigenfaces
from comoment.explorers.pages.kernel import KernelComponents
from comoment.explorers.pages.matrix import DataMatrix
from comoment.explorers.pages.pca import StepByStep
from comoment.explorers.pages.pipeline import Pipeline
from comoment.explorers.pages.projection import Projection
from comoment.explorers.pages.pseudorandom import Pseudorandom
from comoment.explorers.pages.race import LearningRateRace
from comoment.explorers.pages.regression import Regression
from comoment.explorers.pages.regularisation import Regularisation
from comoment.explorers.pages.scree import Scree
from comoment.explorers.pages.secretary import Secretary

SECTIONS: dict[str, dict[str, type[Explorer]]] = {
    "Data": {"matrix": DataMatrix, "covariance": CovarianceAndCorrelation},
    "Dimensionality reduction": {
        "projection": Projection,
        "pca": StepByStep,
        "scree": Scree,
        "eigenfaces": Eigenfaces,
        "kernel": KernelComponents,
        "autoencoder": AutoEncoding,
    },
    "Regression": {"regression": Regression, "regularisation": Regularisation},
    "Optimisation": {"descent": GradientDescent, "race": LearningRateRace},
    "The whole job": {"pipeline": Pipeline},
    "Randomness": {"pseudorandom": Pseudorandom, "secretary": Secretary},
}
EXPLORERS = {name: kind for section in SECTIONS.values() for name, kind in section.items()}
