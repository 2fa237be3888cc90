"""What a job's thread must leave alone."""

import asyncio
import inspect
import threading
from types import SimpleNamespace

import numpy as np
import panel as pn
from bokeh.document import Document
from bokeh.io.doc import patch_curdoc

import voxsift as vs
from voxsift_dashboard.hosts import session_state
from voxsift_dashboard.state.distributions import Bins
from voxsift_dashboard.state.jobs import Jobs
from voxsift_dashboard.views import charts


def test_drawing_a_plot_leaves_the_current_document_alone():
    document = Document()
    theme = document.theme
    with patch_curdoc(document):  # as while the event loop serves any user
        charts.histogram(Bins(np.arange(4.0), log=False), np.ones((3, 1)), ["#ff0000"], ("x", "y"), log=False)
    assert document.theme is theme


def test_a_view_does_not_report_to_the_job_that_fed_it():
    stages = []

    async def serve():
        shown = asyncio.Event()
        jobs = Jobs(asyncio.get_running_loop().call_soon_threadsafe, stages.append, print, shown.set)
        with vs.reporting(lambda stage, _: stages.append(stage)):
            jobs.send(lambda: vs.report("Drawing"))
        jobs.send(shown.set)
        await shown.wait()

    asyncio.run(serve())
    assert not stages


def test_only_the_event_loop_touches_a_sessions_document(monkeypatch):
    monkeypatch.setattr(pn.state.__class__, "onload", lambda _, begin: begin())
    monkeypatch.setattr(pn.state.__class__, "on_session_destroyed", lambda *_: None)
    threads = set()

    class Session(Document):
        session_context = SimpleNamespace()

        def add_next_tick_callback(self, callback):
            threads.add(threading.current_thread())
            if not inspect.iscoroutinefunction(callback):
                loop.run_in_executor(None, callback)  # as Bokeh 3.10 does
            elif not hasattr(callback, "nolock"):
                asyncio.run_coroutine_threadsafe(callback(), loop)

        def unhold(self):
            threads.add(threading.current_thread())
            super().unhold()

    async def serve():
        state, shown = session_state(Session()), asyncio.Queue()
        for number in range(2):
            state.later("key", lambda number=number: number, shown.put_nowait)
            assert await asyncio.wait_for(shown.get(), 60) == number
        state.close()

    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        runner.run(serve())
    assert threads == {threading.current_thread()}
