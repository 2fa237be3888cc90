import queue
import threading

import pytest

import voxsift as vs
from fixtures import scenes
from voxsift_dashboard.state.sources import Served, Source, Upload
from voxsift_dashboard.state.state import State

PATIENCE = 300
"""Seconds after which a wait has hung. Only a failing test waits that long."""


class Gate:
    """Holds a job's thread inside `pass_through` until it is opened."""

    def __init__(self):
        self.reached, self.opened = threading.Event(), threading.Event()

    def pass_through(self, value=None):
        self.reached.set()
        assert self.opened.wait(PATIENCE)
        return value

    def wait(self):
        assert self.reached.wait(PATIENCE)

    def open(self):
        self.opened.set()


class Loop(queue.SimpleQueue):
    """An event loop that the test turns by hand. `put` is a state's `dispatch`."""

    def drain(self):
        while not self.empty():
            self.get()()

    def until(self, condition):
        while not condition():
            self.get(timeout=PATIENCE)()


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.open()


@pytest.fixture
def loop():
    return Loop()


@pytest.fixture
def hold(monkeypatch, gate):
    """Make the next call of an engine function wait at the gate, with its result in hand."""

    def hold(name):
        function = getattr(vs, name)

        def held(*arguments, **keywords):
            monkeypatch.setattr(vs, name, function)
            return gate.pass_through(function(*arguments, **keywords))

        monkeypatch.setattr(vs, name, held)
        return gate

    return hold


@pytest.fixture
def new_state():
    """Makes a user's state, on an array or a `Source` if one is given."""
    states = []

    def make(image=None, served=None, **options):
        states.append(state := State(Served(served), **options))
        if image is not None:
            state.open(image if isinstance(image, Source) else Source(scan=vs.as_scan(image)))
            state.wait()
        return state

    yield make
    for state in states:
        state.close()


@pytest.fixture
def state(new_state):
    return new_state(scenes.volume())


@pytest.fixture
def folder(tmp_path):
    """A folder to serve, with two volumes in it."""
    (folder := tmp_path / "served").mkdir()
    for seed, name in enumerate(["a.nrrd", "b.nrrd"]):
        vs.save(vs.Scan(scenes.volume(seed), (2, 1, 1)), folder / name)
    return folder


@pytest.fixture
def upload():
    """Makes the source of an upload of files."""

    def make(*paths):
        upload = Upload()
        for index, path in enumerate(paths):
            upload.append(index, path.name, path.read_bytes())
        return Source(upload=upload)

    return make
