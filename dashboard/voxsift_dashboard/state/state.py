"""One user's state: the current work, its history, and what they are looking at."""

import json
import logging
import time
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import param

import voxsift as vs
from voxsift_dashboard.state.jobs import Channel
from voxsift_dashboard.state.picking import Pick
from voxsift_dashboard.state.pictures import automatic_window
from voxsift_dashboard.state.sources import Served, Source
from voxsift_dashboard.state.work import Work, sample_work

Dispatch = Callable[[Callable[[], None]], object]
"""Runs a function on the thread that owns the views."""

UNDO_DEPTH = 100
_ONE_GESTURE = 0.7
"""Seconds within which changes of one control are one step of undo."""


class State(param.Parameterized):
    """Changes run in the background. `work` is replaced only by the result of the newest of them."""

    work: Any = param.Parameter(doc="The current `Work`; None until a scan has been opened.")
    error = param.String(doc="Why the last request failed. The previous work stays.")
    question = param.Parameter(doc="A source, and the choices that must be made before it can be read.")
    progress = param.Parameter(doc="The running stage and its fraction, or None.")
    settled = param.Event(doc="No change is under way. Controls then show the values of `work`.")

    crosshair = param.Parameter(doc="A voxel.")
    pointer = param.Parameter(doc="The voxel under the mouse.")
    region = param.Parameter(doc="The box that has been drawn.")
    window = param.Parameter(doc="The grey values shown as black and white.")
    pick = param.Parameter(doc="The `Pick` of the last click.")
    tool = param.Selector(objects=["pan", "region"])
    display = param.Selector(
        objects=["overlay", "filtered", "removed", "original"],
        doc="The selection in colour over the scan, the selection alone, all but the selection, or the scan.",
    )
    rendering = param.Selector(
        objects=["surfaces", "volume", "mip"],
        label="3D view",
        doc="The mask's surface, or the filtered image as a volume rendering or a maximum projection.",
    )
    ghost = param.Boolean(False, label="Ghost of the scan", doc="Show the whole scan faintly in the 3D view.")

    def __init__(self, served: Served | None = None, dispatch: Dispatch = lambda call: call()) -> None:
        super().__init__()
        self.served, self.dispatch = served or Served(), dispatch
        self._latest: Any = None  # the job thread's work, which can be ahead of the views'
        self._failure: Exception | None = None
        self._past: list[vs.Recipe] = []
        self._future: list[vs.Recipe] = []
        self._gesture: tuple[Hashable, float] = None, 0.0
        self._wanted: dict[str, Any] = {}
        self._awaited: vs.Recipe | None = None
        self._stages: dict[Hashable, tuple[str, float]] = {}
        self._requests: dict[Hashable, object] = {}
        self._channels: dict[Hashable, Channel] = {}
        self._edits = self._channel("edits", self._publish)

    # Changes of the work

    def open(self, source: Source, recipe: vs.Recipe | None = None) -> None:
        def load() -> None:
            try:
                scan = source.load(self.served)
            except vs.ChoiceNeeded as choice:
                self.dispatch(partial(setattr, self, "question", (source, choice.choices)))
                raise
            # A recipe whose upload had expired applies when the same scan comes back.
            awaited: Any = self._awaited
            wanted = recipe or (
                awaited if awaited and awaited.steps[-1].source.digest == scan.digest else None
            )
            work = (Work.from_recipe(source, scan, wanted) if wanted else sample_work(source, scan)).warmed()
            vs.report()
            self._latest, self._past, self._future = work, [], []

        self._edits.cancel()
        self._wanted, self.question = {}, None
        self._submit("open", load)

    def edit(self, key: Hashable, change: Callable[[Work], Work]) -> None:
        """Change the work. A later change with the same key replaces this one if it is not done yet."""

        def apply() -> None:
            before = self._opened()
            work = change(before).warmed()
            vs.report()
            continues = self._gesture[0] == key and time.monotonic() - self._gesture[1] < _ONE_GESTURE
            if work.recipe != before.recipe:
                if not continues or key in ("ticks", "settings"):
                    self._past = [*self._past[1 - UNDO_DEPTH :], before.recipe]
                self._future, self._gesture = [], (key, time.monotonic())
            self._latest = work

        self._submit(key, apply)

    def configure(self, **changes: Any) -> None:
        """Change settings of the analysis."""
        wanted = self._wanted = (self._wanted if self._edits.busy else {}) | changes
        key = "alpha" if wanted.keys() == {"alpha"} else "settings"
        self.edit(key, lambda work: work.configured(work.analysis.settings.but(**wanted)))

    def use_mode(self, settings: type) -> None:
        """Switch to `ComponentSettings` or `GreySettings`."""
        self._wanted = {}
        self.edit(
            "mode",
            lambda work: work if type(work.analysis.settings) is settings else work.configured(settings()),
        )

    def tick(self, cards: list[int]) -> None:
        self.edit("ticks", lambda work: work.ticking(cards))

    def set_part(self, key: Hashable, part: Callable[[], vs.Criterion] | None) -> None:
        """Set or remove one brush or threshold. It is made in the job, where a failure is reported."""
        self.edit(key, lambda work: work.with_part(key, part and part()))

    def choose(self, **settings: Any) -> None:
        """Change settings of the selection: its rule, threshold or choice of objects."""
        self.edit(tuple(settings), lambda work: work.selecting(**settings))

    def annotate(self, field: str, card: int, text: str) -> None:
        """Set a card's entry in `names` or `recoloured`, or clear it with empty text."""

        def change(work: Work) -> Work:
            entries = {key: value for key, value in (getattr(work, field) | {card: text}).items() if value}
            return replace(work, **{field: entries})  # type: ignore[arg-type]

        self.edit((field, card), change)

    def travel(self, back: bool) -> None:
        """Undo, or redo."""

        def move() -> None:
            source, target = (self._past, self._future) if back else (self._future, self._past)
            if source:
                work = self._latest.following(source[-1]).warmed()
                source.pop()
                target.append(self._latest.recipe)
                self._latest, self._gesture = work, (None, 0.0)

        self._submit(object(), move)

    @property
    def can_travel(self) -> tuple[bool, bool]:
        return bool(self._past), bool(self._future)

    def pick_at(self, voxel: tuple[int, ...], step: int = 0) -> None:
        if (work := self.work) and not work.is_grey:
            self.later(
                "pick", lambda: Pick.at(work.analysis, voxel, step), partial(self._picked, work.analysis.tree)
            )

    def _picked(self, tree: vs.MaxTree, pick: Pick | None) -> None:
        if getattr(self.work.analysis, "tree", None) is tree:
            self.pick = pick

    # Surviving a reload

    def memento(self) -> str:
        work = self.work
        content = {
            "source": work.source.describe(),
            "recipe": work.recipe.to_json(),
            "served": self._served_name,
        }
        return json.dumps(content)

    def recall(self, memento: str) -> None:
        """Go back to what the browser kept, unless it was kept for a server on other files."""
        try:
            with suppress(KeyError, TypeError, json.JSONDecodeError):
                content = json.loads(memento)
                if content["served"] == self._served_name:
                    self._awaited = recipe = vs.Recipe.from_json(content["recipe"])
                    self.open(Source.described(content["source"], recipe.reading), recipe)
                    self._awaited = None
        except vs.InputError as error:
            self.error = str(error)

    @property
    def _served_name(self) -> str:
        return self.served.path.name if self.served.path else ""

    # Jobs

    def later(self, key: Hashable, compute: Callable[[], Any], show: Callable[[Any], object]) -> None:
        """Compute something for a view, and show it unless a newer request with this key has come."""
        request = self._requests[key] = object()

        def deliver(value: Any) -> None:
            if self._requests.get(key) is request:
                show(value)

        channel = self._channels.get(key) or self._channel(key, lambda: None)
        channel.submit(key, lambda: self._send(partial(deliver, compute())))

    def wait(self) -> Work:
        """Block until the changes asked for are done. Raises what made the last of them fail."""
        self._edits.wait()
        failure, self._failure = self._failure, None
        if failure:
            raise failure
        return self._opened()

    def newest(self) -> Work:
        """The work once the changes asked for are done, or have failed."""
        self._edits.wait()
        return self._opened()

    def cancel(self) -> None:
        self._edits.cancel()

    def close(self) -> None:
        """Stop the jobs and let go of the scan. An upload stays for its grace period."""
        self.dispatch = lambda _: None
        for channel in list(self._channels.values()):
            channel.cancel()
        if self.work and self.work.source.upload:
            self.work.source.upload.linger()
        with param.discard_events(self):
            self._latest = self._failure = self.work = self.pick = self.question = None

    def _opened(self) -> Work:
        if self._latest is None:
            raise vs.InputError("Open a scan first.")
        return self._latest

    def _send(self, call: Callable[[], None]) -> None:
        self.dispatch(call)

    def _submit(self, key: Hashable, job: Callable[[], None]) -> None:
        self._failure, self.error = None, ""
        self._edits.submit(key, job)

    def _channel(self, name: Hashable, done: Callable[[], None]) -> Channel:
        shown = 0.0

        def progress(stage: str, fraction: float) -> None:
            nonlocal shown
            is_new = self._stages.get(name, ("",))[0] != stage
            self._stages[name] = stage, fraction
            if time.monotonic() - shown > (0.05 if is_new else 0.25) or (is_new and stage == vs.COMPILING):
                shown = time.monotonic()
                self.dispatch(self._show_progress)

        def failed(error: Exception) -> None:
            if name == "edits":
                self._failure = error.with_traceback(None) if isinstance(error, vs.InputError) else error
            self.dispatch(partial(setattr, self, "error", _sentence(error)))

        def idle() -> None:
            self._stages.pop(name, None)
            self.dispatch(done)
            self.dispatch(self._show_progress)

        self._channels[name] = Channel(progress, failed, idle)
        return self._channels[name]

    def _show_progress(self) -> None:
        stages = dict(self._stages)
        self.progress = stages.get("edits") or next(iter(stages.values()), None)

    def _publish(self) -> None:
        work, before = self._latest, self.work
        if self._edits.busy:
            return
        changes: dict[str, Any] = {} if work is before else {"work": work}
        if work and (before is None or work.scan is not before.scan):
            changes |= {"pointer": None, "region": None, "tool": "pan", "window": automatic_window(work.scan)}
            if before is None or work.scan.shape != before.scan.shape:
                changes["crosshair"] = tuple(length // 2 for length in work.scan.shape)
        if self.pick and work and self.pick.tree is not getattr(work.analysis, "tree", None):
            changes["pick"] = None
        self.param.update(changes)
        self.settled = True


def _sentence(error: Exception) -> str:
    if isinstance(error, vs.InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The server ran out of memory. Crop the scan to a region of interest."
    logging.getLogger(__package__).error("A job failed", exc_info=error)
    return f"That failed unexpectedly ({type(error).__name__}). The server's log has the details."
