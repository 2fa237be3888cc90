"""One recipe on many scans: a folder of results for each, and tables for the whole study."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from contextvars import copy_context
from pathlib import Path
from typing import Any

import xxhash

from voxsift.errors import InputError
from voxsift.io import save_table
from voxsift.progress import Progress, report, reporting
from voxsift.recipe import Recipe
from voxsift.steps import GreyPass
from voxsift.study import scheduling
from voxsift.study.folders import Record, check_free, drafting, earlier_files, publish
from voxsift.study.inputs import Input, named
from voxsift.study.outputs import Outputs, stacked, unheard
from voxsift.study.task import Outcome, Task, table_of

__all__ = ["Outcome", "apply"]

_TABLES = ("objects.csv", "clusters.csv", "scans.csv")
_READING = ("series", "channel", "time", "spacing", "shape", "dtype")


def apply(
    recipe: Recipe | str | os.PathLike[str],
    files: Iterable[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    *,
    format: str = "nii.gz",
    mesh: str | None = None,
    smooth: bool = False,
    force: bool = False,
    scheduler: Any = None,
    progress: Progress | None = None,
    finished: Callable[[Outcome], None] | None = None,
    **reading: Any,
) -> list[Outcome]:
    """Apply a recipe to each file, and return one outcome for each distinct file, in their order.

    A scan that fails is an outcome, not an exception. One that is done already is skipped, unless `force`.
    `scheduler` is a Dask address or client, whose workers see the same paths. `finished` hears of each
    scan as it ends. Other keywords go to `load`, and replace the recipe's own reading choices.
    """
    recipe_file = [] if isinstance(recipe, Recipe) else [recipe]
    recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    if unknown := reading.keys() - _READING:
        raise InputError(f"There is no option {min(unknown)!r}. Reading takes {', '.join(_READING)}.")
    grey, selects = isinstance(recipe.steps[-1], GreyPass), recipe.selects
    outputs = Outputs(grey or not selects, grey or selects, grey, format, mesh, smooth, not (grey or selects))
    reading = {name: value for name, value in reading.items() if value is not None}
    task = Task(recipe.to_json(), reading, outputs, Path(output).expanduser().absolute(), force)
    outcomes: dict[str, Outcome] = {}
    with reporting(progress):
        caller = copy_context()

    def audience(stage: str, fraction: float) -> None:
        caller.copy().run(report, stage, fraction)

    with drafting(task.folder) as draft:
        inputs = named([files] if isinstance(files, str | os.PathLike) else list(files), task.folder, _TABLES)
        _check(task, inputs, recipe_file)
        running = (
            scheduling.in_turn(task, inputs, audience)
            if scheduler is None
            else scheduling.on_dask(task, inputs, audience, scheduler)
        )
        try:
            with closing(running):
                for outcome in running:
                    outcomes[outcome.name] = outcome
                    if finished:
                        finished(outcome)
        finally:  # after an interruption too, the tables must agree with the folders
            if outcomes:
                with reporting(unheard):
                    _write_tables(task, outcomes, draft)
    return [outcomes[item.name] for item in inputs]


def _check(task: Task, inputs: Sequence[Input], recipe_file: Sequence[Any]) -> None:
    """Refuse, before any work, an output that holds something else."""
    if not inputs:
        raise InputError("There is no scan to apply the recipe to.")
    record, earlier = Record.of(task.folder), earlier_files(task.folder, _TABLES)
    keys = {record.recipe, *(Record.of(task.folder / item.name).recipe for item in inputs)}
    if keys - {"", task.key} and not task.force:
        raise InputError(
            f"{task.folder} holds the results of another recipe, or of other options. "
            "Choose another output, or replace them with --force (force=True)."
        )
    foreign = [path for path in earlier if path.is_dir() or record.contents.get(path.name) != _digest(path)]
    check_free(foreign, task.force, [*recipe_file, *(item.source for item in inputs)])


def _digest(path: Path) -> str:
    return xxhash.xxh3_64_hexdigest(path.read_bytes())


def _write_tables(task: Task, outcomes: dict[str, Outcome], draft: Path) -> None:
    """The tables cover every scan in the folder that this recipe has done, in this run or before."""
    records = {path.name: record for path in task.folder.iterdir() if (record := Record.of(path)).scan}
    rows: list[tuple[str, str, int | None, str]] = []
    done, first_with = [], dict[str, str]()
    for name in sorted({*records, *outcomes}):
        record, outcome = records.get(name, Record()), outcomes.get(name)
        if outcome and outcome.error:
            # The folders above a scan are often named after its patient.
            error = outcome.error.replace(f"{task.folder}{os.sep}", "")
            rows.append((name, "failed", None, error.replace(outcome.source, Path(outcome.source).name)))
        elif record.recipe != task.key or not record.is_whole(task.folder / name):
            rows.append((name, "outdated", None, "Its folder is incomplete, or is from another recipe."))
        else:
            twin = first_with.setdefault(record.scan, name)
            notes = [*record.notes, f"It has the same voxels as {twin}."] if twin != name else record.notes
            rows.append((name, "done", record.objects, " ".join(notes)))
            done.append(name)
    if not records:
        return
    columns = dict(zip(("scan", "status", "objects", "notes"), zip(*rows, strict=True), strict=True))
    save_table(columns, draft / "scans.csv")
    for table in ("objects", "clusters") if task.outputs.cards else ("objects",):
        joined = stacked("scan", {name: table_of(task.folder / name, table) for name in done})
        save_table(joined, draft / f"{table}.csv")
    contents = {path.name: _digest(path) for path in sorted(draft.iterdir())}
    stale = [path for path in earlier_files(task.folder) if path.name not in contents]
    publish(draft, Record(recipe=task.key, contents=contents), stale, update=True)
