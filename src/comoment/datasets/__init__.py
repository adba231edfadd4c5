"""Small example tables that ship with the package, each with its credit and terms.
May import only errors and shapes.
"""

from comoment.datasets.catalogue import EXAMPLES, Example
from comoment.datasets.loading import Dataset, example_path, load_example

__all__ = ["EXAMPLES", "Dataset", "Example", "example_path", "load_example"]
