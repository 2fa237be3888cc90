"""What each command does. A command returns its exit status."""

import json
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

import numpy as np

import voxsift as vs
from voxsift import study
from voxsift.cli import options, selecting
from voxsift.cli.terminal import Terminal
from voxsift.components.description import counted
from voxsift.errors import InputError
from voxsift.io import atomic
from voxsift.progress import report
from voxsift.study.folders import Record, check_free, drafting, earlier_files, made, publish
from voxsift.study.inputs import read
from voxsift.study.outputs import FORMATS, Outputs

BAD_INPUT = 2
Select = Callable[[vs.Scan], vs.Result]


def info(arguments: Namespace, terminal: Terminal) -> int:
    scan = _scan(arguments.file, arguments, terminal, notes=False)
    towards = ["LR", "PA", "IS"]
    facts = {
        "name": scan.name,
        "axes": list("zyx"[-scan.ndim :]),
        "shape": list(scan.shape),
        "type": scan.data.dtype.name,
        "range": list(scan.grey_range),
        "spacing_mm": list(scan.spacing) if scan.calibrated else None,
        "towards": [towards[k := np.abs(axis).argmax()][int(axis[k] > 0)] for axis in scan.axes]
        if scan.oriented
        else None,
        "origin_ras_mm": (scan.origin + 0.0).tolist() if scan.oriented else None,
        "nan_voxels": scan.nan_count,
        "notes": list(scan.notes),
    }
    if arguments.json:
        terminal.say(json.dumps(facts))
        return 0
    for name, fact in facts.items():
        if name != "notes":
            parts = fact if isinstance(fact, list) else ["unknown" if fact is None else fact]
            text = ", ".join(f"{part:.6g}" if isinstance(part, float) else str(part) for part in parts)
            terminal.say(f"{name.replace('_', ' '):14} {text}")
    for note in scan.notes:
        terminal.say(f"{'note':14} {note}")
    return 0


def uqi(arguments: Namespace, terminal: Terminal) -> int:
    terminal.say(f"{vs.uqi(*(_scan(file, arguments, terminal) for file in arguments.files)):.6f}")
    return 0


def decompose(arguments: Namespace, terminal: Terminal) -> int:
    settings = options.given(arguments, vs.ComponentSettings)
    choices = options.given(arguments, vs.SelectionSettings)
    selects = selecting.has_conditions(arguments) or vs.SelectionSettings(**choices).chooses_objects

    def select(scan: vs.Scan) -> vs.Result:
        parts = vs.decompose(scan, preset=arguments.preset, **settings)
        for cluster, count in arguments.split or ():
            parts = parts.split(cluster, count)
        return parts.select(selecting.criterion(arguments, parts), **choices)

    return _write(arguments, terminal, select, cards=True, selection=selects)


def subsegment(arguments: Namespace, terminal: Terminal) -> int:
    settings = options.given(arguments, vs.GreySettings)
    choices = options.given(arguments, vs.SelectionSettings)
    if not selecting.has_conditions(arguments):
        arguments.side = ["dark", "bright"]

    def select(scan: vs.Scan) -> vs.Result:
        parts = vs.subsegment(scan, roi=arguments.roi and options.box(arguments.roi, scan), **settings)
        return parts.select(selecting.criterion(arguments, parts), **choices)

    return _write(arguments, terminal, select, cards=True, selection=True, grey=True)


def filter_(arguments: Namespace, terminal: Terminal) -> int:
    settings = options.given(arguments, vs.ComponentSettings)
    choices = options.given(arguments, vs.SelectionSettings)
    if not selecting.has_conditions(arguments):
        raise InputError("Say what to keep, for example with --range volume=500:")

    def select(scan: vs.Scan) -> vs.Result:
        parts = vs.decompose(scan, clusters=1, attributes=["volume"], speck_size=0, **settings)
        return parts.select(selecting.criterion(arguments, parts), **choices)

    path = _output(arguments)
    if not vs.is_scan_file(path) or path.is_dir():
        return _write(arguments, terminal, select, cards=False, selection=True)
    if arguments.mesh:
        raise InputError("--mesh needs a folder as the output.")
    if not path.name.lower().endswith(tuple(f".{suffix}" for suffix in (*FORMATS, "tiff"))):
        raise InputError(f"{path.name} is not in a format that can be written. Use {', '.join(FORMATS)}.")
    check_free([path] if path.exists() else [], arguments.force, [arguments.file])
    with made(path.parent), atomic(path, arguments.force) as draft:
        vs.save(select(_prepared(arguments, terminal)).scan, draft)
    terminal.say(f"Wrote {path}")
    return 0


def apply(arguments: Namespace, terminal: Terminal) -> int:
    def show(outcome: study.Outcome) -> None:
        if outcome.error:
            is_named = outcome.error.startswith(outcome.source)
            terminal.warn(outcome.error if is_named else f"{outcome.source}: {outcome.error}")
        else:
            terminal.note(outcome.notes, outcome.name)
            terminal.say(f"{outcome.name}: {outcome.status}, {counted(outcome.objects or 0, 'object')}")

    outcomes = study.apply(
        arguments.recipe,
        arguments.files,
        _output(arguments),
        **{name: getattr(arguments, name) for name in ("format", "mesh", "smooth", "force", "scheduler")},
        **options.reading(arguments),
        progress=terminal.progress,
        finished=show,
    )
    statuses = [outcome.status for outcome in outcomes]
    terminal.say(", ".join(f"{statuses.count(status)} {status}" for status in ("done", "skipped", "failed")))
    return BAD_INPUT if "failed" in statuses else 0


def _output(arguments: Namespace) -> Path:
    if not arguments.output:
        raise InputError("The output's name is empty.")
    return Path(arguments.output).expanduser()


def _scan(
    file: str, arguments: Namespace, terminal: Terminal, notes: bool = True, **reading: object
) -> vs.Scan:
    scan = read(file, reading | options.reading(arguments))
    terminal.note(scan.notes if notes else ())
    return scan.crop(options.box(arguments.crop, scan)) if arguments.crop else scan


def _prepared(arguments: Namespace, terminal: Terminal) -> vs.Scan:
    """The input, after the recipe of an earlier pass if there is one."""
    if not arguments.after:
        return _scan(arguments.file, arguments, terminal)
    recipe = vs.Recipe.load(arguments.after)
    result = recipe.apply(_scan(arguments.file, arguments, terminal, **recipe.reading))
    terminal.note(result.notes)
    return result.scan


def _write(arguments: Namespace, terminal: Terminal, select: Select, **which: bool) -> int:
    """Check the output, do the work, and move all the files into place at once."""
    outputs = Outputs(**which, format=arguments.format, mesh=arguments.mesh, smooth=arguments.smooth)
    folder = _output(arguments)

    def replaced() -> list[Path]:
        earlier = earlier_files(folder, outputs.names)
        check_free(earlier, arguments.force, filter(None, [arguments.file, arguments.after]))
        return earlier

    replaced()
    with drafting(folder) as draft:
        scan = _prepared(arguments, terminal)
        outputs.check(scan)
        result = select(scan)
        tables, notes = outputs.write(result, result.recipe, draft)
        count = len(list(draft.iterdir()))
        report()
        publish(draft, Record(), replaced())
    terminal.note([*result.notes, *notes])
    if cards := tables.get("clusters"):
        for name, description in zip(cards["name"], cards["description"], strict=True):
            terminal.say(f"{name:16} {description}")
    if outputs.selection:
        terminal.say(f"{'Selected':16} {counted(len(result.objects), 'object')}")
    terminal.say(f"Wrote {count} files to {folder}")
    return 0
