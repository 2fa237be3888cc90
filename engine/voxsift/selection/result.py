"""A selection's result: look-up tables at first, and whole volumes only when they are asked for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from voxsift.errors import InputError
from voxsift.lazy import cached_property
from voxsift.parallel import frozen
from voxsift.scan import Array, Scan
from voxsift.selection.criteria import Criterion
from voxsift.selection.objects import Objects, find_objects
from voxsift.selection.surfaces import surface
from voxsift.settings import SelectionSettings
from voxsift.tree.lookup import look_up

if TYPE_CHECKING:
    import pyvista

    from voxsift.analysis import Analysis
    from voxsift.recipe import Recipe

Cut = Callable[[Array], Array]
"""Takes a part, such as one slice, out of any array of the scan's shape."""


class Tables(Protocol):
    """A selection as values over items."""

    @property
    def item_map(self) -> Array:
        """Each voxel's index into the tables."""

    @property
    def levels(self) -> Array:
        """The filtered grey value."""

    @property
    def background(self) -> Any:
        """The grey value where nothing is selected."""

    @property
    def strength(self) -> Array:
        """How far the filtered value is from the background, from 0 to 255."""

    @property
    def cards(self) -> Array:
        """The card that contributes most, plus 1; 0 where nothing is selected."""

    @property
    def inside(self) -> Array:
        """Whether the item is in the mask, before any choice of objects."""

    @property
    def threshold(self) -> float | None:
        """The filtered grey value that the mask lies beyond, where there is one."""


@dataclass(frozen=True, eq=False)
class Result:
    """The part of a scan that a selection keeps."""

    analysis: "Analysis"
    criterion: Criterion
    settings: SelectionSettings
    tables: Tables
    notes: tuple[str, ...] = ()
    """Sentences about how a recipe was adapted to this scan, which a user should see."""

    def __repr__(self) -> str:
        return f"<Result of {self.criterion!r} on {self.analysis.scan.name or 'an array'}>"

    @cached_property
    def image(self) -> Array:
        """The filtered image. After a choice of objects it is background outside those that remain."""
        return self.view("levels")

    @cached_property
    def mask(self) -> Array:
        """True inside the selected objects."""
        return self.view("inside")

    @property
    def threshold(self) -> float | None:
        """The grey value of the filtered image that the mask lies beyond."""
        return self.tables.threshold

    @cached_property
    def objects(self) -> Objects:
        """The mask's connected objects: a label image and a table."""
        mask = look_up(self.tables.inside, self.tables.item_map)
        return find_objects(self.analysis.scan, mask, self.analysis.connectivity, self.settings)

    @cached_property
    def scan(self) -> Scan:
        """The filtered image in the scan's place, to save or to use as the input of another pass."""
        source = self.analysis.scan
        name = source.name and f"{source.name.removesuffix(' (filtered)')} (filtered)"
        scan = replace(source.with_data(frozen(self.image)), name=name)
        with suppress(InputError):  # no recipe can hold a region given as a mask, but its result is a scan
            scan = replace(scan, history=self.recipe.steps)
        return scan

    @cached_property
    def recipe(self) -> "Recipe":
        """Everything needed to get this result again, or its like from another scan."""
        from voxsift.recipe import Recipe

        return Recipe((*self.analysis.scan.history, self.analysis.step(self.criterion, self.settings)))

    def mesh(self, smooth: bool = False) -> "pyvista.PolyData":
        """The mask's closed surface, in the scan's RAS coordinates."""
        return surface(self.mask, self.analysis.scan.affine, smooth)

    def view(self, table: str, cut: Cut = lambda volume: volume) -> Array:
        """One of the `tables` at the voxels that `cut` takes, after the choice of objects."""
        values = look_up(getattr(self.tables, table), cut(self.tables.item_map))
        if not self.settings.chooses_objects:
            return values
        chosen = cut(self.objects.labels) > 0
        if table == "inside":
            return chosen
        return np.where(chosen, values, self.tables.background if table == "levels" else 0)
