"""The boosted trees that judge blocks and tell a page's type. `scripts/train_main_text.py` makes them."""

from functools import cache
from importlib import resources
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warcmill.parse.content.features import Features, Numbers

FILE = "model.npz"
PAGE_TYPES = "article", "documentation", "forum", "service", "product", "collection", "listing"

_AT_ONCE = 2000  # blocks, which bounds the memory


class Trees(NamedTuple):
    """Oblivious trees: all nodes of one level ask the same question, so a few array operations evaluate them all."""

    features: NDArray[np.integer]  # by level and tree
    borders: Numbers  # likewise
    leaves: NDArray[np.floating]  # by tree, leaf and class

    def scores(self, values: Numbers) -> Numbers:
        """The log-odds by column of `values` and by class."""
        if values.shape[1] > _AT_ONCE:
            return np.vstack([self.scores(half) for half in np.array_split(values, 2, axis=1)])
        trees, leaves, classes = self.leaves.shape
        reached = np.zeros((trees, values.shape[1]), np.uint8)
        for features, borders in zip(self.features[::-1], self.borders[::-1], strict=True):
            reached += reached
            reached += (values.take(features, axis=0) > borders[:, None]).view(np.uint8)
        places = reached + np.arange(0, trees * leaves, leaves)[:, None]
        by_tree = self.leaves.take(places)[..., None] if classes == 1 else self.leaves.reshape(-1, classes)[places]
        return by_tree.sum(axis=0)

    def chances(self, values: Numbers) -> Numbers:
        return 1 / (1 + np.exp(-self.scores(values)[:, 0]))


class Model(NamedTuple):
    """`first` judges each block, and `second` again with what `first` made of the others."""

    first: Trees
    second: Trees
    types: Trees

    def chances(self, features: Features) -> Numbers:
        """For each block, how likely it is to be main text."""
        opinion = features.of_first_opinion(self.first.chances(features.of_blocks))
        return self.second.chances(np.vstack([features.of_blocks, opinion]))

    def page_type(self, features: Features, chances: Numbers) -> str:
        return PAGE_TYPES[self.types.scores(features.of_main_text(chances)[:, None]).argmax()]

    def arrays(self) -> dict[str, NDArray[np.generic]]:
        return {f"{name}_{part}": getattr(getattr(self, name), part) for name in self._fields for part in Trees._fields}


@cache
def shipped_model() -> Model:
    """The model that comes with warcmill."""
    with (resources.files(__package__) / FILE).open("rb") as file, np.load(file) as arrays:
        return Model(*(Trees(*(arrays[f"{name}_{part}"] for part in Trees._fields)) for name in Model._fields))
