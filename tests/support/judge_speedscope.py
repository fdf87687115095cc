#!/usr/bin/python3
"""As browse.py, with steps for speedscope's page."""

import json
from collections import Counter
from pathlib import Path

from browse import Visit, main

NANOSECONDS = {"nanoseconds": 1, "microseconds": 1e3, "milliseconds": 1e6, "seconds": 1e9}

# Ctrl-S has speedscope export what it has made of a file, as events.
EXPORT = """new Promise(done => {
    URL.createObjectURL = saved => { done(saved.text()); return '#' };
    HTMLAnchorElement.prototype.click = () => {};
    setInterval(() => window.dispatchEvent(new KeyboardEvent('keydown', { key: 's', ctrlKey: true })), 50);
})"""


class Speedscope(Visit):
    def cpu_time(self) -> float:
        metrics = self.browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    def load(self, path: str) -> None:
        """Opens a file as the Browse button does, and prints the CPU seconds of the page's own thread."""
        self.browser.execute_cdp_cmd("Performance.enable", {})
        self.browser.set_script_timeout(3600)  # the page answers nothing while it reads
        began = self.cpu_time()
        self.find("input[type=file]").send_keys(str(Path(path).resolve()))
        self.wait("document.title != 'speedscope'")
        print(self.cpu_time() - began)

    def totals(self) -> None:
        """Prints the microseconds of each name, over all threads."""
        exported = json.loads(self.browser.execute_script(f"return {EXPORT}"))
        names = [frame["name"] for frame in exported["shared"]["frames"]]
        totals: Counter[str] = Counter()
        for profile in exported["profiles"]:
            stack: list[str] = []
            since = 0
            for event in profile["events"]:
                for name in set(stack):
                    totals[name] += (event["at"] - since) * NANOSECONDS[profile["unit"]]
                since = event["at"]
                stack = stack + [names[event["frame"]]] if event["type"] == "O" else stack[:-1]
        for name, total in totals.items():
            print(f"{name}\t{round(total / 1000)}")


if __name__ == "__main__":
    main(Speedscope)
