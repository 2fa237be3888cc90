"""The groups of options that commands share. Those for settings are made from the settings' classes."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection
from typing import Any

import param

from voxsift.cli import values
from voxsift.errors import InputError
from voxsift.scan import Scan
from voxsift.settings import Settings
from voxsift.study.outputs import FORMATS, MESH_FORMATS

SCAN = "a file, a folder, a zip, or a sample such as sample:volume"
_READING: dict[str, dict[str, Any]] = {
    "series": {"type": values.choice, "metavar": "N", "help": "Which series, by number from 0 or by label."},
    "channel": {"type": values.choice, "metavar": "N", "help": "Which channel, or red, green or blue."},
    "time": {"type": values.choice, "metavar": "N", "help": "Which time point."},
    "spacing": {
        "type": values.listed(values.number),
        "metavar": "Z,Y,X",
        "help": "Millimetres between voxels, or one number for all axes. It replaces the file's.",
    },
    "shape": {"type": values.listed(values.whole), "metavar": "Z,Y,X", "help": "The size of a raw file."},
    "dtype": {"metavar": "TYPE", "help": "The type of a raw file, such as uint16."},
}
BOX: dict[str, Any] = {"type": values.listed(values.ends), "metavar": "Z0:Z1,Y0:Y1,X0:X1"}


def add_settings(group: Any, settings: type[Settings], only: Collection[str] | None = None) -> None:
    """One option for each setting, the class's own first. One that is not given stays unset."""
    for name in sorted(settings.names(), key=lambda name: name not in vars(settings)):
        if only is None or name in only:
            parameter = settings.param[name]
            shown = parameter.default not in (None, []) and parameter.default is not False
            text = f"{parameter.doc}{f' Default: {parameter.default}.' if shown else ''}"
            flag = f"--{name.replace('_', '-')}"
            group.add_argument(flag, default=SUPPRESS, help=text.replace("%", "%%"), **_form(parameter))


def _form(parameter: Any) -> dict[str, Any]:
    match parameter:
        case param.Boolean():
            return {"action": BooleanOptionalAction if parameter.default else "store_true"}
        case param.ListSelector():
            return {"type": values.listed(values.attribute), "action": "extend", "metavar": "NAME,..."}
        case param.Selector():
            choices = [choice for choice in parameter.objects if choice is not None]
            return {"choices": choices, "type": type(choices[0])}
        case param.Integer():
            return {"type": values.whole, "metavar": "N"}
        case param.Number():
            return {"type": values.number, "metavar": "X"}
        case param.List():
            return {"type": values.listed(values.whole), "action": "append", "metavar": "Z,Y,X"}
    return {"type": values.numbers_or_word, "metavar": "X"}


def given(arguments: Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The settings that the user set, checked."""
    chosen = {name: value for name, value in vars(arguments).items() if name in settings.names()}
    settings(**chosen)
    return chosen


def add_reading(parser: ArgumentParser, crop: bool = True) -> None:
    group = parser.add_argument_group("reading (per-axis values are in the order z,y,x, or y,x in 2D)")
    for name, form in _READING.items():
        group.add_argument(f"--{name}", **form)
    if crop:
        group.add_argument("--crop", **BOX, help="Use only this box of voxels. An end may be left out.")


def reading(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `load` that the user set."""
    return {name: value for name in _READING if (value := getattr(arguments, name)) is not None}


def box(ends: list[tuple[int | None, int | None]], scan: Scan) -> list[tuple[int, int]]:
    if len(ends) != scan.ndim:
        raise InputError(f"A box in this {scan.ndim}D image needs {scan.ndim} ranges, not {len(ends)}.")
    return [
        (start or 0, length if stop is None else stop)
        for (start, stop), length in zip(ends, scan.shape, strict=True)
    ]


def add_writing(parser: ArgumentParser, target: str = "The folder to write to.") -> None:
    group = parser.add_argument_group("writing")
    group.add_argument("-o", "--output", required=True, metavar="DIR", help=target)
    group.add_argument("--format", choices=FORMATS, default=FORMATS[0], help="Of images. Default: nii.gz.")
    group.add_argument("--mesh", choices=MESH_FORMATS, help="Also write the selection's surface.")
    group.add_argument("--smooth", action="store_true", help="Smooth that surface.")
    group.add_argument("--force", action="store_true", help="Replace the results of an earlier run.")
