"""No straight line separates two concentric circles. One kernel component does."""

import matplotlib.pyplot as plt
import numpy as np

from comoment import PCA, KernelPCA, plot

rng = np.random.default_rng(0)
inner = np.arange(400) < 200
angles = rng.uniform(0, 2 * np.pi, 400)
X = np.where(inner, 0.3, 1.0)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
X += rng.normal(0, 0.05, X.shape)

figure, panels = plt.subplots(1, 2, figsize=(10, 4.5), layout="constrained")
for model, panel in zip([PCA(2), KernelPCA(2, kernel="rbf", gamma=3)], panels, strict=True):
    first = model.fit_transform(X)[:, 0]
    agreement = np.mean((first > np.median(first)) == inner)
    print(f"{model}: the first score sorts {max(agreement, 1 - agreement):.0%} of the points")
    plot.scores(model, X, color=np.where(inner, "inner", "outer"), ax=panel)
figure.savefig("kernel_circles.png")
print("Saved kernel_circles.png")
