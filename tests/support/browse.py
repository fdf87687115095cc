#!/usr/bin/python3
"""Opens a file in headless Chromium, and does to it what standard input says.

A line is the name of a method of Visit and its arguments, quoted as for a shell. Whatever the
page logs as an error fails the visit, and so does a dialogue box. The browser can reach no host.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900"""


def launch() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    for flag in FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Visit:
    def __init__(self, browser: webdriver.Chrome) -> None:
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
        self.browser.get(Path(path).resolve().as_uri() + mark + fragment)

    def reload(self) -> None:
        self.browser.refresh()

    def resize(self, width: str, height: str) -> None:
        self.browser.set_window_size(int(width), int(height))
        self.settle()

    def enter(self, title: str) -> None:
        """Goes into the page's frame, once that shows a graph of this title."""
        self.browser.switch_to.frame(self.find("iframe"))
        shown = "return document.querySelector('.live #title')?.textContent"
        WebDriverWait(self.browser, 60, 0.05).until(lambda _: self.browser.execute_script(shown) == title)
        self.settle()

    def leave(self) -> None:
        self.browser.switch_to.default_content()

    def click(self, selector: str, text: str | None = None) -> None:
        ActionChains(self.browser, 0).click(self.find(selector, text)).perform()

    def zoom(self, label: str) -> None:
        ActionChains(self.browser, 0).click(self.box(label)).perform()

    def hover(self, label: str) -> None:
        ActionChains(self.browser, 0).move_to_element(self.box(label)).perform()

    def type(self, text: str) -> None:
        ActionChains(self.browser, 0).send_keys(text).perform()

    def escape(self) -> None:
        self.type(Keys.ESCAPE)

    def settle(self) -> None:
        """Waits until what has changed is on the screen."""
        self.browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def screenshot(self, path: str) -> None:
        self.browser.save_screenshot(path)

    def text(self, selector: str) -> None:
        """Prints a line with the text of all that match."""
        print(" | ".join(it.get_property("textContent").replace("\n", " / ") for it in self.all(selector)))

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


def main() -> None:
    with launch() as browser:
        visit = Visit(browser)
        visit.open(sys.argv[1])
        for line in sys.stdin:
            step, *arguments = shlex.split(line)
            getattr(visit, step)(*arguments)
        errors = [entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main()
