#!/usr/bin/env python3
"""Turns a story of threads into a listing for assemble.py. It is a wall-clock profile at 1 kHz.

A line is one of these, quoted as for a shell. Times are in milliseconds.

    process PID PROGRAM START END COMMAND
    thread PID TID NAME [START]                  tasks have the TID -1, and the label task
    STATE[:SYSCALL] LENGTH STACK [KEY=VALUE]     the next sample of that thread

A stack is frames between semicolons, each NAME[|MODULE[|FILE|LINE]]. A frame with a file and no
module is a script's. With --random SEED, the story is made up instead of being read.
"""

import json
import random
import shlex
import sys
from collections.abc import Iterable, Iterator

RECORDING = "=0100000000000000"
ORIGIN = 1_700_000_000 * 10**9
STATES = {"running": 1, "runnable": 2, "blocked": 3}
NATIVE, KERNEL, SCRIPT, MARKER = 0, 1, 3, 4
HAS_COUNT_AND_WEIGHT = 16 | 32


def nanoseconds(milliseconds: str) -> int:
    return round(float(milliseconds) * 1e6)


class Story:
    def __init__(self) -> None:
        self.ids: dict[str, dict[str, int]] = {}
        self.thread_id = self.time = self.written_time = self.depth = 0
        self.end = self.count = self.weight = 0
        print(f'HEADER {RECORDING} +{ORIGIN} +0 1000 1000000 2 1 "nanoseconds" "" "" "perf" "stage" "story" 0')

    def define(self, kind: str, fields: str, key: str = "") -> tuple[int, bool]:
        """The id of a record, and whether it has just been written."""
        ids = self.ids.setdefault(kind, {})
        is_new = (key or fields) not in ids
        if is_new:
            print(kind, fields)
        return ids.setdefault(key or fields, len(ids) + 1), is_new

    def string(self, text: str) -> int:
        return self.define("STRING", json.dumps(text))[0] if text else 0

    def frame(self, text: str) -> int:
        name, path, file, line = (text.split("|") + ["", "", ""])[:4]
        kind = MARKER if name[0] == "[" else KERNEL if path[:1] == "[" else SCRIPT if file and not path else NATIVE
        is_main = path != "" and kind == NATIVE and ".so" not in path
        module = self.define("MODULE", f'{self.string(path)} {int(is_main)} "" 0 +0 0')[0] if path else 0
        number, is_new = self.define("FRAME", f"{kind} 0 {module}", text)
        if is_new:
            print(f"SYMBOLS {number} 1 {self.string(name)} 0 {self.string(file)} {line or 0} {int(line != '')}")
        return number

    def process(self, pid: str, program: str, start: str, end: str, command: str) -> None:
        times = f"+{ORIGIN + nanoseconds(start)} +{ORIGIN + nanoseconds(end)}"
        print(f"PROCESS {RECORDING} +{pid} +1 {times} 1 0 {json.dumps(program)} {json.dumps(command)}")

    def thread(self, pid: str, tid: str, name: str, start: str = "0") -> None:
        fields = f"+{pid} {int(tid):+} {self.string(name)} 0 {RECORDING}"
        self.thread_id = self.define("THREAD", fields, fields + start)[0]
        self.time, self.written_time, self.depth = nanoseconds(start), 0, 0

    def sample(self, doing: str, length: str, stack: str, label: str = "") -> None:
        state, _, syscall = doing.partition(":")
        frames, weight = [self.frame(text) for text in stack.split(";")], nanoseconds(length)
        labels = self.define("LABELS", "1 {} {}".format(*map(self.string, label.split("="))))[0] if label else 0
        context = f"{self.thread_id} {STATES[state]} {HAS_COUNT_AND_WEIGHT} {self.string(syscall)} {labels}"
        self.time += weight
        print("SAMPLES", context, self.depth, len(frames), *frames, f"+{self.time - self.written_time}", weight // 10**6, weight)
        self.written_time, self.depth, self.end = self.time, len(frames), max(self.end, self.time)
        self.count += weight // 10**6
        self.weight += weight

    def tell(self, lines: Iterable[str]) -> None:
        for word, *arguments in map(shlex.split, lines):
            if word in ("process", "thread"):
                getattr(self, word)(*arguments)
            else:
                self.sample(word, *arguments)
        print(f"END {self.end} 0 {self.count} {self.weight} 0 0 0 0")


def invent(draw: random.Random) -> Iterator[str]:
    """Half a second of six threads, with short samples and long waits that end at odd nanoseconds."""
    functions = [f"own{i}|/home/me/app|/home/me/app.c|{line}" for i in range(3) for line in (10 * i + 1, 10 * i + 2)]
    functions += ["copy|/usr/lib/libc.so.6", "zip|/usr/lib/libz.so.1", "schedule|[kernel.kallsyms]"]
    for pid, program, tids in ((10, "app", (10, 11, 12)), (20, "worker", (20,)), (30, "worker", (30, 31))):
        yield f"process {pid} /home/me/{program} 0 600 {program}"
        for tid in tids:
            time = draw.uniform(0, 60)
            yield f"thread {pid} {tid} t{tid} {time}"
            while time < 500:
                doing = draw.choice(("running", "running", "runnable", "blocked:read", "blocked:futex"))
                length = draw.uniform(5, 15) if doing == "running" or draw.random() < 0.5 else draw.uniform(10, 150)
                frames = draw.choices(functions, k=draw.randint(1, 4))
                stack = ";".join(["[truncated]"] * (draw.random() < 0.1) + frames + ["[kernel]"] * (draw.random() < 0.1))
                yield f"{doing} {length} {stack} {draw.choice(('', 'request=a', 'request=b'))}"
                time += length


if __name__ == "__main__":
    Story().tell(invent(random.Random(int(sys.argv[2]))) if sys.argv[1:2] == ["--random"] else sys.stdin)
