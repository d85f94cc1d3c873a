"""The fixtures that start browsers and open pages in them. Tests load it as a plugin."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException

import pprof
from page import Page

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --window-size=1200,800""".split()


@pytest.fixture
def browser(request):
    return request.getfixturevalue(getattr(request, "param", "chromium"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not shutil.which("firefox-esr"):
        pytest.skip("needs firefox-esr")
    with pytest.importorskip("firefox").firefox(tmp_path_factory.mktemp("firefox")) as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    try:
        driver = webdriver.Chrome(service=service, options=options)
    except WebDriverException:
        if as_root:
            raise
        pytest.skip("Chromium does not start for this user; containers often forbid its sandbox")
    with driver:
        yield driver


@pytest.fixture
def show(browser, run, tmp_path):
    def open_page(source, *flags):
        if isinstance(source, dict):
            source = pprof.write(tmp_path / "cpu.pb.gz", pprof.make_profile(source))
        run("merge", "-o", "page.html", *flags, source, status=0)
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser)

    yield open_page
    browser.execute_script("localStorage.clear()")
    if browser.name == "firefox":
        browser.set_window_rect(width=1280, height=900)
    else:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        assert browser.get_log("browser") == []
