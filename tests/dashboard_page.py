"""The served dashboard, as a user handles it."""

import csv
import re
import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import expect

from browser_rig import pixels, serve, until


def dashboard(*arguments, **options):
    command = Path(sys.executable).with_name("voxsift-dashboard")
    return serve(command, *arguments, "--port", "{port}", "--no-browser", **options)


class App:
    def __init__(self, page, address):
        self.page = page
        self.cards, self.chips = page.locator(".vs-card"), page.locator(".vs-chips .vs-label")
        self.slices, self.scene = page.locator(".vs-slice:visible"), page.locator(".vs-scene")
        self.alert = page.get_by_role("alert")
        page.goto(address)

    def ready(self, cards=10):
        expect(self.cards).to_have_count(cards, timeout=180_000)
        expect(self.page.locator(".vs-gallery[inert], .vs-busy")).to_have_count(0, timeout=180_000)
        until(self.page, lambda: (pixels(self.slices.first)[40:-50, 60:-60].min(axis=2) > 110).sum() > 20)
        return self

    def press(self, name):
        self.page.locator("button:visible").filter(has_text=re.compile(f"{name}$")).first.click()

    def card(self, description):
        return self.cards.filter(has_text=description)

    def field(self, label):
        labelled = self.page.locator("label").filter(has_text=re.compile(f"^{label}"))
        return self.page.locator(".MuiFormControl-root:visible").filter(has=labelled).first

    def type(self, label, text):
        box = self.field(label).locator("input")
        box.fill(text)
        box.press("Enter")

    def choose(self, label, option):
        self.field(label).get_by_role("combobox").click()
        menu = self.page.locator(".MuiMenuItem-root")
        menu.get_by_text(option, exact=True).click()
        expect(menu).to_have_count(0)

    def download(self, dialog, text, folder):
        self.press(dialog)
        with self.page.expect_download() as download:
            self.page.get_by_role("dialog").get_by_text(text, exact=True).first.click()
        path = folder / download.value.suggested_filename
        download.value.save_as(path)
        self.close_dialog()
        return path

    def close_dialog(self):
        self.page.get_by_role("dialog").get_by_label("close").click()
        expect(self.page.get_by_role("dialog")).to_have_count(0)

    def table(self, folder):
        with self.download("Export", "Table of objects", folder).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def drag(self, locator, *points):
        """Through points given as fractions of the locator's width and height."""
        box = locator.bounding_box()
        for number, (x, y) in enumerate(points):
            self.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
            if number == 0:
                self.page.mouse.down()
                self.page.wait_for_timeout(400)  # a hand hesitates
        self.page.mouse.up()


def coloured(locator, colour):
    """Where the locator shows the hue of "#rrggbb", at any brightness and blended with any grey."""
    picture = pixels(locator).astype(float)
    wanted = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(float)
    chroma, wanted = picture - picture.mean(axis=2, keepdims=True), wanted - wanted.mean()
    strength = np.linalg.norm(chroma, axis=2)
    return (strength > 35) & (chroma @ wanted > 0.985 * strength * np.linalg.norm(wanted))
