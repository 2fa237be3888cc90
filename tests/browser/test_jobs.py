"""Whole jobs, done as a user does them. Each checks values and pixels."""

import numpy as np
import pytest
import pyvista
from playwright.sync_api import expect
from scipy import ndimage

import voxsift as vs
from browser_rig import pixels, until
from dashboard_page import App, coloured, dashboard
from voxsift.samples import STONE, synthetic


def test_find_the_stones_in_the_sample_and_export_their_table(page, tmp_path):
    scan, truth = synthetic("volume")
    stones = vs.decompose(scan.with_data(truth == STONE)).select(vs.AllOf()).objects.table
    with dashboard() as address:
        app = App(page, address).ready()
        assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
        expect(page.locator(".vs-ticked")).to_have_count(3)
        card = app.card("12 round objects")
        colour = card.locator(".vs-colour").input_value()
        other = app.card("flat objects").locator(".vs-colour").input_value()
        until(page, lambda: coloured(app.scene, other).sum() > 200)

        card.hover()
        card.get_by_text("Only").click()
        until(page, lambda: not coloured(app.scene, other).any() and coloured(app.scene, colour).sum() > 200)
        card.locator(".vs-name").fill("=<b>stones</b>")
        card.locator(".vs-name").press("Enter")
        expect(app.chips).to_have_text(["=<b>stones</b>"])

        app.press("Objects")
        expect(page.locator(".vs-summary .vs-text")).to_contain_text("12 objects")
        rows = app.table(tmp_path)
        assert [float(row["volume_mm3"]) for row in rows] == pytest.approx(stones["volume_mm3"], rel=0.1)
        assert {row["cluster"] for row in rows} == {"'=<b>stones</b>"}

        # A row jumps to its stone, which a click then finds again with all the others.
        page.locator(".tabulator-row").nth(5).click()
        expect(app.slices.first).to_have_attribute("data-index", rows[5]["voxel_z"])
        until(page, lambda: coloured(app.slices.first, colour).sum() > 100)
        depth = ndimage.distance_transform_edt(coloured(app.slices.first, colour))
        y, x = np.unravel_index(depth.argmax(), depth.shape)
        app.press("Drop")
        expect(page.locator(".vs-summary .vs-text")).to_contain_text("11 objects")
        app.press("Clear")
        expect(page.locator(".vs-summary .vs-text")).to_have_text("No objects")
        app.slices.first.click(position={"x": int(x), "y": int(y)})
        app.press("Find similar")
        expect(page.locator(".vs-summary .vs-text")).to_contain_text("12 objects")
        expect(page.locator(".vs-readout")).to_contain_text("Wheel")
        app.slices.first.hover(position={"x": int(x), "y": int(y)})
        expect(page.locator(".vs-readout")).to_contain_text("=<b>stones</b>")

        page.reload()
        expect(app.chips).to_have_text(["similar structures, within 1"])
        app.press("Recipe")
        expect(page.locator(".vs-code")).to_contain_text("vs.Near")
        script = {}
        exec(page.locator(".vs-code").inner_text(), script)
        app.close_dialog()
        mask = vs.load(app.download("Export", "Mask", tmp_path))
        np.testing.assert_array_equal(mask.data, script["result"].mask)
        np.testing.assert_allclose(mask.affine, scan.affine, atol=1e-4)


def test_isolate_the_skeleton_and_export_a_mesh(page, data, tmp_path):
    path = data / "scans" / "ct_chest_dicom"
    ranges = {"level": (150, None), "volume": (10000, None), "flatness": (None, 10), "sparseness": (None, 50)}
    with dashboard(path) as address:
        app = App(page, address).ready()
        before = pixels(app.slices.first), pixels(app.scene)
        for count, (name, (low, high)) in enumerate(ranges.items(), 1):
            app.choose("Histogram of", name)
            expect(app.field("From").locator("input")).to_have_value("any")
            expect(app.field("To").locator("input")).to_have_value("any")
            app.type("From" if low else "To", str(low or high))
            expect(app.chips).to_have_count(count)
        mesh = pyvista.read(app.download("Export", "Surface", tmp_path))
        for view, earlier in zip((app.slices.first, app.scene), before, strict=True):
            until(page, lambda view=view, earlier=earlier: (abs(pixels(view) - earlier) > 40).sum() > 1000)

    scan = vs.load(path)
    skeleton = vs.decompose(scan).select(vs.AllOf([vs.Range(name, *ends) for name, ends in ranges.items()]))
    assert mesh.volume == pytest.approx(skeleton.mask.sum() * np.prod(scan.spacing), rel=0.1)
    assert 0.5e6 < mesh.volume < 3e6  # a litre or two of bone
    np.testing.assert_allclose(np.multiply(mesh.center, [-1, -1, 1]), skeleton.mesh().center, atol=0.01)


def test_subsegment_an_uploaded_picture_by_moving_alpha(new_page, tmp_path):
    rng = np.random.default_rng(0)
    picture = rng.normal(np.where(np.arange(200) < 100, 60, 170), 8, (160, 200)).astype(np.uint8)
    picture[40:52, 140:152] = 225
    vs.save(picture, tmp_path / "plate.png")
    page = new_page(1920, 1080)
    with dashboard(tmp_path / "plate.png") as address:
        app = App(page, address).ready()
        app.press("Open")
        page.locator(".vs-upload input").set_input_files(
            {
                "name": "<img src=x>.png",
                "mimeType": "image/png",
                "buffer": (tmp_path / "plate.png").read_bytes(),
            }
        )
        expect(page.locator(".vs-title .vs-text")).to_contain_text("<img src=x>.png")
        app.press("Grey levels")
        app.ready(cards=6)
        share, result = page.locator(".vs-share .vs-text"), app.slices.nth(1)
        expect(share).to_contain_text(f"Atypical: {vs.subsegment(picture).atypical.sum():,} of 32,000")
        colour = app.cards.nth(5).locator(".vs-colour").input_value()
        until(page, lambda: coloured(result, colour).any())
        at_first = coloured(result, colour).sum()

        page.locator(".vs-alpha .MuiSlider-root").click(position=_along(page, 0.58))
        expect(share).not_to_contain_text(f" {vs.subsegment(picture).atypical.sum():,} ")
        until(page, lambda: 0 < coloured(result, colour).sum() < at_first / 3)
        alpha = (
            vs.Recipe.load(app.download("Recipe", "Save the recipe", tmp_path)).steps[-1].settings["alpha"]
        )
        assert 0.01 < alpha < 0.04
        mask = vs.load(app.download("Export", "Mask", tmp_path)).data
        np.testing.assert_array_equal(mask, vs.subsegment(picture, alpha=alpha).bright)
        assert mask[40:52, 140:152].all()
        assert mask.sum() < 160

        # The line in the histogram is a handle too.
        plot = page.locator(".vs-typicality")
        line = np.median(np.argwhere(coloured(plot, "#ff466e"))[:, 1]) / plot.bounding_box()["width"]
        app.drag(plot, (line, 0.4), (line + 0.1, 0.4), (line + 0.25, 0.4))
        until(page, lambda: coloured(result, colour).sum() > at_first / 2)

        title = page.locator(".vs-title .vs-text")
        page.reload()
        expect(app.cards).to_have_count(6)
        expect(title).to_contain_text("<img src=x>.png")


def _along(page, fraction):
    box = page.locator(".vs-alpha .MuiSlider-root").bounding_box()
    return {"x": box["width"] * fraction, "y": box["height"] / 2}
