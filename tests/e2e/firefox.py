"""Headless Firefox for Selenium. Debian has no geckodriver, so this speaks to Firefox's own
Marionette port, whose commands are WebDriver's under other names."""

import contextlib
import json
import os
import socket
import subprocess
import time

from selenium import webdriver

COMMANDS = {
    "newSession": "NewSession", "get": "Navigate", "getCurrentUrl": "GetCurrentURL",
    "refresh": "Refresh", "goBack": "Back", "goForward": "Forward", "findElement": "FindElement",
    "findElements": "FindElements", "w3cGetActiveElement": "GetActiveElement",
    "clickElement": "ElementClick", "sendKeysToElement": "ElementSendKeys",
    "getElementText": "GetElementText", "getElementRect": "GetElementRect",
    "getElementProperty": "GetElementProperty", "w3cExecuteScript": "ExecuteScript",
    "getElementValueOfCssProperty": "GetElementCSSValue", "actions": "PerformActions",
    "setWindowRect": "SetWindowRect", "switchToFrame": "SwitchToFrame"}
# The tests open only local files, so Firefox gets no name service and no work in the background.
PREFERENCES = {
    "marionette.port": 0, "network.dns.disabled": True, "network.trr.mode": 5,
    "network.proxy.type": 0, "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False, "dom.push.connection.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False, "app.normandy.enabled": False,
    "services.settings.server": "data:,", "media.gmp-manager.updateEnabled": False}


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) not in (b":", b""):
            length += byte
        return json.loads(self.stream.read(int(length)))

    def execute(self, command, parameters):
        if command == "newSession":
            parameters = {}
        message = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", parameters or {}]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        is_wrapped = isinstance(result, dict) and list(result) == ["value"]
        return result if is_wrapped else {"value": result}


@contextlib.contextmanager
def firefox(folder):
    (folder / "user.js").write_text("".join(
        f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
        for name, value in PREFERENCES.items()))
    process = subprocess.Popen(
        ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", folder],
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        port, deadline = folder / "MarionetteActivePort", time.monotonic() + 120
        while not (port.exists() and port.read_text()):
            assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as connection:
            driver = webdriver.Remote(Marionette(connection), options=webdriver.FirefoxOptions())
            driver.file_detector = webdriver.remote.file_detector.UselessFileDetector()
            driver.set_window_rect(width=1280, height=900)
            yield driver
    finally:
        process.kill()
        process.wait()
