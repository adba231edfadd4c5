"""How many components explain 99% of the variance of 15 features of the US states?"""

import polars as pl

from comoment import PCA, plot
from comoment.datasets import load_example

states = load_example("states")
table = pl.DataFrame(states.X, schema=states.names)

# The features have different units, so each is given a variance of 1 first.
pca = PCA(0.99, standardize=True).fit(table)
print(f"{pca.n_components_} of {table.width} components explain 99% of the variance.")
with pl.Config(tbl_rows=-1, float_precision=3):
    print(pca.variance_table())
    print("Turned by varimax, the first three are easier to name:")
    print(PCA(3, standardize=True).fit(table).varimax()[0])

plot.scree(pca).figure.savefig("states_variance.png")
print("Saved states_variance.png")
