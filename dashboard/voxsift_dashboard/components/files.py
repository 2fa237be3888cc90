"""The scripts and style sheets in this folder."""

from pathlib import Path


def source(*names: str) -> str:
    """The named files as one text: Panel sends a component a single script."""
    return "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)
