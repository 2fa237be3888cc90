"""The dashboard's own small widgets. Each puts text on the page as text, never as markup."""

from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from voxsift_dashboard.components.files import source


class Piece(JSComponent):
    """Sends what the user does as messages, which `on_msg` receives."""

    _stylesheets: ClassVar = [source("panels.css")]
    __abstract = True

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"margin": 0, "sizing_mode": "stretch_width", **params})


class Cards(Piece):
    """The gallery. Messages: {ticks}, {card, name}, {card, colour}, {card, split}."""

    cards = param.List(doc="For each: title, description, colour, and picture as a data URL.")
    ticks = param.List()
    splittable = param.Boolean()
    stale = param.Boolean(doc="The cards are about to be replaced, and cannot be used.")

    _esm = source("elements.js", "cards.js")

    def confirm(self, ticks: list[int]) -> None:
        """Show these ticks, also if the user's last click changed nothing here."""
        self.ticks = ticks
        self._send_msg("confirm")


class Items(Piece):
    """A list of buttons, or a row of removable chips. The message is the key of the one clicked."""

    items = param.List(doc="For each: key, label, and optionally detail and icon.")
    kind: Any = param.Selector(objects=["list", "chips"])
    empty = param.String(doc="Shown when there are no items.")

    _esm = source("elements.js", "items.js")


class Text(Piece):
    value = param.String()
    kind: Any = param.Selector(objects=["hint", "line", "heading", "fold", "brand", "code"])

    _esm = source("elements.js", "text.js")


class Status(Piece):
    """Progress, the readout, and the last error. Messages: "cancel" and "dismiss"."""

    stage = param.String()
    fraction = param.Number()
    readout = param.String()
    error = param.String()

    _esm = source("elements.js", "status.js")


class Picker(Piece):
    """A button and drop target that sends files in chunks, each when the last has been acknowledged."""

    label = param.String()
    multiple = param.Boolean()

    _esm = source("elements.js", "picker.js")

    def acknowledge(self, accepted: bool) -> None:
        self._send_msg(accepted)


class Browser(Piece):
    """What only the browser can do: keep the work over a reload, save a file, copy text, hear keys."""

    memento = param.String(doc="Kept for this tab, and sent back as {recall} when the page is loaded again.")
    whole_page = param.Boolean(doc="Whether the page is the dashboard's own, and not a notebook.")

    _esm = source("elements.js", "browser.js")

    def download(self, name: str, content: bytes) -> None:
        self._send_msg({"name": name, "content": content})

    def copy(self, text: str) -> None:
        self._send_msg({"copy": text})
