"""The commands and their options."""

import argparse
import sys
import textwrap
from collections.abc import Callable
from typing import Any, NoReturn

from voxsift.attributes import ATTRIBUTES
from voxsift.cli import commands, options, selecting, values
from voxsift.cli.terminal import encodable
from voxsift.errors import InputError
from voxsift.settings import ComponentSettings, GreySettings, SelectionSettings
from voxsift.study.outputs import RULE

_EXAMPLES = """\
examples:
  voxsift decompose sample:volume -o parts                 then look at parts/gallery.png
  voxsift decompose head.nii.gz -o vessels --keep 7,9 --mesh stl
  voxsift filter head.nii.gz -o opened.nii.gz --range volume=500:
  voxsift subsegment sample:mammogram -o specks --remove-background --side bright
  voxsift apply vessels/recipe.json scans/*.nii.gz -o study
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **keywords: Any) -> None:
        # --a, --b, --k and --m are settings, and must not be taken for the start of other options.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **keywords)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")

    def format_help(self) -> str:
        return encodable(super().format_help(), sys.stdout)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"voxsift {version('voxsift')}")
        parser.exit()


def build() -> argparse.ArgumentParser:
    summary = "Pull structures out of scans by clustering the components of a max-tree."
    parser = _Parser(prog="voxsift", description=summary, epilog=_EXAMPLES)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    threads: dict[str, Any] = {
        "type": values.whole,
        "metavar": "N",
        "help": "How many threads. Default: all cores.",
    }
    parser.add_argument("--threads", **threads)
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[..., int], usage: str, text: str) -> argparse.ArgumentParser:
        name = run.__name__.rstrip("_")
        sub = subparsers.add_parser(
            name, prog=f"voxsift {name}", usage=f"%(prog)s {usage} [options]", help=text, description=text
        )
        sub.add_argument("--threads", default=argparse.SUPPRESS, **threads)
        sub.set_defaults(run=run)
        return sub

    _info(command(commands.info, "FILE", "Show a scan's size, spacing and grey range."))
    _decompose(
        command(commands.decompose, "FILE -o DIR", "Cluster components by size and shape, and select.")
    )
    _subsegment(
        command(commands.subsegment, "FILE -o DIR", "Cluster grey levels, and find the atypical ones.")
    )
    _filter(command(commands.filter_, "FILE -o DIR", "Keep components by thresholds on their attributes."))
    _apply(command(commands.apply, "RECIPE FILE... -o DIR", "Apply a recipe to every scan of a study."))
    _uqi(command(commands.uqi, "FILE FILE", "Print the universal quality index of two images."))
    return parser


def _info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=options.SCAN)
    parser.add_argument("--json", action="store_true", help="Print the facts as JSON.")
    options.add_reading(parser)


def _uqi(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs=2, metavar="FILE", help=options.SCAN)
    options.add_reading(parser)


def _apply(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a recipe.json")
    parser.add_argument("files", nargs="+", metavar="FILE", help=options.SCAN)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    options.add_writing(parser)
    options.add_reading(parser, crop=False)


def _one_scan(parser: argparse.ArgumentParser, *target: str) -> None:
    parser.add_argument("file", metavar="FILE", help=options.SCAN)
    parser.add_argument("--after", metavar="RECIPE", help="Work on the result of this recipe: a second pass.")
    options.add_writing(parser, *target)
    options.add_reading(parser)


def _decompose(parser: argparse.ArgumentParser) -> None:
    _one_scan(parser)
    group = parser.add_argument_group("clustering")
    group.add_argument(
        "--preset", choices=ComponentSettings.PRESETS, default="default", help="The settings to start from."
    )
    options.add_settings(group, ComponentSettings)
    group.add_argument(
        "--split",
        type=values.split,
        action="append",
        metavar="CLUSTER[:PARTS]",
        help="Divide a cluster, by default in two. The others keep their numbers.",
    )
    _components(parser, selecting.COMPONENTS)


def _filter(parser: argparse.ArgumentParser) -> None:
    _one_scan(parser, "The folder to write to, or an image's name to get the filtered image alone.")
    options.add_settings(parser.add_argument_group("the tree"), ComponentSettings, ("dark", "connectivity"))
    _components(parser, selecting.THRESHOLDS)


def _components(parser: argparse.ArgumentParser, criteria: tuple[str, ...]) -> None:
    selecting.add_criteria(parser, criteria)
    options.add_settings(parser.add_argument_group("images and objects"), SelectionSettings)
    parser.epilog = "attributes (sizes are in mm where the spacing is known):\n" + "\n".join(
        textwrap.fill(entry.description, 100, initial_indent=f"  {name:22}", subsequent_indent=" " * 24)
        for name, entry in ATTRIBUTES.items()
    ).replace("%", "%%")


def _subsegment(parser: argparse.ArgumentParser) -> None:
    _one_scan(parser)
    group = parser.add_argument_group("clustering")
    options.add_settings(group, GreySettings)
    group.add_argument("--roi", **options.BOX, help="Only this box takes part. The images keep their size.")
    selecting.add_criteria(parser, selecting.GREY)
    choices = set(SelectionSettings.names()) - set(RULE)
    options.add_settings(parser.add_argument_group("objects"), SelectionSettings, choices)
