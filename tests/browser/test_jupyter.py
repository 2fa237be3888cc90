"""The explorer and a live lesson in real JupyterLab. The `page` fixture fails on any outside request."""

import shutil
from pathlib import Path

import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import voxsift as vs
from browser_rig import ICONS_ARE_LOADED, hurry, jupyter_lab, open_notebook, pixels, run_cell, until
from voxsift.previews import PALETTE, rgb

LESSON = Path(__file__).parents[2] / "notebooks" / "2-max-tree.ipynb"
STONES, PLATES = PALETTE[3:5]
CELLS = {
    "show": "import voxsift as vs\nfrom voxsift_dashboard import Explorer\n\n"
    "explorer = Explorer(vs.sample('volume'))\nexplorer",
    "count": "print(len(explorer.result.objects), 'objects')",
    "select": "explorer.select([4])",
    "criteria": "print(*vs.conjuncts(explorer.recipe.steps[-1].criterion), sep='\\n')",
    "unbrush": "explorer.select([3])",
    "extension": "from voxsift_dashboard.resources import extension\n\nextension()",
    **{
        view: f"explorer.{view}"
        for view in ("gallery", "slices", "scene", "attributes", "typicality", "objects", "settings")
    },
}


@pytest.fixture
def lab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebooks")
    cells = [nbformat.v4.new_code_cell(code) for code in CELLS.values()]
    kernel = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), folder / "a.ipynb")
    shutil.copy(LESSON, folder)
    with jupyter_lab(folder) as address:
        yield address


def open_wide(page, lab, name):
    page.set_viewport_size({"width": 1440, "height": 1200})
    open_notebook(page, lab, name)
    page.evaluate("jupyterapp.shell.collapseLeft()")


def painted(locator, colour):
    """How many pixels have the colour's hue, however they are lit or blended with grey."""
    shown, wanted = (values - values.mean(-1, keepdims=True) for values in (pixels(locator), rgb(colour)))
    strength = np.linalg.norm(shown, axis=-1)
    return np.count_nonzero((strength > 25) & (shown @ wanted > 0.99 * strength * np.linalg.norm(wanted)))


def test_the_explorer_and_its_views_share_one_state_with_the_code(page, lab, tmp_path):
    def run(name):
        return run_cell(page, list(CELLS).index(name))

    open_wide(page, lab, "a.ipynb")
    screen = run("show")
    cards, scene = screen.locator(".vs-card"), screen.locator(".vs-scene")
    expect(cards).to_have_count(10)
    until(page, lambda: painted(cards.nth(3).locator("img"), STONES) > 100)
    for plane in screen.locator(".vs-slice").all():
        until(page, lambda plane=plane: (np.abs(pixels(plane) - 128).max(-1) < 70).mean() > 0.15)
    expect(screen.locator(".vs-slice")).to_have_count(3)

    cards.nth(3).hover()
    cards.nth(3).get_by_role("button", name="Only").click()
    until(page, lambda: painted(scene, STONES) > 300 and painted(scene, PLATES) < 30)
    expect(run("count")).to_have_text("12 objects")

    run("select")
    expect(cards.nth(4).locator(".vs-tick")).to_be_checked()
    expect(cards.nth(3).locator(".vs-tick")).not_to_be_checked()
    until(page, lambda: painted(scene, PLATES) > 300 and painted(scene, STONES) < 30)

    histogram = screen.locator(".vs-histogram").first
    plain, box = pixels(histogram), histogram.bounding_box()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 0.4 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 0.4 * box["height"], steps=3)
    page.mouse.up()
    page.mouse.move(0, 0)
    expect(screen.locator(".vs-item", has_text="olume")).to_be_visible()
    expect(run("criteria")).to_contain_text("Range(attribute='volume'")

    def changed():
        return (np.abs(pixels(histogram) - plain).max(-1) > 8).mean()

    until(page, lambda: changed() > 0.1)
    screen.locator(".vs-screen").first.scroll_into_view_if_needed()
    page.screenshot(path=tmp_path / "explorer.png")
    run("unbrush")
    until(page, lambda: changed() < 0.05)

    expect(run("gallery").locator(".vs-card .vs-tick").nth(3)).to_be_checked()
    for view, part in {
        "slices": ".vs-slice",
        "scene": ".vs-scene",
        "attributes": ".vs-histogram",
        "typicality": ".vs-typicality",
    }.items():
        shown = run(view).locator(part)
        until(page, lambda shown=shown: any(painted(each, STONES) > 30 for each in shown.all()))
    alphas = [-step / 8 for step in range(10, 20)]
    assert hurry(page.locator(".vs-alpha input"), "α", alphas) == alphas
    expect(run("objects").locator(".tabulator-row")).to_have_count(12)
    run("settings").get_by_role("switch", name="Ghost of the scan").check()
    expect(screen.get_by_role("switch", name="Ghost of the scan")).to_be_checked()
    expect(run("extension").locator(".jp-OutputArea-child")).to_have_count(0)
    page.screenshot(path=tmp_path / "settings.png")

    screen.locator(".vs-slice").first.click()
    expect(screen.locator("button", has_text="Find similar")).to_be_visible()
    page.wait_for_function(ICONS_ARE_LOADED)
    screen.locator("button", has_text="Open").first.click()
    vs.save(np.eye(30, 40, dtype=np.uint8), tmp_path / "mine.png")
    page.locator(".vs-upload input").set_input_files(tmp_path / "mine.png")
    expect(screen.locator(".vs-title .vs-text")).to_contain_text("mine.png  ·  40×30")
    page.close()


def test_the_lessons_tree_follows_its_sliders(page, lab, tmp_path):
    open_wide(page, lab, LESSON.name)
    for number, cell in enumerate(nbformat.read(LESSON, 4).cells):
        if cell.cell_type == "code":
            output = run_cell(page, number)
            if "def flood" in cell.source:
                flood = output

    def titles():
        return page.evaluate(
            "Bokeh.documents.flatMap((shown) => [...shown.all_models])"
            ".filter((model) => model.type === 'Title').map((title) => title.text)"
        )

    until(page, lambda: {"Islands at level 4: 4", "Nodes in the tree: 8"} <= set(titles()))
    handles = flood.get_by_role("slider")
    handles.first.press("ArrowRight")
    until(page, lambda: "Islands at level 5: 3" in titles())
    handles.nth(2).press("ArrowUp")  # a new peak on the last plateau
    until(page, lambda: {"Islands at level 5: 4", "Nodes in the tree: 9"} <= set(titles()))
    assert painted(flood, "#e69f00") > 5000
    page.screenshot(path=tmp_path / "lesson.png")
    page.close()
