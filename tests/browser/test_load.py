"""A class on one server: everyone's own result, one tree, and nothing left when they have gone."""

import json
import os
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import voxsift as vs
from browser_rig import serve, until
from dashboard_page import App
from fixtures import scenes

USERS = int(os.environ.get("VOXSIFT_TEST_USERS", 10))

# The real command, which also keeps a file up to date with what it has made and what of that is alive.
# It never collects garbage itself.
COUNTED_SERVER = """
import json, pathlib, sys, threading, time, weakref
import voxsift as vs
from voxsift_dashboard.server import main
from voxsift_dashboard.state.state import State
from voxsift_dashboard.views.view import View

made, file = {}, pathlib.Path(sys.argv.pop(1))

def count(kind):
    made[kind.__name__], begin = (references := []), kind.__init__
    def counted(self, *arguments, **keywords):
        references.append(weakref.ref(self))
        begin(self, *arguments, **keywords)
    kind.__init__ = counted

def tell():
    while True:
        census = {name: [len(refs), sum(ref() is not None for ref in refs)] for name, refs in made.items()}
        file.with_suffix(".new").write_text(json.dumps(census))
        file.with_suffix(".new").replace(file)
        time.sleep(0.2)

for kind in State, View, vs.MaxTree, vs.Scan:
    count(kind)
threading.Thread(target=tell, daemon=True).start()
main()
"""
WITHOUT_WEBGL = """
const getContext = HTMLCanvasElement.prototype.getContext
HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
  return kind.startsWith("webgl") ? null : getContext.call(this, kind, ...rest)
}
"""


@pytest.fixture
def scan(tmp_path):
    vs.save(vs.Scan(scenes.volume()), tmp_path / "scan.nrrd")
    return tmp_path / "scan.nrrd"


@pytest.fixture
def server(scan, tmp_path):
    """The address, a function that gives each class's (made, alive), and the folder of the uploads."""
    (uploads := tmp_path / "uploads").mkdir()
    census, env = tmp_path / "census.json", {"TMPDIR": str(uploads), "VOXSIFT_UPLOAD_GRACE": "1"}
    command = sys.executable, "-c", COUNTED_SERVER, census, scan, "--port", "{port}", "--no-browser"
    with serve(*command, env=env) as address:
        yield address, lambda: json.loads(census.read_text()), uploads


@pytest.fixture
def join(new_page, server):
    """Another user opens the dashboard. Ten software renderers would only test the machine."""

    def join():
        page = new_page(1100, 700)
        page.set_default_timeout(180_000)
        page.add_init_script(WITHOUT_WEBGL)
        return App(page, server[0])

    return join


def test_a_class_of_browsers_get_their_own_results_from_one_tree(join, server, scan, tmp_path):
    apps, parts = [join() for _ in range(USERS)], vs.decompose(vs.load(scan))
    for card, app in enumerate(apps):
        app.cards.nth(card).locator(".vs-tick").click()
    for card, app in enumerate(apps):
        expect(app.chips).to_have_text([f"Cluster {card}"], timeout=180_000)
        app.press("Export")
    images = []
    for card, app in enumerate(apps):
        with app.page.expect_download() as download:
            app.page.get_by_role("dialog").get_by_text("Filtered image", exact=True).click()
        download.value.save_as(path := tmp_path / "saved" / download.value.suggested_filename)
        images.append(vs.load(path).data)
        assert np.array_equal(images[-1], parts.image(card))
    assert len({image.tobytes() for image in images}) == USERS
    census = server[1]()
    assert census["State"] == [USERS, USERS]
    assert census["MaxTree"][0] == 2  # the scan's tree, and the same without its specks


def test_a_closed_tab_frees_its_session_and_its_upload(join, server, new_page, tmp_path):
    _, census, uploads = server
    vs.save(vs.Scan(scenes.volume(1)), tmp_path / "mine.nrrd")
    app = join().ready()
    app.press("Open")
    app.page.locator(".vs-upload input").set_input_files(tmp_path / "mine.nrrd")
    expect(app.page.locator(".vs-title")).to_contain_text("mine.nrrd")
    app.ready().cards.nth(3).locator(".vs-tick").click()
    expect(app.chips).to_have_text(["Cluster 3"])
    for tab in "Typicality", "Objects":
        app.press(tab)
    app.slices.first.click()
    assert len(list(uploads.rglob("mine.nrrd"))) == 1
    assert all(alive for _, alive in census().values())

    app.page.close()
    clock = new_page()
    until(clock, lambda: not any(uploads.glob("voxsift-upload-*")), 120)
    until(clock, lambda: not any(alive for _, alive in census().values()))
