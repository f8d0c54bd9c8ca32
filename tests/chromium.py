"""A headless Chromium for pages on disk. It can look up no host, and Selenium downloads nothing for it."""

import shutil
from contextlib import contextmanager

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

_FLAGS = ("--headless", "--no-sandbox", "--hide-scrollbars", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND")


def is_installed():
    return bool(shutil.which("chromedriver"))


class Browser(webdriver.Chrome):
    def visit(self, file, view="", *, width=1280, height=900, scale=1, scheme="light"):
        """Loads the page afresh, on a screen of this size."""
        self.get("about:blank")
        screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": width < 500}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.get(file.absolute().as_uri() + (f"#{view}" if view else ""))

    def find(self, selector):
        """Waits for the first element."""
        return WebDriverWait(self, 60, 0.02).until(lambda _: self.find_element("css selector", selector))

    def texts(self, selector):
        """Of the elements that are shown."""
        script = "return [...document.querySelectorAll(arguments[0])].filter((one) => one.checkVisibility())"
        return self.execute_script(f"{script}.map((one) => one.textContent.trim())", selector)

    def complaints(self):
        """What the console got since the last call: errors, and all that the page's policy blocked."""
        return [entry["message"] for entry in self.get_log("browser")]


@contextmanager
def running():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in _FLAGS:
        options.add_argument(flag)
    with Browser(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser
