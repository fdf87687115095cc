#!/usr/bin/python3
"""browse.py with more steps, which compare a page of prof-html with what other commands say.

A step that finds no difference prints how much it has compared.
"""

import json
import re
import subprocess
from collections import Counter
from typing import Any

from browse import Visit, main

Row = dict[str, Any]

READ_ROW = """row => ({
    name: row.querySelector('.function')?.title, module: row.querySelector('.function')?.dataset.module,
    weights: [...row.querySelectorAll('.cost')].map(cell => Number(cell.dataset.weight ?? 0)),
    shares: [...row.querySelectorAll('.cost')].map(cell => cell.firstChild?.textContent ?? ''),
    bases: [...row.querySelectorAll('.growth')].map(cell => Number(cell.dataset.base)),
    line: Number(row.querySelector('.number')?.textContent) || null,
    id: Number(row.querySelector('.id')?.textContent), amount: Number(row.querySelector('.amount')?.dataset.weight),
    thread: row.matches('.level1') ? row.querySelector('.name').textContent : null, dimmed: row.matches('.left-out'),
})"""

# Only the rows in sight exist, so this scrolls through the list.
READ_LIST = f"""
    const [list, done] = arguments, rows = new Map(), began = list.scrollTop;
    for (let top = 0; top < list.scrollHeight; top += list.clientHeight) {{
        list.scrollTop = top;
        await new Promise(requestAnimationFrame);
        list.querySelectorAll('.row').forEach(row => rows.set(row.id, ({READ_ROW})(row)));
    }}
    list.scrollTop = began;
    done([...rows.values()]);
"""


def check(what: str, shown: object, expected: object) -> None:
    if isinstance(shown, dict) and isinstance(expected, dict):
        for key in shown.keys() | expected.keys():
            check(f"{what}, {key}", shown.get(key), expected.get(key))
    elif shown != expected:
        raise AssertionError(f"{what}: the page has {shown}, not {expected}")


def check_share(what: str, shown: str, part: int, whole: int) -> None:
    percent = 0.0 if shown in ("", "<0.1%") else float(shown.removesuffix("%"))
    if abs(percent - 100 * part / (whole or 1)) > 0.0501:
        raise AssertionError(f"{what}: the page has {shown}, not {part} of {whole}")


def output_of(command: list[str], stream: bytes = b"") -> bytes:
    return subprocess.run(command, input=stream, stdout=subprocess.PIPE, check=True).stdout


def top(stream: bytes, *options: str) -> list[Row]:
    return json.loads(output_of(["prof-top", "-q", "--json", *options], stream))


def function_of(row: Row) -> tuple[str, str]:
    return (row["name"], row["module"]) if "name" in row else (row["function"], row["module"] or "")


class Judge(Visit):
    def content(self, selector: str) -> str:
        return self.find(selector).get_property("textContent")

    def rows(self, selector: str) -> list[Row]:
        return self.browser.execute_script(f"return [...document.querySelectorAll(arguments[0])].map({READ_ROW})", selector)

    def listed(self, selector: str) -> list[Row]:
        return self.browser.execute_async_script(READ_LIST, self.find(selector))

    def select(self, path: str, conditions: tuple[str, ...]) -> bytes:
        """What prof-filter keeps. The condition --time stands for the range that the page shows."""
        ends = "..".join(self.find(end).get_property("value") for end in ("#from", "#to"))
        return output_of(["prof-filter", "-q", *(f"--time={ends}" if it == "--time" else it for it in conditions), path])

    def agree(self, path: str, *conditions: str) -> None:
        """The total, the table, the threads, and the selected function's callers, callees and lines."""
        stream = self.select(path, conditions)
        functions, total = top(stream), self.find("#total")
        whole = sum(row["self_weight"] for row in functions)
        check("the total", int(total.get_attribute("data-weight") or 0), whole)
        check("the samples", int(total.get_attribute("data-count") or 0), sum(row["self"] for row in functions))
        table = self.listed("#functions")
        check(
            "the table",
            {function_of(row): row["weights"] for row in table},
            {function_of(row): [row["self_weight"], row["total_weight"]] for row in functions},
        )
        for row in table:
            for share, weight in zip(row["shares"], row["weights"]):
                check_share(row["name"], share, weight, whole)
        threads = {(row["comm"], row["tid"]): row["self_weight"] for row in top(stream, "--by=thread")}
        tracks = [row for row in self.listed("#tracks") if row["thread"] and not row["dimmed"]] if table else []
        for row in tracks:
            check(f"thread {row['id']}", row["amount"], threads.get((row["thread"], row["id"]), 0))
        print(f"{len(table)} functions, {len(tracks)} threads", *self.agree_on_details(stream) if table else [], sep=", ")

    def agree_on_details(self, stream: bytes) -> list[str]:
        name = self.content("#whole-name") or self.content("#name")
        wanted = (name, self.content("#origin").partition(" in ")[2])
        pattern = "^" + re.sub(r"[][$()*+.?\\^{|}]", r"\\\g<0>", name) + "$"
        [calls], [source] = (
            [row for row in top(stream, f"--{view}={pattern}") if function_of(row) == wanted]
            for view in ("callers", "source")
        )
        for side in ("callers", "callees"):
            shown = {function_of(row): row["weights"] for row in self.rows(f"#{side} .row")}
            check(f"the {side} of {name}", shown, {function_of(row): [row["total_weight"]] for row in calls[side]})
        lines = sorted((row["line"] or 0, row["weights"]) for row in self.rows("#source .line") if any(row["weights"]))
        costs = [(row["line"] or 0, [row["self_weight"], row["total_weight"]]) for row in source["lines"] if row["file"]]
        check(f"the lines of {name}", lines, sorted(costs))
        return [f"{len(calls['callers']) + len(calls['callees'])} calls", f"{len(lines)} lines"]

    def agree_on_change(self, base: str, path: str, *conditions: str) -> None:
        """Both sides of the table of a comparison."""
        table = self.listed("#functions")
        for field, profile in (("bases", base), ("weights", path)):
            expected = {row["function"]: [row["self_weight"], row["total_weight"]] for row in top(self.select(profile, conditions))}
            check(field, {row["name"]: row[field] for row in table if any(row[field])}, expected)
        print(f"{len(table)} functions")

    def descend(self) -> list[tuple[list[str], str]]:
        """Goes from the root down the first boxes by key. Gives the path to each, and its numbers."""
        path: list[str] = []
        visited = []
        self.press("g", *["UP"] * 40)
        for _ in range(6):
            before = self.content("#graph-status")
            self.press("DOWN")
            name, numbers, *_ = self.content("#graph-status").split(" · ")
            if self.content("#graph-status") == before or re.match(r"\[(blocked|runnable)|\d+ narrow", name):
                break
            path = [*path, self.content("#whole-name") or self.content("#name")]
            visited.append((path, numbers))
        return visited

    def folded(self, path: str, conditions: tuple[str, ...]) -> Counter[tuple[str, ...]]:
        lines = output_of(["prof-fold", "-q", "--no-comm", "--weight"], self.select(path, conditions)).decode()
        return Counter({tuple(it.rpartition(" ")[0].split(";")): int(it.split()[-1]) for it in lines.splitlines()})

    def agree_on_graph(self, path: str, *conditions: str) -> None:
        """The shares of some boxes, top down or bottom up, with prof-fold's."""
        step = -1 if self.all("#bottom-up[aria-pressed=true]") else 1
        stacks, visited = self.folded(path, conditions), self.descend()
        for names, numbers in visited:
            part = sum(weight for stack, weight in stacks.items() if list(stack[::step][: len(names)]) == names)
            check_share(";".join(names), numbers.split(" → ")[-1].split()[0], part, stacks.total())
        print(f"{len(visited)} boxes")


if __name__ == "__main__":
    main(Judge)
