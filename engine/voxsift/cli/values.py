"""From the text of an option to its value. Lists are written with commas."""

from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any, TypeVar

from voxsift.attributes import ATTRIBUTES
from voxsift.selection.criteria import Range

Item = TypeVar("Item")


def whole(text: str) -> int:
    try:
        if abs(value := int(text)) < 2**63:
            return value
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a whole number") from None
    raise ArgumentTypeError(f"{text} is too large")


def number(text: str) -> float:
    try:
        if abs(value := float(text)) < 1e100:
            return value
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number") from None
    raise ArgumentTypeError(f"{text!r} is too large, or is not finite")


def listed(item: Callable[[str], Item]) -> Callable[[str], list[Item]]:
    return lambda text: [item(part.strip()) for part in text.split(",")]


def numbers_or_word(text: str) -> Any:
    """One number, several, or else the text itself, for a setting that checks its own value."""
    try:
        values = listed(number)(text)
    except ArgumentTypeError:
        return text
    return values if len(values) > 1 else values[0]


def choice(text: str) -> int | str:
    """A series, a channel or a time point, by number or by label."""
    return whole(text) if text.isdecimal() else text


def attribute(text: str) -> str:
    if (name := text.strip().replace("-", "_")) not in ATTRIBUTES:
        raise ArgumentTypeError(f"there is no attribute {text!r}; there are {', '.join(ATTRIBUTES)}")
    return name


def _pair(text: str, separator: str, form: str) -> tuple[str, str]:
    if text.count(separator) != 1:
        raise ArgumentTypeError(f"{text!r} is not of the form {form}")
    first, second = text.split(separator)
    return first.strip(), second.strip()


def ends(text: str) -> tuple[int | None, ...]:
    """One axis of a box. Either end may be left out."""
    return tuple(whole(end) if end else None for end in _pair(text, ":", "START:STOP"))


def attribute_range(text: str) -> Range:
    name, span = _pair(text, "=", "NAME=LOW:HIGH")
    low, high = (number(end) if end else None for end in _pair(span, ":", "LOW:HIGH"))
    if low is not None and high is not None and low > high:
        raise ArgumentTypeError(f"the range {text} is empty")
    return Range(attribute(name), low, high)


def vector(text: str) -> dict[str, float]:
    pairs = (_pair(part, "=", "NAME=VALUE") for part in text.split(","))
    return {attribute(name): number(value) for name, value in pairs}


def polygon(text: str) -> tuple[str, str, tuple[tuple[float, float], ...]]:
    plane, corners = _pair(text, "=", "X:Y=x:y,x:y,x:y")
    x, y = map(attribute, _pair(plane, ":", "X:Y"))
    pairs = (_pair(corner, ":", "x:y") for corner in corners.split(","))
    return x, y, tuple((number(across), number(up)) for across, up in pairs)


def split(text: str) -> tuple[int, int]:
    cluster, parts = _pair(text if ":" in text else f"{text}:2", ":", "CLUSTER:PARTS")
    return whole(cluster), whole(parts)
