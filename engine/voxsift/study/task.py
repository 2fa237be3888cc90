"""One scan of a study. This is what a Dask worker runs."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from voxsift.errors import Cancelled, InputError
from voxsift.recipe import Recipe
from voxsift.study.folders import DRAFT_PREFIX, Record, check_free, drafting, earlier_files, publish
from voxsift.study.inputs import Input, checksum, read
from voxsift.study.outputs import Outputs, Table

_COPY = ".{}.npz"
"""A table with its types, from which the study's is joined. The CSV is the user's to edit."""


@dataclass(frozen=True)
class Outcome:
    """What became of one input. A skipped one was done already."""

    source: str
    name: str
    """Its folder in the output, and its entry in the tables' `scan` column."""
    status: Literal["done", "skipped", "failed"]
    objects: int | None = None
    notes: tuple[str, ...] = ()
    error: str = ""


@dataclass(frozen=True)
class Task:
    """Everything that a study's scans have in common."""

    recipe: str
    reading: Mapping[str, Any]
    outputs: Outputs
    folder: Path
    force: bool

    @property
    def key(self) -> str:
        """A checksum of all that decides the results, but for the scan."""
        return checksum(self.recipe, sorted(self.reading.items()), self.outputs)

    def run(self, item: Input) -> Outcome:
        """Whatever goes wrong with one scan is its outcome, and does not stop the others."""
        try:
            return self._run(item)
        except Cancelled:
            raise
        except Exception as error:
            return failure(item, error)

    def _run(self, item: Input) -> Outcome:
        recipe, folder = Recipe.from_json(self.recipe), self.folder / item.name
        # Only the voxels tell whether an input has changed: a header or one slice stands for other files.
        scan = read(item.source, recipe.reading | dict(self.reading))
        self.outputs.check(scan)
        content = checksum(scan.digest, scan.affine.round(4).tolist(), scan.calibrated, scan.oriented)
        before = Record.of(folder)
        resumes = not self.force and (before.recipe, before.scan) == (self.key, content)
        if resumes and before.is_whole(folder):
            return Outcome(item.source, item.name, "skipped", before.objects, before.notes)
        earlier = [] if resumes else earlier_files(folder, self.outputs.names)
        if earlier and not self.force and before.recipe == self.key:
            raise InputError(
                "It has changed since its results were made. Replace them with --force (force=True)."
            )
        check_free(earlier, self.force, [item.source])
        result = recipe.apply(scan)
        with drafting(folder) as draft:
            made = Recipe(result.recipe.steps, recipe.names, recipe.colours)
            tables, notes = self.outputs.write(result, made, draft)
            for name, table in tables.items():
                _save_copy(table, draft / _COPY.format(name))
            notes = [*scan.notes, *result.notes, *notes]
            objects = len(tables["objects"].get("object", ()))
            publish(draft, Record((), self.key, content, item.places, tuple(notes), objects), earlier)
        for abandoned in folder.glob(f"{DRAFT_PREFIX}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        return Outcome(item.source, item.name, "done", objects, tuple(notes))


def failure(item: Input, error: BaseException | str) -> Outcome:
    cause = str(error) if isinstance(error, InputError | str) else f"{type(error).__name__}: {error}"
    return Outcome(item.source, item.name, "failed", error=" ".join(cause.split()))


def _save_copy(table: Table, path: Path) -> None:
    """A blank is stored as NaN, since an array of objects would need pickle."""
    np.savez(
        path,
        **{name: cells.astype(float) if cells.dtype == object else cells for name, cells in table.items()},
    )


def table_of(folder: Path, name: str) -> Table:
    """A finished scan's table of objects or of clusters."""
    with np.load(folder / _COPY.format(name)) as stored:
        table = dict(stored)
    return {
        column: np.where(np.isnan(cells), np.array(None), cells) if column.startswith("prototype_") else cells
        for column, cells in table.items()
    }
