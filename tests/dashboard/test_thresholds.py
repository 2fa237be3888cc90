import numpy as np
import pytest
from bokeh.document import Document

import voxsift as vs
from voxsift_dashboard.state.sources import Source
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.attributes import Attributes
from voxsift_dashboard.views.typicality import Typicality


@pytest.fixture
def state(monkeypatch):
    state = State()
    state.open(Source(scan=vs.Scan(np.random.default_rng(0).integers(0, 255, (20, 20), np.uint8))))
    state.use_mode(vs.GreySettings)
    state.wait()
    monkeypatch.setattr(state, "later", lambda key, compute, show: show(compute()))
    yield state
    state.close()


def test_a_line_moved_by_the_server_does_not_undo_a_later_drag(state):
    view, document = Typicality(state), Document()
    view.pause(True)
    document.add_root(view._typicality.object)
    line = view._lines["alpha"][0]

    line.location = 0.0512345
    assert state.wait().analysis.settings.alpha == 0.0512
    document.hold("combine")  # as on a server, where callbacks run when the hold ends
    view.pause(False)
    view.pause(True)
    assert line.location != 0.0512345
    state.configure(alpha=0.4)
    document.unhold()
    assert state.wait().analysis.settings.alpha == 0.4


def test_a_value_that_the_browser_sends_back_late_is_ignored(state):
    view = Typicality(state)
    view.pause(True)
    shown = []
    for alpha in 0.1, 0.3:
        state.configure(alpha=alpha)
        state.wait()
        view.pause(False)
        view.pause(True)
        shown.append(view._alpha.value)
    view._alpha.value = shown[0]
    assert state.wait().analysis.settings.alpha == 0.3
    assert view._alpha.value == shown[1]
    view._alpha.value = -1  # the user's own step to the same α
    assert state.wait().analysis.settings.alpha == 0.1


def test_a_brushs_end_that_the_browser_sends_back_late_is_ignored(state):
    view = Attributes(state)
    view.pause(True)
    for high in 50.5, 90.5:
        state.set_part(("range", "level"), lambda high=high: vs.Range("level", 10, high))
        state.wait()
        view.pause(False)
        view.pause(True)
    view._ends[1].value = "50.5"
    assert state.wait().parts["range", "level"].high == 90.5
    assert view._ends[1].value == "90.5"
    view._ends[1].value = "70"
    assert state.wait().parts["range", "level"].high == 70
