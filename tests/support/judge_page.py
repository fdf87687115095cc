#!/usr/bin/python3
"""browse.py with more steps, which compare a page of prof-html with what other commands say.

A step that finds no difference prints how much it has compared.
"""

import json
import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from browse import Visit, main

Row = dict[str, Any]

READ_ROW = """row => ({
    name: row.querySelector('.function')?.title, module: row.querySelector('.function')?.dataset.module,
    weights: [...row.querySelectorAll('.cost')].map(cell => Number(cell.dataset.weight ?? 0)),
    shares: [...row.querySelectorAll('.cost')].map(cell => cell.firstChild?.textContent ?? ''),
    bases: [...row.querySelectorAll('.growth')].map(cell => Number(cell.dataset.base)),
    line: Number(row.querySelector('.number')?.textContent) || null,
    id: Number(row.querySelector('.id')?.textContent) || null,
    amount: Number(row.querySelector('.amount')?.dataset.weight),
    kind: row.classList[1], label: row.querySelector('.name')?.textContent,
})"""

# Only the rows in sight exist, so this scrolls through the list.
READ_LIST = f"""return (async list => {{
    const rows = new Map(), began = list.scrollTop;
    for (let top = 0; top < list.scrollHeight; top += list.clientHeight) {{
        list.scrollTop = top;
        await new Promise(requestAnimationFrame);
        list.querySelectorAll('.row').forEach(row => rows.set(row.id, ({READ_ROW})(row)));
    }}
    list.scrollTop = began;
    return [...rows.values()];
}})(arguments[0])"""

# Points at every box of the graph, and gives the names on the way to each, and its weight.
READ_BOXES = """
    const canvas = document.querySelector('#boxes'), tooltip = document.querySelector('#tooltip');
    const {left, top, width} = canvas.getBoundingClientRect(), scrolled = document.querySelector('#graph').scrollTop;
    const boxes = [];
    const scan = (row, from, to, path) => {
        let deepest = row;
        for (let x = from; x < to; x++) {
            const place = {clientX: left + x, clientY: top - scrolled + 20 * row + 10, pointerType: 'mouse'};
            canvas.dispatchEvent(new PointerEvent('pointermove', place));
            if (tooltip.hidden)
                continue;
            const names = [...path, tooltip.firstChild.textContent.split(' · ')[0]];
            const end = Math.ceil(tooltip.dataset.end - 1e-6);
            boxes.push([names, Number(tooltip.dataset.weight)]);
            deepest = Math.max(deepest, scan(row + 1, x, Math.min(end, to), names));
            x = Math.max(x, end - 1);
        }
        return deepest;
    };
    for (let row = 0; 20 * row < canvas.parentNode.offsetHeight;)
        row = scan(row, 0, width, []) + 1;
    return boxes;
"""

# A box that has less of the whole than this may be too narrow to draw.
SURELY_DRAWN = 1 / 300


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


def plain_name(name: str) -> str:
    """Without what tells it from a namesake, which a filtered stream may no longer have."""
    return re.sub(r" \([^()]*\.[^()]*\)$", "", name)


def sum_by_function(rows: Iterable[tuple[Row, list[int]]]) -> dict[tuple[str, str], list[int]]:
    sums: dict[tuple[str, str], list[int]] = {}
    for row, weights in rows:
        key = (plain_name(row["name"]), row["module"] or "")
        sums[key] = [sum(column) for column in zip(weights, sums.get(key, [0] * len(weights)))]
    return sums


def draw_conditions(draw: random.Random, tids: list[int]) -> tuple[list[tuple[str, str]], list[str]]:
    """The same choices, as the page's address has them and as options of prof-filter."""
    start = draw.randrange(1000, 400_000)
    ends = f"{start / 1e6}..{(start + draw.choice((draw.randrange(1, 9000), draw.randrange(1, 400_000)))) / 1e6}"
    tracks = draw.sample(range(len(tids)), draw.randint(1, 3))
    states = draw.sample(("running", "runnable", "blocked"), draw.randint(1, 2))
    label = f"request={draw.choice('ab')}"
    module = draw.choice(("/usr/lib/libc.so.6", "[kernel]", "/home/me/app"))
    choices = [
        (0.9, [("range", ends)], f"--time={ends}"),
        (0.5, [("threads", ",".join(map(str, tracks)))], "--tid=" + ",".join(str(tids[it]) for it in tracks)),
        (0.3, [("state", it) for it in states], "--state=" + ",".join(states)),
        (0.3, [("label", label)], f"--label={label}"),
        (0.3, [("own", "on")], "--own"),
        (0.3, [("without", module)], f"--hide-module=^{re.escape(module)}$"),
        (0.2, [("hide", "own1")], "--hide=^own1$"),
    ]
    made = [choice for choice in choices if draw.random() < choice[0]]
    return [pair for _, pairs, _ in made for pair in pairs], [option for _, _, option in made]


class Judge(Visit):
    def content(self, selector: str) -> str:
        return self.find(selector).get_property("textContent")

    def rows(self, selector: str) -> list[Row]:
        return self.browser.execute_script(f"return [...document.querySelectorAll(arguments[0])].map({READ_ROW})", selector)

    def listed(self, selector: str) -> list[Row]:
        return self.browser.execute_script(READ_LIST, self.find(selector))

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
            sum_by_function((row, row["weights"]) for row in table),
            sum_by_function((row, [row["self_weight"], row["total_weight"]]) for row in functions),
        )
        for row in table:
            for share, weight in zip(row["shares"], row["weights"]):
                check_share(row["name"], share, weight, whole)
        tracks = self.agree_on_tracks(self.select(path, tuple(it for it in conditions if not it.startswith("--tid"))))
        print(f"{len(table)} functions, {tracks} rows", *self.agree_on_details(stream) if table else [], sep=", ")

    def agree_on_tracks(self, stream: bytes) -> int:
        """The rows of the timeline, which have their amounts whether they are chosen or not."""
        threads, programs = top(stream, "--by=thread"), top(stream, "--by=process")
        rows = self.listed("#tracks") if self.find("#timeline").is_displayed() else []
        for row in rows:
            parts = {
                "all": programs,
                "program": [it for it in programs if it["process"] == row["label"]],
                "process": [it for it in threads if it["pid"] == row["id"]] if row["id"] else [it for it in programs if it["process"] == row["label"]],
                "thread": [it for it in threads if (it["comm"], it["tid"]) == (row["label"], row["id"])],
            }[row["kind"]]
            check(f"the row of {row['label']} {row['id']}", row["amount"], sum(it["self_weight"] for it in parts))
        return len(rows)

    def agree_on_details(self, stream: bytes) -> list[str]:
        name = self.content("#whole-name") or self.content("#name")
        origin = self.content("#origin")
        module = "" if origin.startswith("script") else origin.partition(" in ")[2]
        pattern = "^" + re.sub(r"[][$()*+.?\\^{|}]", r"\\\g<0>", plain_name(name)) + "$"
        [calls], [source] = (
            [row for row in top(stream, f"--{view}={pattern}") if row["name"] in (name, plain_name(name)) and (row["module"] or "") == module]
            for view in ("callers", "source")
        )
        for side in ("callers", "callees"):
            shown = sum_by_function((row, row["weights"]) for row in self.rows(f"#{side} .row"))
            check(f"the {side} of {name}", shown, sum_by_function((row, [row["total_weight"]]) for row in calls[side]))
        lines = sorted((row["line"] or 0, row["weights"]) for row in self.rows("#source .line") if any(row["weights"]))
        costs = [(row["line"] or 0, [row["self_weight"], row["total_weight"]]) for row in source["lines"] if row["file"]]
        check(f"the lines of {name}", lines, sorted(costs))
        return [f"{len(calls['callers']) + len(calls['callees'])} calls", f"{len(lines)} lines"]

    def agree_on_change(self, base: str, path: str, *conditions: str) -> None:
        """Both sides of the table of a comparison."""
        table = self.listed("#functions")
        for field, profile in (("bases", base), ("weights", path)):
            expected = {row["name"]: [row["self_weight"], row["total_weight"]] for row in top(self.select(profile, conditions))}
            check(field, {row["name"]: row[field] for row in table if any(row[field])}, expected)
        print(f"{len(table)} functions")

    def agree_on_graph(self, path: str, *conditions: str) -> None:
        """The boxes of the graph, in whichever order it is drawn, with prof-fold's stacks."""
        order, stream = self.find("#orders [aria-pressed=true]").get_attribute("value"), self.select(path, conditions)
        names = {row["tid"]: f"{row['comm']} {row['tid']}" for row in top(stream, "--by=thread")}
        expected: Counter[tuple[str, ...]] = Counter()
        for line in output_of(["prof-fold", "-q", "--no-comm", "--by-tid", "--weight"], stream).decode().splitlines():
            stack, _, weight = line.rpartition(" ")
            thread, *calls = stack.removesuffix(";").split(";")
            calls = calls or ["[unknown]"]
            root = names[int(thread.partition("/")[2])] if order == "time" else "all"
            steps = (root, *(reversed(calls) if order == "bottom-up" else calls))
            expected.update({steps[: depth + 1]: int(weight) for depth in range(len(steps))})
        shown: Counter[tuple[str, ...]] = Counter()
        for steps, weight in self.browser.execute_script(READ_BOXES):
            if not re.match(r"\[(blocked|runnable)|\d+ narrow", steps[-1]):
                shown[tuple(steps)] += weight
        least = max(1, SURELY_DRAWN * expected[("all",)])
        check("the boxes", dict(shown), {it: weight for it, weight in expected.items() if weight >= least or it in shown})
        print(f"{len(shown)} boxes")

    def agree_at_random(self, path: str, seed: str, cases: str) -> None:
        """Every view, under conditions that are drawn at random. The profile is one of scenario.py --random."""
        draw = random.Random(int(seed))
        tids = sorted(row["tid"] for row in top(self.select(path, ()), "--by=thread"))
        for _ in range(int(cases)):
            view, conditions = draw_conditions(draw, tids)
            print(*conditions, end=": ")
            for order in ("", "bottom-up", "time"):
                self.go("#" + urlencode([*view, ("graph", order)]))
                self.agree_on_graph(path, *conditions)
            self.agree(path, *conditions)


if __name__ == "__main__":
    main(Judge)
