"""Chromium and Firefox, driven as a listener would. Their drivers are never fetched."""

import csv
import os
import shutil
from contextlib import contextmanager

import pytest

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
PATIENCE_SECONDS = 20
# Runs before each page. A page may fetch nothing from a network, so an attempt violates its policy.
NOTE_PROBLEMS = """() => {
  window.problems = [];
  for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(kind, event => problems.push(String(event.message ?? event.reason ?? event.blockedURI)));
  }
}"""


def _chromium(webdriver, program, driver, downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.enable_bidi = True
    options.add_argument("--headless")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # it does not start as root otherwise
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--mute-audio")
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def _firefox(webdriver, program, driver, downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


@contextmanager
def started(name, downloads):
    webdriver = pytest.importorskip("selenium.webdriver")
    program, driver = map(shutil.which, PROGRAMS[name])
    if not program or not driver:
        pytest.skip(f"needs {' and '.join(PROGRAMS[name])}")
    start = {"chromium": _chromium, "firefox": _firefox}[name]
    with start(webdriver, program, driver, downloads) as running:
        running.script.pin(NOTE_PROBLEMS)
        yield Browser(running, downloads)


class Browser:
    def __init__(self, driver, downloads):
        self.driver = driver
        self.downloads = downloads
        self.run = driver.execute_script

    def resize(self, width, height):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)

    def open(self, path):
        self.driver.get(path.as_uri())

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, PATIENCE_SECONDS, poll_frequency=0.02).until(lambda _: condition())

    def find(self, selector):
        return self.wait(lambda: self.driver.find_element("css selector", selector))

    def texts(self, selector):
        return self.run("return [...document.querySelectorAll(arguments[0])].map(own => own.textContent)", selector)

    def text(self, selector):
        return self.find(selector).text

    def click(self, selector):
        element = self.find(selector)
        self.run("arguments[0].scrollIntoView({ block: 'center' })", element)
        element.click()

    def press(self, *names):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, name) for name in names)).perform()

    def type(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text)

    def stored(self):
        return self.run("return JSON.stringify({ ...localStorage })")

    def playing(self):
        """Wait for the sound, and return its length."""
        audio = self.find("audio")
        self.wait(lambda: audio.get_property("currentTime") > 0)
        return audio.get_property("duration")

    def save(self, name, target):
        """Press the page's button, move the file that it gives, and return its rows."""
        self.click("main .save")
        path = self.downloads / name
        self.wait(lambda: os.listdir(self.downloads) == [name] and path.stat().st_size)
        path.rename(target)
        with target.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))
