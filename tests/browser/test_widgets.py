"""Panel's widgets stay right in a busy browser."""

import pandas as pd
import panel as pn
import panel_material_ui as pmui
import pytest
from playwright.sync_api import expect

from browser_rig import hurry, until

HOLD_TABLES = """{
    const later = setTimeout, held = []
    setTimeout = (act, ...rest) => {
        if (!/this._create[(]/.test(act)) return later(act, ...rest)
        held.push(act)
        window.build = () => {
            setTimeout = later
            held.at(-1)()
        }
    }
}"""


def test_values_in_quick_succession_are_not_sent_back_as_the_users(page, serve_here):
    widget, heard = pmui.IntSlider(label="Number", start=0, end=30), []
    widget.param.watch(lambda event: heard.append(event.new), "value")
    serve_here(page, lambda: pn.Column(widget))
    slider = page.get_by_role("slider")
    assert hurry(slider, "Number", list(range(1, 21))) == list(range(1, 21))
    expect(slider).to_have_attribute("aria-valuenow", "20")
    slider.press("ArrowRight")
    assert until(page, lambda: heard) == [21]


@pytest.mark.parametrize("earlier", [{}, {"volume": [1]}])
def test_a_table_shows_what_came_while_it_was_being_built(page, serve_here, earlier):
    table = pn.widgets.Tabulator(pd.DataFrame(earlier), pagination="remote", page_size=2, show_index=False)
    page.add_init_script(HOLD_TABLES)
    serve_here(page, lambda: pn.Column(table))
    page.wait_for_function("() => !!window.build")
    table.value = pd.DataFrame({"volume": [7, 8, 9]})
    page.wait_for_function("Bokeh.index.query_one((view) => view.tabulator).model.max_page === 2")
    page.evaluate("() => build()")
    expect(page.locator(".tabulator-cell[tabulator-field=volume]")).to_have_text(["7", "8"])
    page.locator(".tabulator-page[data-page=next]").click()
    expect(page.locator(".tabulator-cell[tabulator-field=volume]")).to_have_text(["9"])
