"""One card for each cluster, and a chip for each criterion of the selection."""

import io
from base64 import b64encode
from typing import Any

from PIL import Image

import voxsift as vs
from voxsift_dashboard.components.panels import Cards, Items
from voxsift_dashboard.state.picking import measure, number, spoken
from voxsift_dashboard.state.state import State
from voxsift_dashboard.state.work import NOTHING, Work
from voxsift_dashboard.views.view import View, button, column, row


class Gallery(View):
    height = 260

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._cards = Cards()
        self._cards.on_msg(lambda event: self._hear(event.data))
        self._chips = Items(
            kind="chips", empty="Tick cards, brush a histogram, or click a structure to select it."
        )
        self._chips.on_msg(lambda event: self._remove(event.data))
        self._previews: tuple[Any, list[vs.Preview]] = None, []
        self._drawn: tuple[Any, ...] = ()
        invert = button(
            "Invert", "Tick the cards that are not ticked, and untick the rest.", self._invert, variant="text"
        )
        clear = button("Clear", "Select nothing.", self._clear, variant="text")
        self.layout = column(self._cards, row(self._chips, invert, clear, gap=0))
        self.follow(self._show, "settled")

    def _hear(self, message: dict[str, Any]) -> None:
        state, card = self.state, message.get("card", 0)
        if "ticks" in message:
            state.tick(message["ticks"])
        elif "split" in message:
            state.edit(("split", card), lambda work: work.splitting(card, message["split"]))
        elif "name" in message:
            state.annotate("names", card, str(message["name"]))
        else:
            state.annotate("recoloured", card, str(message["colour"]))

    def _invert(self) -> None:
        self.state.edit(object(), lambda work: work.ticking(set(range(len(work.titles))) - set(work.ticks)))

    def _clear(self) -> None:
        self.state.edit("clear", lambda work: work.selecting(NOTHING, keep_at=[], drop_at=[]))

    def _remove(self, chip: str) -> None:
        for key in self.state.work.parts:
            if repr(key) == chip:
                self.state.set_part(key, None)
        if chip in vs.SelectionSettings.names():
            self.state.choose(**{chip: vs.SelectionSettings.param[chip].default})

    def _show(self) -> None:
        work, cards = self.state.work, self._cards
        chips = {repr(key): _chip(work, part) for key, part in work.parts.items()}
        chips |= {name: _choice(name, value) for name, value in work.result.settings.changed().items()}
        self._chips.items = [{"key": key, "label": label} for key, label in chips.items()]
        cards.confirm(work.ticks)
        wanted = work.analysis, work.titles, work.colours
        if wanted != self._drawn:
            # Cards of other clusters must not be ticked by mistake. A new α only redraws the same ones.
            cards.stale = cards.stale or not self._drawn or self._drawn[0].model is not work.analysis.model
            self._drawn = wanted
            self.state.later((self.name, "cards"), lambda: self._draw(work), cards.param.update)

    def _draw(self, work: Work) -> dict[str, Any]:
        if self._previews[0] is not work.analysis:
            self._previews = work.analysis, vs.gallery(work.analysis, 176)
        cards = [
            {
                "title": title,
                "description": preview.description,
                "colour": colour,
                "picture": _url(preview.picture(colour)),
            }
            for preview, title, colour in zip(self._previews[1], work.titles, work.colours, strict=True)
        ]
        return {"cards": cards, "splittable": not work.is_grey, "stale": False}


def _url(picture: Any) -> str:
    file = io.BytesIO()
    Image.fromarray(picture).save(file, "PNG", compress_level=1)
    return f"data:image/png;base64,{b64encode(file.getvalue()).decode()}"


def _chip(work: Work, part: vs.Criterion) -> str:
    match part:
        case vs.Clusters() | vs.Subgroups() if part == work.parts.get("ticks"):
            return ", ".join(work.titles[card] for card in work.ticks).replace(", Cluster ", ", ")
        case vs.Range(attribute=name, low=low, high=high):
            if low is not None and high is not None:
                return f"{spoken(name)} {number(low)} to {measure(work, name, high)}"
            if low is None and high is None:
                return f"any {spoken(name)}"
            sign, end = ("≤", high) if low is None else ("≥", low)
            return f"{spoken(name)} {sign} {measure(work, name, end)}"
        case vs.Polygon():
            return f"lasso on {spoken(part.x)} and {spoken(part.y)}"
        case vs.Near():
            return f"similar structures, within {part.radius:.3g}"
        case vs.Not(criterion=vs.Near(radius=radius)):
            return f"all but similar structures, within {radius:.3g}"
        case vs.Structure():
            return "the picked structure"
        case vs.Atypical(alpha=float() as alpha):
            return f"typicality < {alpha:.3g}"
        case vs.Not(criterion=vs.Atypical(alpha=float() as alpha)):
            return f"typicality ≥ {alpha:.3g}"
        case vs.Membership():
            return f"membership ≥ {part.epsilon:.3g}"
        case vs.Not(criterion=vs.Membership(epsilon=epsilon)):
            return f"membership < {epsilon:.3g}"
    return repr(part)


def _choice(name: str, value: Any) -> str:
    if name in ("keep_at", "drop_at"):
        return f"{len(value)} {'kept' if name == 'keep_at' else 'dropped'} by hand"
    label = str(vs.SelectionSettings.param[name].label).lower()
    return label if value is True else f"{label}: {value if isinstance(value, str) else number(value)}"
