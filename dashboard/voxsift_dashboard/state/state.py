"""One user's state: the current work, its history, and what they are looking at."""

import threading
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import param

import voxsift as vs
from voxsift_dashboard.state.history import History
from voxsift_dashboard.state.jobs import Dispatch, Jobs
from voxsift_dashboard.state.memento import Memento
from voxsift_dashboard.state.picking import Pick
from voxsift_dashboard.state.pictures import automatic_window
from voxsift_dashboard.state.sources import Served, Source
from voxsift_dashboard.state.work import Work, sample_work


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
    tool: param.Selector = param.Selector(objects=["pan", "region"])
    display: param.Selector = param.Selector(
        objects=["overlay", "filtered", "removed", "original"],
        doc="The selection in colour over the scan, the selection alone, all but the selection, or the scan.",
    )
    rendering: param.Selector = param.Selector(
        objects=["surfaces", "volume", "mip"],
        label="3D view",
        doc="The mask's surface, or the filtered image as a volume rendering or a maximum projection.",
    )
    ghost = param.Boolean(False, label="Ghost of the scan", doc="Show the whole scan faintly in the 3D view.")

    def __init__(self, served: Served | None = None, dispatch: Dispatch = lambda call: call()) -> None:
        super().__init__()
        self.served = served or Served()
        self._jobs = Jobs(
            dispatch, partial(setattr, self, "progress"), partial(setattr, self, "error"), self._publish
        )
        self._lock = threading.Lock()
        self._latest: Work | None = None  # the job thread's work, which can be ahead of the views'
        self._history = History()
        self._pending: tuple[Hashable, Any] = None, None  # the newest request, until it is done
        self._awaited: Memento | None = None  # that of an expired upload

    # Changes of the work

    def open(self, source: Source, recipe: vs.Recipe | None = None) -> None:
        self._open(source, partial(self._load, source, recipe, self._awaited))

    def edit(self, key: Hashable, change: Callable[[Work], Work]) -> None:
        """Change the work. If the next change has the same key, it replaces this one while not done."""
        self._submit(key, partial(self._apply, key, change))

    def configure(self, **changes: Any) -> None:
        """Change settings of the analysis."""
        key = "alpha" if changes.keys() == {"alpha"} else "settings"
        wanted = self._unfinished(key, {}) | changes
        self._submit(key, partial(self._apply, key, lambda work: work.adjusted(wanted)), wanted)

    def use_mode(self, settings: type) -> None:
        """Switch to `ComponentSettings` or `GreySettings`."""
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
        self.edit((field, card), lambda work: work.annotated(field, card, text))

    def travel(self, back: bool) -> None:
        """Undo, or redo."""

        def move() -> None:
            if work := self._latest:
                recipe, history = self._history.travel(back, work.recipe)
                if history is not self._history:
                    self._commit(work.following(recipe), history)

        self._submit(object(), move)

    @property
    def can_travel(self) -> tuple[bool, bool]:
        return bool(self._history.past), bool(self._history.future)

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
        return str(Memento.of(self.work, self.served))

    def recall(self, memento: str) -> None:
        """Go back to what the browser kept, unless it was kept for a server on other files."""
        if not (kept := Memento.read(memento, self.served)):
            return
        try:
            source, recipe = kept.source, kept.recipe
        except vs.InputError as error:
            self.error = str(error)
            return
        if source is None:
            self._awaited = kept
            self.error = "The server no longer holds the uploaded scan. Upload it again to continue."
            return
        displaced = self._unfinished("open", None)

        def load() -> None:
            try:
                self._load(source, recipe)
            except vs.InputError:
                if displaced:  # or the page would stay empty
                    self._load(displaced)
                raise

        self._open(source, load)

    # Jobs

    def later(self, key: Hashable, compute: Callable[[], Any], show: Callable[[Any], object]) -> None:
        """Compute something for a view, and show it unless a newer request with this key has come."""
        self._jobs.later(key, compute, show)

    def dispatch(self, call: Callable[[], None]) -> None:
        """Call it on the thread that owns the views."""
        self._jobs.send(call)

    def wait(self) -> Work:
        """Block until the changes asked for are done. Raises what made the last of them fail."""
        self._jobs.edits.wait()
        failure, self._jobs.failure = self._jobs.failure, None
        if failure:
            raise failure
        return self._opened()

    def newest(self) -> Work:
        """The work once the changes asked for are done, or have failed."""
        self._jobs.edits.wait()
        return self._opened()

    def cancel(self) -> None:
        self._pending = None, None
        self._jobs.edits.cancel()

    def close(self) -> None:
        """Stop the jobs and let go of the scan, for good. An upload stays for its grace period."""
        sources = self.work and self.work.source, self._unfinished("open", None)
        self._jobs.close()
        for upload in {source.upload for source in sources if source and source.upload}:
            upload.linger()
        with self._lock, param.discard_events(self):
            self._latest = self.work = self.pick = self.question = None
            self._pending = None, None

    def _opened(self) -> Work:
        if (work := self._latest) is None:
            raise vs.InputError("Open a scan first.")
        return work

    def _submit(self, key: Hashable, job: Callable[[], None], request: Any = None) -> None:
        def run() -> None:
            try:
                job()
            finally:
                with self._lock:
                    if self._pending is pending:
                        self._pending = None, None

        with self._lock:
            if self._jobs.closed:
                return
            pending = self._pending = key, request
        self.error = ""
        self._jobs.edit(key, run)

    def _unfinished(self, key: Hashable, default: Any) -> Any:
        """What was asked for by the job that one with this key would replace."""
        pending, request = self._pending
        return request if pending == key and request is not None else default

    def _open(self, source: Source, load: Callable[[], None]) -> None:
        self.cancel()
        self.question = None
        self._submit("open", load, source)

    def _load(self, source: Source, recipe: vs.Recipe | None = None, awaited: Memento | None = None) -> None:
        try:
            scan = source.load(self.served)
        except vs.ChoiceNeeded as choice:
            vs.report()
            self.dispatch(partial(setattr, self, "question", (source, choice.choices)))
            raise
        if awaited and not recipe and awaited.digest == scan.digest:
            recipe = awaited.recipe
        self._commit(
            Work.from_recipe(source, scan, recipe) if recipe else sample_work(source, scan), History()
        )
        if awaited and self._awaited is awaited:
            self._awaited = None

    def _apply(self, key: Hashable, change: Callable[[Work], Work]) -> None:
        before, history = self._opened(), self._history
        work = change(before)
        if work.recipe != before.recipe:
            may_be_drag = key != "ticks" and work.analysis.model is before.analysis.model
            history = history.leaving(before.recipe, key if may_be_drag else None)
        self._commit(work, history)

    def _commit(self, work: Work, history: History) -> None:
        work.warmed()
        vs.report()  # the last chance to be superseded
        with self._lock:
            if not self._jobs.closed:
                self._latest, self._history = work, history

    def _publish(self) -> None:
        work, before = self._latest, self.work
        if self._jobs.edits.busy:
            return
        changes: dict[str, Any] = {} if work is before else {"work": work}
        if work and (before is None or work.scan.digest != before.scan.digest):
            changes |= {"pointer": None, "region": None, "tool": "pan", "window": automatic_window(work.scan)}
            if before is None or work.scan.shape != before.scan.shape:
                changes["crosshair"] = tuple(length // 2 for length in work.scan.shape)
        if self.pick and work and self.pick.tree is not getattr(work.analysis, "tree", None):
            changes["pick"] = None
        self.param.update(changes)
        self.settled = True
