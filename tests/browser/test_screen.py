"""The rest of the screen: brushes, settings, failures, files and `panel serve`."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import voxsift as vs
from browser_rig import ICONS_ARE_LOADED, panel_serve, pixels, until
from dashboard_page import App, coloured, dashboard
from voxsift.previews import PALETTE

APP = Path(__file__).parents[2] / "dashboard" / "app.py"


@pytest.fixture
def folder(tmp_path):
    served = tmp_path / "served"
    vs.save(vs.sample("volume").crop([(30, 110)] * 3), served / "a.nrrd")
    vs.save(vs.sample("page"), served / "b.png")
    (served / "broken.nii").write_bytes(b"not an image" * 50)
    return served


def test_a_tick_shows_the_vessels_of_a_real_scan(page, data):
    with dashboard(data / "scans" / "aneurism.nrrd") as address:
        app = App(page, address).ready()
        colour = app.cards.nth(9).locator(".vs-colour").input_value()
        views = [*app.slices.all(), app.scene]
        assert len(views) == 4
        assert not any(coloured(view, colour).any() for view in views)
        app.cards.nth(9).locator(".vs-tick").check()
        until(page, lambda: all(coloured(view, colour).sum() > 5 for view in views))


def test_brushes_settings_undo_and_failures_under_panel_serve(page, folder, tmp_path):
    # Any browser is slow to a server that gives it a tenth of a second to connect.
    impatient = "--unused-session-lifetime", "100", "--check-unused-sessions", "100"
    with panel_serve(APP, *impatient, "--args", folder / "a.nrrd") as address:
        app = App(page, address + "/app").ready()
        page.wait_for_function(ICONS_ARE_LOADED)
        plain = pixels(app.slices.first)
        until(page, lambda: coloured(page.locator(".vs-histogram"), PALETTE[1]).any())
        app.drag(page.locator(".vs-histogram"), (0.45, 0.4), (0.6, 0.4), (0.8, 0.4))
        expect(app.chips).to_contain_text(["volume"])
        until(page, lambda: (abs(pixels(app.slices.first) - plain) > 40).sum() > 100)
        unmarked = pixels(page.locator(".vs-density"))
        app.drag(page.locator(".vs-density"), (0.3, 0.1), (0.9, 0.1), (0.9, 0.7), (0.3, 0.7))
        expect(app.chips).to_contain_text(["volume", "lasso"])
        until(page, lambda: (abs(pixels(page.locator(".vs-density")) - unmarked).max(-1) > 8).mean() > 0.2)
        recipe = vs.Recipe.load(saved := app.download("Recipe", "Save the recipe", tmp_path))
        brush, lasso = recipe.steps[-1].criterion.criteria
        assert 10 < brush.low < brush.high < 1e5
        assert (lasso.x, lasso.y, lasso.log) == ("volume", "non_compactness", (True, True))

        app.chips.first.click()
        expect(app.chips).to_have_count(1)
        page.keyboard.press("Control+z")
        expect(app.chips).to_have_count(2)

        app.type("Clusters", "5")
        app.ready(cards=5)
        app.cards.nth(2).hover()
        app.cards.nth(2).get_by_text("Split").click()
        app.ready(cards=6)
        app.type("Clusters", "0")
        expect(app.alert).to_contain_text("clusters")
        expect(app.field("Clusters").locator("input")).to_have_value("5")
        expect(app.cards).to_have_count(6)

        app.press("Recipe")
        page.locator(".vs-recipe input").set_input_files(saved)
        app.ready(cards=10)
        expect(app.alert).to_have_count(0)

        app.choose("Method", "PFCM")
        app.press("Typicality")
        expect(page.locator(".vs-membership")).to_be_visible()
        app.choose("Keep", "below it")
        expect(app.chips.last).to_have_text("typicality < 0.1")

        page.get_by_text("Region, spacing, next pass").click()
        app.press("Draw a region")
        expect(app.slices.first).to_have_attribute("data-tool", "region")
        app.drag(app.slices.first, (0.35, 0.3), (0.65, 0.7))
        app.press("Crop")
        expect(page.locator(".vs-title .vs-text")).not_to_contain_text("80×80×80")
        cropped = vs.load(app.download("Export", "Mask", tmp_path))
        assert cropped.shape[0] == 80
        assert 20 < cropped.shape[1] < 50
        assert not np.allclose(cropped.origin, vs.load(folder / "a.nrrd").origin)


def test_a_folder_is_offered_and_a_bad_file_leaves_the_result(page, folder):
    with dashboard(folder) as address:
        app = App(page, address)
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("Choose the series")
        dialog.get_by_text("b.png").last.click()
        expect(page.locator(".vs-title .vs-text")).to_contain_text("b.png")
        expect(app.slices).to_have_count(2)
        app.press("Open")
        dialog.get_by_text("broken.nii").click()
        expect(app.alert).to_contain_text("broken.nii")
        expect(page.locator(".vs-title .vs-text")).to_contain_text("b.png")

        page.locator(".vs-theme button").click()
        until(page, lambda: pixels(page.locator(".vs-status")).mean() > 200)
        app.slices.first.hover()
        app.slices.first.locator(".vs-enlarge").click()
        expect(app.slices).to_have_count(1)
