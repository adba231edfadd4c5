"""A face rebuilt from its first 1, 20, 40, 50 and 80 eigenfaces."""

import matplotlib.pyplot as plt

from comoment import PCA, plot
from comoment.datasets import load_example

COUNTS = [1, 20, 40, 50, 80]

faces = load_example("faces")
pca = PCA(max(COUNTS)).fit(faces.X)

errors = pca.reconstruction_error()
for k in COUNTS:
    per_pixel = (errors[k] / faces.X.shape[1]) ** 0.5
    print(f"K = {k}: {1 - errors[k] / errors[0]:.1%} of the variance, RMS error {per_pixel:.1f}")

figure, (above, below) = plt.subplots(2, figsize=(9, 4.5), layout="constrained")
plot.component_images(pca, faces.about.image_shape, count=6, ax=above)
plot.reconstructions(pca, faces.X[0], COUNTS, shape=faces.about.image_shape, ax=below)
figure.savefig("eigenfaces.png")
print(f"Saved eigenfaces.png. Faces: {faces.about.credit}")
