"""Undo and redo. Only recipes are kept, so the history holds no voxels."""

import time
from collections.abc import Hashable
from dataclasses import dataclass

import voxsift as vs

UNDO_DEPTH = 100
ONE_GESTURE = 0.7
"""Seconds within which changes of one control are one step of undo."""


@dataclass(frozen=True)
class History:
    past: tuple[vs.Recipe, ...] = ()
    future: tuple[vs.Recipe, ...] = ()
    control: Hashable = None
    """The control that was dragged last, and below, when."""
    moment: float = 0.0

    def leaving(self, recipe: vs.Recipe, control: Hashable = None) -> "History":
        """After a change from `recipe`. Name the `control` if the change may be part of a drag."""
        now = time.monotonic()
        continues = control is not None and control == self.control and now - self.moment < ONE_GESTURE
        return History(self.past if continues else (*self.past, recipe)[-UNDO_DEPTH:], (), control, now)

    def travel(self, back: bool, recipe: vs.Recipe) -> tuple[vs.Recipe, "History"]:
        """Where undo or redo leads from `recipe`, and the history there."""
        if back and self.past:
            return self.past[-1], History(self.past[:-1], (*self.future, recipe))
        if not back and self.future:
            return self.future[-1], History((*self.past, recipe), self.future[:-1])
        return recipe, self
