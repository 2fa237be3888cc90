"""Millions of items as a few thousand bins, for the plots."""

from dataclasses import dataclass

import numpy as np

from voxsift.scan import Array


@dataclass(frozen=True)
class Bins:
    """Equal steps of a value, or of its logarithm."""

    edges: Array
    log: bool

    @classmethod
    def spanning(cls, values: Array, count: int, log: bool) -> "Bins":
        low, high = float(values.min()), float(values.max())
        if log and low > 0:
            return cls(np.geomspace(low / 1.05, high * 1.05, count + 1), True)
        if high - low < 50 * count and (values[:1000] % 1 == 0).all():
            # Whole numbers get bins of a whole width, or the histogram would be a comb.
            width = np.ceil((high - low + 1) / count)
            return cls(np.arange(low - 0.5, high + width, width), False)
        margin = (high - low) * 0.01 or abs(low) * 0.01 or 1
        return cls(np.linspace(low - margin, high + margin, count + 1), False)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def index(self, values: Array) -> Array:
        low, high = np.log(self.edges[[0, -1]]) if self.log else self.edges[[0, -1]]
        place = np.log(np.maximum(values, self.edges[0]), dtype=float) if self.log else values.astype(float)
        place -= low
        place *= len(self) / (high - low)
        return place.astype(np.intp).clip(0, len(self) - 1)


def counts(first: Array, second: Array, shape: tuple[int, int], weights: Array | None) -> Array:
    """A table of how many items, or how much weight, has each pair of indices."""
    return np.bincount(first * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape).astype(float)


def stacked(bins: Bins, values: Array, cards: Array, weights: Array | None) -> Array:
    """bins × cards. Items without a card are left out."""
    return counts(bins.index(values), cards + 1, (len(bins), int(cards.max()) + 2), weights)[:, 1:]
