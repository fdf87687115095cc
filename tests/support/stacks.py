#!/usr/bin/env python3
"""Turns stacks on standard input into a listing for assemble.py: a stream with just those samples.

    FRAME;FRAME;... COUNT [KEY=VALUE]...

A frame is NAME|PLACE|FILE:START[:LINE]|ADDRESS, of which the end may be left out. PLACE is a
module's path with an optional #BUILD, "script" or "kernel". A path without ".so" is an executable.
ADDRESS is where the function starts. A name in brackets is a marker, and one that begins with ">"
was inlined into the frame before. The keys are comm, pid, tid, state and syscall. The arguments
are cpu, wall or an event of memory, the command line, and the date in nanoseconds, which gives all
samples the time 1 s. A sample weighs a millisecond, or 512 KiB.
"""

import re
import sys

STATES = ["", "running", "runnable", "blocked"]
ids: dict[str, dict[str, int]] = {}


def define(kind: str, fields: str, key: str = "") -> int:
    known = ids.setdefault(kind, {})
    if fields + key not in known:
        known[fields + key] = len(known) + 1
        print(kind, fields)
    return known[fields + key]


def string(text: str) -> int:
    return define("STRING", f'"{text}"') if text else 0


def module(place: str) -> int:
    path, _, build = place.partition("#")
    return define("MODULE", f'{string(path)} {int(".so" not in path)} "{build}" 0 +0 1 0 0x100000 0')


def symbol(parts: list[str]) -> str:
    file, start, line = re.fullmatch(r"(.*?)(?::(\d+))?(?::(\d+))?", parts[2]).groups()
    return f"{string(parts[0].lstrip('>'))} 0 {string(file)} {line or start or 0} {start or 0}"


def frame(functions: list[list[str]]) -> int:
    name, place, _, address = functions[0][:4]
    kind = 4 if name.startswith("[") else {"kernel": 1, "script": 3}.get(place, 0)
    owner = module(place) if place and kind == 0 else 0
    symbols = " ".join(symbol(parts) for parts in reversed(functions))
    fields = f"{kind} 3 {owner} {address} +0" if address else f"{kind} 0 {owner}"
    number = define("FRAME", fields, symbols)
    define("SYMBOLS", f"{number} {len(functions)} {symbols}")
    return number


def main() -> None:
    mode, command, date = sys.argv[1:] + ["cpu", "", ""][len(sys.argv) - 1 :]
    is_time = mode in ("cpu", "wall")
    rate, period, unit, event = (1000, 10**6, "nanoseconds", "") if is_time else (0, 2**19, "bytes", mode)
    print(f'HEADER =0100000000000000 +{date or 0} +{date or 0} {rate} {period} {is_time + (mode == "wall")} {int(date != "")}', end=" ")
    print(f'"{unit}" "{event}" "" "" "" "{command}" 0')
    depths: dict[int, int] = {}
    total = 0
    for line in sys.stdin:
        stack, count, rest = re.fullmatch(r"\s*(.*?) (\d+)((?: \w+=\S+)*)\n", line).groups()
        facts = {"comm": "app", "pid": "1", "tid": "1", "state": "running", "syscall": ""}
        facts.update(pair.split("=") for pair in rest.split())
        frames: list[list[list[str]]] = []
        for text in stack.split(";"):
            if not text.startswith(">"):
                frames.append([])
            frames[-1].append(text.split("|") + [""] * 3)
        numbers = [frame(functions) for functions in frames]
        thread = define("THREAD", f'+{facts["pid"]} +{facts["tid"]} {string(facts["comm"])} 0 =0100000000000000')
        state, syscall = STATES.index(facts["state"]), string(facts["syscall"])
        print("SAMPLES", thread, state, 16, syscall, 0, depths.get(thread, 0), len(numbers), end=" ")
        print(*numbers, "+1000000000" if date and thread not in depths else "+0", count)
        depths[thread] = len(numbers)
        total += int(count)
    print("END", total * period, 0, total, total * period, 0, 0, 0, 0)


if __name__ == "__main__":
    main()
