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

# A page of prof-html unpacks its data after it has loaded.
IS_READY = "!document.querySelector('#data') || document.querySelector('.live')"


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
        self.wait(IS_READY)

    def reload(self) -> None:
        self.browser.refresh()
        self.wait(IS_READY)

    def resize(self, width: str, height: str) -> None:
        self.browser.set_window_size(int(width), int(height))
        self.settle()

    def emulate(self, width: str, height: str) -> None:
        """Gives the page a screen of this size, which may be smaller than any window."""
        metrics = {"width": int(width), "height": int(height), "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.settle()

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


def main(kind: type[Visit]) -> None:
    with launch() as browser:
        visit = kind(browser)
        visit.open(sys.argv[1])
        for line in sys.stdin:
            step, *arguments = shlex.split(line)
            getattr(visit, step)(*arguments)
        errors = [entry["message"] for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main(Visit)
