import numpy as np
import pytest
from bokeh.document import Document

import voxsift as vs
from voxsift_dashboard.state.sources import Source
from voxsift_dashboard.state.state import State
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
