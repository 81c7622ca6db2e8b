"""Finds a noisy crop among 200 images, and draws the match in find_tile.png."""

import ferry
import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(1)
images = rng.normal(size=(200, 96, 96)).cumsum(1).cumsum(2).astype(np.float32)
query = images[137, 40:60, 25:45] + rng.normal(size=(20, 20)).astype(np.float32)

(match,) = ferry.tiles.search(images, query, metric="ncc")
print(match)
assert (match.image, match.y, match.x) == (137, 40, 25)

figure, (left, right) = plt.subplots(1, 2, figsize=(8, 4))
left.imshow(images[match.image], cmap="gray")
left.add_patch(plt.Rectangle((match.x - 0.5, match.y - 0.5), 20, 20, fill=False, color="red"))
left.set_title(f"image {match.image}")
right.imshow(ferry.tiles.scores(images[match.image], query, metric="ncc"))
right.set_title("its scores")
figure.savefig("find_tile.png")
