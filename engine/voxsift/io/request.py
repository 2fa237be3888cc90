"""What a caller asked `load` for: which part of a file, and which folder may be read."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from voxsift.errors import InputError
from voxsift.scan import Array

Choice = int | str | None
"""An index from 0, or a label."""

COLOURS = ["red", "green", "blue"]
_PLURALS = {"series": "series", "channel": "channels", "time": "time points"}
_LISTED = 12


class ChoiceNeeded(InputError):
    """The input holds several images. `choices` maps each keyword of `load` to its labels, by index."""

    def __init__(self, choices: dict[str, list[str]]) -> None:
        self.choices = choices
        held = " and ".join(_listing(keyword, labels) for keyword, labels in choices.items())
        super().__init__(f"The input holds {held}. Choose the {' and the '.join(choices)} by number.")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.choices,)


@dataclass
class Request:
    """One call of `load`. Readers take their choices from it and leave their notes in it."""

    chosen: dict[str, Choice] = field(default_factory=dict)
    shape: Sequence[int] | None = None
    dtype: DTypeLike | None = None
    within: Path | None = None
    notes: list[str] = field(default_factory=list)
    offered: set[str] = field(default_factory=set)

    def allow(self, path: Path) -> Path:
        """`path`, once it is known to be an existing file or folder that may be read."""
        if self.within and not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(self.within)):
            raise InputError(f"{path.name or path} leads outside the folder that may be read.")
        if not path.exists():
            raise InputError(f"{path.name if self.within else path} does not exist.")
        if not (path.is_file() or path.is_dir()):
            raise InputError(f"{path.name} is not an ordinary file or folder.")
        return path

    def choose(self, **labels: Sequence[str]) -> dict[str, int]:
        """The index chosen for each keyword. All the choices still open are raised together."""
        self.offered.update(keyword for keyword, names in labels.items() if len(names) > 1)
        several = {keyword: list(names) for keyword, names in labels.items() if len(names) > 1}
        if unmade := {key: names for key, names in several.items() if self.chosen.get(key) is None}:
            raise ChoiceNeeded(unmade)
        return {key: self._index(key, several[key]) if key in several else 0 for key in labels}

    def index(self, axes: str, shape: Sequence[int], channels: Sequence[str] = ()) -> tuple[Any, ...]:
        """The index of the chosen time point (axis T) and channel (axis C). Other axes stay whole."""
        sizes = dict(zip(axes, shape, strict=True))
        picked = self.choose(
            time=numbered("time point", sizes.get("T", 1)),
            channel=channels or numbered("channel", sizes.get("C", 1)),
        )
        parts = {"T": picked["time"], "C": picked["channel"]}
        return tuple(parts.get(axis, slice(None)) for axis in axes)

    def grey(self, colours: Array) -> Array:
        """The named channel of RGB or RGBA voxels, the last axis, or else their luma (Rec. 601)."""
        if self.chosen.get("channel") is not None and "channel" not in self.offered:
            self.offered.add("colour")
            return colours[..., self._index("channel", [*COLOURS, "alpha"][: colours.shape[-1]])]
        red, green, blue = (colours[..., channel] for channel in range(3))
        if (red == green).all() and (green == blue).all():
            return red
        self.notes.append("Colour was turned into luma. Name a channel to use red, green or blue alone.")
        work = "f4" if colours.dtype.itemsize <= 2 else "f8"
        luma = 0.299 * red.astype(work) + 0.587 * green.astype(work) + 0.114 * blue.astype(work)
        return (luma if colours.dtype.kind == "f" else luma.round()).astype(colours.dtype)

    def check_all_used(self) -> None:
        """Refuse a choice that the input had no use for. Every colour of a grey image is that image."""
        for keyword, value in self.chosen.items():
            harmless = [None, 0, "0", *(COLOURS if keyword == "channel" else [])]
            used = keyword in self.offered or (keyword == "channel" and "colour" in self.offered)
            if not used and value not in harmless:
                raise InputError(f"There is no {keyword} {value}: the input has only one.")

    def _index(self, keyword: str, labels: list[str]) -> int:
        value = str(self.chosen[keyword]).casefold()
        for names in ([str(index) for index in range(len(labels))], [label.casefold() for label in labels]):
            if names.count(value) == 1:
                return names.index(value)
        raise InputError(f"There is no {keyword} {value}: the input holds {_listing(keyword, labels)}.")


def numbered(noun: str, count: int) -> list[str]:
    """Labels for things that a file does not name."""
    return [f"{noun} {index}" for index in range(count)]


def _listing(keyword: str, labels: list[str]) -> str:
    if labels[-1].endswith(f" {len(labels) - 1}") and labels[0].endswith(" 0"):
        return f"{len(labels)} {_PLURALS[keyword]} (0 to {len(labels) - 1})"
    listed = [f"{index}: {label}" for index, label in enumerate(labels)]
    if keyword != "series" and len(listed) > _LISTED:
        listed[_LISTED - 1 : -1] = ["…"]
    return f"{len(labels)} {_PLURALS[keyword]} ({'; '.join(listed)})"
