"""Material widgets tell Python what the user does, and nothing else."""

import panel as pn
import panel_material_ui as pmui
from playwright.sync_api import expect

from browser_rig import hurry, until


def test_values_in_quick_succession_are_not_sent_back_as_the_users(page, serve_here):
    widget, heard = pmui.IntSlider(label="Number", start=0, end=30), []
    widget.param.watch(lambda event: heard.append(event.new), "value")
    serve_here(page, lambda: pn.Column(widget))
    slider = page.get_by_role("slider")
    assert hurry(slider, "Number", list(range(1, 21))) == list(range(1, 21))
    expect(slider).to_have_attribute("aria-valuenow", "20")
    slider.press("ArrowRight")
    assert until(page, lambda: heard) == [21]
