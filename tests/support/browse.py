#!/usr/bin/python3
"""Opens a file in a headless browser, and does to it what standard input says.

A line is the name of a method of Visit and its arguments, quoted as for a shell. An error in the
page's script fails the visit, and so does a dialogue box. The browser can look up no host.
It is Chromium, or Firefox if TEST_BROWSER is "firefox".
"""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service as ChromiumService
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.remote.webdriver import WebDriver
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage"""

FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "general.smoothScroll": False,
}

# A page of prof-html unpacks its data after it has loaded.
IS_READY = "!document.querySelector('#data') || document.querySelector('.live')"

READ_LEGIBLE = """
    return arguments[0].map(element => {
        const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT), letter = new Range();
        let seen = '';
        for (let text; (text = texts.nextNode());) {
            for (let i = 0; i < text.length; i++) {
                letter.setStart(text, i);
                letter.setEnd(text, i + 1);
                const {x, y, width, height} = letter.getBoundingClientRect();
                const uppermost = document.elementFromPoint(x + width / 2, y + height / 2);
                // A label of the flame graph lets the pointer through to its box.
                const isOnTop = uppermost && [uppermost, uppermost.closest('rect')?.nextSibling].includes(text.parentNode);
                if (text.data[i] === ' ' || (width && isOnTop))
                    seen += text.data[i];
            }
        }
        return seen.trim();
    }).filter(Boolean);
"""

# A browser, and a function that gives the errors that it has logged.
Launch = tuple[WebDriver, Callable[[], list[str]]]


def launch_chromium() -> Launch:
    options = webdriver.ChromeOptions()
    for flag in CHROMIUM_FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    browser = webdriver.Chrome(service=ChromiumService(shutil.which("chromedriver")), options=options)
    return browser, lambda: [
        entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE" and entry["source"] != "network"
    ]


def launch_firefox() -> Launch:
    options, log = webdriver.FirefoxOptions(), tempfile.NamedTemporaryFile("r", errors="replace")
    options.binary_location = shutil.which("firefox-esr")
    for flag in ("-headless", "--width=2000", "--height=1300"):
        options.add_argument(flag)
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    # resize() needs the access, to size the page within its window.
    service = FirefoxService(shutil.which("geckodriver"), log_path=log.name, service_args=["--allow-system-access"])
    browser = webdriver.Firefox(service=service, options=options)
    return browser, lambda: [line for line in log if line.startswith(("JavaScript error: file:", "JavaScript error: http:"))]


class Visit:
    def __init__(self, browser: WebDriver) -> None:
        self.browser = browser

    def all(self, selector: str) -> list[WebElement]:
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector: str, text: str | None = None) -> WebElement:
        for element in self.all(selector):
            if text in (None, element.get_property("textContent")):
                return element
        raise LookupError(f"no {selector} has the text {text!r}")

    def box(self, label: str) -> WebElement:
        return self.find("#boxes text", label).get_property("previousSibling")

    def open(self, address: str) -> None:
        path, mark, fragment = address.partition("#")
        self.browser.get(address if address.startswith("http://127.0.0.1:") else Path(path).resolve().as_uri() + mark + fragment)
        self.wait(IS_READY)

    def go(self, fragment: str) -> None:
        """Changes the address within the page that is open."""
        self.browser.execute_async_script(
            "if (location.hash === arguments[0]) arguments[1]();"
            "addEventListener('hashchange', () => arguments[1](), {once: true}); location.hash = arguments[0]",
            fragment,
        )

    def reload(self) -> None:
        self.browser.refresh()
        self.wait(IS_READY)

    def resize(self, width: str, height: str) -> None:
        """Gives the page itself this size, which may be smaller than any window."""
        if self.browser.name == "firefox":
            with self.browser.context(self.browser.CONTEXT_CHROME):
                self.browser.execute_script(
                    "for (const limit of ['min', 'max']) Object.assign(gBrowser.selectedBrowser.style, "
                    f"{{[limit + 'Width']: '{width}px', [limit + 'Height']: '{height}px'}})"
                )
        else:
            metrics = {"width": int(width), "height": int(height), "deviceScaleFactor": 1, "mobile": False}
            self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.wait(f"innerWidth == {width} && innerHeight == {height}")

    def back(self) -> None:
        self.browser.back()
        self.settle()

    def wait(self, code: str) -> None:
        WebDriverWait(self.browser, 120, 0.01).until(lambda _: self.browser.execute_script(f"return {code}"))
        self.settle()

    def point(self, selector: str, across: str, down: str) -> ActionChains:
        """Moves the mouse a fraction of the way across an element, and so many pixels down it."""
        area = self.browser.execute_script("return arguments[0].getBoundingClientRect()", self.find(selector))
        actions = ActionChains(self.browser, 0)
        x, y = area["left"] + float(across) * area["width"], area["top"] + float(down)
        actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
        return actions

    def click_at(self, selector: str, across: str, down: str) -> None:
        self.point(selector, across, down).click().perform()

    def hover_at(self, selector: str, across: str, down: str) -> None:
        self.point(selector, across, down).perform()

    def pull(self, selector: str, right: str, down: str) -> None:
        """Drags an element by so many pixels."""
        ActionChains(self.browser, 0).drag_and_drop_by_offset(self.find(selector), int(right), int(down)).perform()
        self.settle()

    def drag(self, selector: str, start: str, end: str) -> None:
        self.point(selector, start, "10").click_and_hold().perform()
        self.point(selector, end, "10").release().perform()

    def press(self, *keys: str) -> None:
        """Each is a character, or a name such as ENTER or DOWN."""
        self.type("".join(key if len(key) == 1 else getattr(Keys, key) for key in keys))

    def paste(self) -> None:
        ActionChains(self.browser, 0).key_down(Keys.CONTROL).send_keys("v").key_up(Keys.CONTROL).perform()

    def click(self, selector: str, text: str | None = None) -> None:
        ActionChains(self.browser, 0).click(self.find(selector, text)).perform()

    def choose(self, selector: str, value: str) -> None:
        Select(self.find(selector)).select_by_value(value)

    def zoom(self, label: str) -> None:
        ActionChains(self.browser, 0).click(self.box(label)).perform()

    def hover(self, label: str) -> None:
        ActionChains(self.browser, 0).move_to_element(self.box(label)).perform()

    def type(self, text: str) -> None:
        ActionChains(self.browser, 0).send_keys(text).perform()

    def retype(self, selector: str, text: str) -> None:
        """Replaces the text of a box, and presses Enter."""
        self.browser.execute_script("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.type(text + Keys.ENTER)

    def escape(self) -> None:
        self.type(Keys.ESCAPE)

    def settle(self) -> None:
        """Waits until what has changed is on the screen."""
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def text(self, selector: str) -> None:
        """Prints a line with the text of all that match."""
        print(" | ".join(it.get_property("textContent").replace("\n", " / ") for it in self.all(selector)))

    def legible(self, selector: str) -> None:
        """Prints a line with only those characters of each match that can be seen, as it is scrolled now."""
        print(" | ".join(self.browser.execute_script(READ_LEGIBLE, self.all(selector))))

    def widths(self) -> None:
        """Prints a line with each label, and the width of its box in percent of the root's."""
        print(self.browser.execute_script("""
            const width = box => box.getBoundingClientRect().width + 1;
            const whole = width(document.querySelector('#boxes rect'));
            return [...document.querySelectorAll('#boxes text')].map(label =>
                `${label.textContent}=${Math.round(100 * width(label.previousSibling) / whole)}`).join(' ');
        """))

    def script(self, code: str) -> None:
        """Prints the value of an expression, or of a promise."""
        print(self.browser.execute_script(f"return {code}"))


def main(kind: type[Visit]) -> None:
    browser, read_errors = launch_firefox() if os.environ.get("TEST_BROWSER") == "firefox" else launch_chromium()
    with browser:
        visit = kind(browser)
        visit.resize("1280", "800")
        visit.open(sys.argv[1])
        for line in sys.stdin:
            step, *arguments = shlex.split(line)
            getattr(visit, step)(*arguments)
        errors = read_errors()
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main(Visit)
