"""The gallery as one picture."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

from voxsift.io import atomic
from voxsift.previews import Preview

SIZE = 256
_MARGIN, _CAPTION = 14, 66


def save_sheet(previews: Sequence[Preview], colours: Sequence[str], columns: int, path: Path) -> None:
    """Write the cards in rows, each over its title and description."""
    from PIL import Image, ImageDraw, ImageFont

    tallest = max(len(preview.shading) for preview in previews)
    width, height, columns = SIZE + _MARGIN, tallest + _CAPTION + _MARGIN, min(columns, len(previews))
    size = columns * width + _MARGIN, math.ceil(len(previews) / columns) * height + _MARGIN
    sheet = Image.new("RGB", size, "#1b2028")
    draw, large, small = ImageDraw.Draw(sheet), ImageFont.load_default(17), ImageFont.load_default(13)
    for card, (preview, colour) in enumerate(zip(previews, colours, strict=True)):
        left, top = _MARGIN + card % columns * width, _MARGIN + card // columns * height
        picture = Image.fromarray(preview.picture(colour))
        draw.rectangle((left, top, left + SIZE - 1, top + tallest - 1), "#0d1015")
        sheet.paste(picture, (left + (SIZE - picture.width) // 2, top + (tallest - picture.height) // 2))
        draw.text((left, top + tallest + 6), preview.title, colour, large)
        # Pillow's own font has no micro sign.
        lines = textwrap.fill(preview.description.replace("µm", "um"), 40, max_lines=2)
        draw.text((left, top + tallest + 30), lines, "#d5dae1", small)
    with atomic(path) as draft:
        sheet.save(draft, compress_level=1)
