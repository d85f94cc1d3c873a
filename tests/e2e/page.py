"""What a test does with a page in a browser, and the marks that choose the browsers."""

import os
import shutil

import pytest

webdriver = pytest.importorskip("selenium.webdriver")
needs_chromium = pytest.mark.skipif(not (shutil.which("chromium") and shutil.which("chromedriver")),
                                    reason="needs chromium and chromedriver")

ROW_HEIGHT = 20


class Page:
    def __init__(self, browser):
        self.browser = browser

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_attribute("textContent")

    def point(self, across, row, clicks=False):
        """`across` is a share of the graph's width."""
        area = self.find("#canvas").rect
        actions = webdriver.ActionChains(self.browser, duration=0).w3c_actions
        actions.pointer_action.move_to_location(
            area["x"] + area["width"] * across, area["y"] + (row + 0.5) * ROW_HEIGHT)
        if clicks:
            actions.pointer_action.click()
        actions.perform()

    def click_box(self, across, row):
        self.point(across, row, clicks=True)

    def tooltip(self, across, row):
        self.point(across, row)
        return self.find("#tooltip").text.splitlines()

    def color(self, across, row):
        return self.browser.execute_script(
            "const c = document.getElementById('canvas');"
            "return [...c.getContext('2d').getImageData(c.width * arguments[0],"
            " arguments[1] * devicePixelRatio, 1, 1).data];", across, row * ROW_HEIGHT + 2)

    def press(self, *keys):
        self.find("#graph").send_keys(*(getattr(webdriver.Keys, key, key) for key in keys))

    def table(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('#rows .name')].map(td => td.textContent)")

    def cells(self, body):
        return self.browser.execute_script(
            "return [...document.querySelector(arguments[0]).rows]"
            ".map(row => [...row.cells].map(cell => cell.textContent))", body)

    def type(self, *keys):
        """Into whatever has the focus."""
        self.focused().send_keys(*(getattr(webdriver.Keys, key, key) for key in keys))

    def focused(self):
        return self.browser.switch_to.active_element

    def filter_by(self, key, value):
        options = self.browser.find_elements("css selector", f"optgroup[label={key}] option")
        next(option for option in options if option.text.startswith(f"{value} (")).click()

    def be_a_phone(self, width=380):
        """Neither browser's window can be as narrow, and Firefox cannot feign it: it gets 500."""
        if self.browser.name == "firefox":
            self.browser.set_window_rect(width=max(width, 500), height=900)
        else:
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
                "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False})
        self.browser.refresh()

    def shows_a_match(self):
        """Whether a box in sight has the colour of a match, or of the chosen function."""
        return self.browser.execute_script(
            "const c = document.getElementById('canvas');"
            "const pixels = c.getContext('2d').getImageData(0, 0, c.width, c.height).data;"
            "return new Uint32Array(pixels.buffer)"
            ".filter(pixel => pixel === 0xfff09be7 || pixel === 0xffffbc8f).length > 200")


# Firefox is slow to start, so it joins only on request.
BROWSERS = ["chromium", "firefox"] if os.environ.get("PPU_FIREFOX") else ["chromium"]
in_both_browsers = pytest.mark.parametrize("browser", BROWSERS, indirect=True)
