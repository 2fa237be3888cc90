"""Take the README's screenshot: the dashboard on its built-in sample, in Chromium."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests"))

from dashboard_page import App, dashboard  # noqa: E402

with dashboard() as address, sync_playwright() as playwright:
    flags = ["--disable-gpu", "--enable-unsafe-swiftshader", "--disable-background-networking"]
    installed = shutil.which("chromium") or shutil.which("chromium-headless-shell")
    browser = playwright.chromium.launch(executable_path=installed, args=flags)
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    App(page, address).ready()
    page.wait_for_timeout(5000)  # the 3D view refines itself
    page.screenshot(path=HERE / "dashboard.png")
