"""judge_import.py OURS.json THEIRS.txt: compares our stacks with those of perf script -F ip,dso."""

import collections
import json
import os
import sys

PAGE = 4096


def place(path, address):
    """perf gives offsets in the file, and we link-time addresses. They agree within a page."""
    return os.path.basename(path), address % PAGE


ours = collections.Counter()
for line in open(sys.argv[1]):
    sample = json.loads(line)
    frames = sample["frames"][::-1]
    if all(frame["address"] for frame in frames):
        # perf shows a return address less one.
        last = len(frames) - 1
        stack = (place(f["module"], int(f["address"], 16) - (i < last)) for i, f in enumerate(frames))
        ours[tuple(stack)] += sample["count"]

theirs = collections.Counter()
for block in open(sys.argv[2]).read().split("\n\n"):
    lines = [line.split(None, 1) for line in block.strip().splitlines()]
    theirs[tuple(place(path.strip("() "), int(ip, 16)) for ip, path in reversed(lines))] += 1

roots = {stack[0] for stack in ours}
rooted = {stack: count for stack, count in theirs.items() if stack and stack[0] in roots}
different = {stack: count for stack, count in rooted.items() if ours[stack] < count}
print(f"rooted: ours {sum(ours.values())}, perf's {sum(rooted.values())}; different: {different}")
sys.exit(bool(different) or not 0 < sum(rooted.values()) <= sum(ours.values()))
