#!/usr/bin/python3
"""perf_data.py OUTPUT [--pipe]: writes the perf.data that the Python on standard input describes.

That code calls event(), sample() and the other functions below, in the order of the records. It
makes up recordings that this machine's processor, kernel or perf could not make.
"""

import os
import re
import struct
import subprocess
import sys

IP, TID, TIME, READ, CALLCHAIN, PERIOD = 1, 2, 4, 0x10, 0x20, 0x100
RAW, BRANCHES, REGISTERS, IDENTIFIER = 0x400, 0x800, 0x1000, 0x10000
KERNEL, USER, DEFERRED = -128, -512, -640
PID = 7
KERNEL_TEXT = 0xFFFFFFFF81000000
ATTRIBUTES_SIZE = 128

events, records, features, clock = [], [], {}, [1000]


def words(*numbers):
    return b"".join(struct.pack("<Q", number % 2**64) for number in numbers)


def text(value):
    return value.encode() + bytes(8 - len(value.encode()) % 8)


def sized(value):
    return struct.pack("<I", len(text(value))) + text(value)


def tick(time):
    clock[0] += 1000
    return clock[0] if time is None else time


def add(kind, body, misc=0):
    records.append(struct.pack("<IHH", kind, misc, 8 + len(body)) + body)


def record(kind, body, misc=2, of=1, tid=PID, time=None):
    """One of the kernel's, other than a sample."""
    add(kind, body + struct.pack("<ii", tid, tid) + words(tick(time), of), misc)


def event(name, kind=0, config=0, fields=CALLCHAIN, read_format=0, branches=0, registers=0, clockid=None):
    """Returns its id. A name of None is left for the reader to make up."""
    fields |= IDENTIFIER | IP | TID | TIME | PERIOD
    flags = 1 << 18 | (clockid is not None) << 25
    attributes = struct.pack("<II", kind, ATTRIBUTES_SIZE) + words(config, 1000, fields, read_format, flags, 0, 0, 0)
    attributes += words(branches, registers) + struct.pack("<Ii", 0, clockid or 0)
    events.append((name, fields, attributes.ljust(ATTRIBUTES_SIZE, b"\0")))
    return len(events)


def sample(*chain, of=1, ip=None, period=1000, pid=PID, tid=None, time=None, counts=(), rest=b""):
    """The chain is as the kernel has it: leaf first, with contexts."""
    ip = chain[1] if ip is None else ip
    body = words(of, ip) + struct.pack("<ii", pid, pid if tid is None else tid) + words(tick(time), period, *counts)
    if events[of - 1][1] & CALLCHAIN:
        body += words(len(chain), *chain)
    add(9, body + rest, 1 if ip >> 63 else 2)


def name_thread(name, tid=PID):
    record(3, struct.pack("<ii", tid, tid) + text(name), tid=tid)


def end_thread(tid=PID):
    record(4, struct.pack("<iiii", tid, 1, tid, 1) + words(clock[0]), tid=tid)


def mapping(path, start, size, offset=0):
    pid = -1 if start >> 63 else PID
    record(1, struct.pack("<ii", pid, max(pid, 0)) + words(start, size, offset) + text(path), 1 if pid < 0 else 2)


def end_round():
    add(68, b"")


def machine(arch="x86_64", kernel_id=b""):
    """Says that the recording is of another machine."""
    features.update({3: sized("elsewhere"), 4: sized("6.1.0"), 6: sized(arch)})
    if kernel_id:
        entry = struct.pack("<i24s", -1, kernel_id) + text("[kernel.kallsyms]")
        features[2] = struct.pack("<IHH", 0, 1, 8 + len(entry)) + entry


class Program:
    """A program at a fixed address, which process 7 is running."""

    def __init__(self, path, objdump="objdump"):
        self.code = {}
        listing = subprocess.check_output([objdump, "-d", "--no-show-raw-insn", path], text=True)
        for name, body in re.findall(r"^[0-9a-f]+ <(\w+)>:\n((?:.+\n)+)", listing, re.M):
            self.code[name] = [(int(at, 16), line) for at, line in re.findall(r"([0-9a-f]+):\t(.*)", body)]
        name_thread("app")
        mapping(os.path.abspath(path), 0x400000, os.path.getsize(path))

    def at(self, function, instruction=0):
        return self.code[function][instruction][0]

    def call(self, caller, callee, instruction=0):
        index = next(i for i, (_, line) in enumerate(self.code[caller]) if line.endswith(f"<{callee}>"))
        return self.at(caller, index + instruction)

    def returns(self, *functions):
        """The return addresses into all but the first of these, each of which called the one before."""
        return [self.call(caller, callee, 1) for callee, caller in zip(functions, functions[1:])]


def pipe_bytes():
    data = b"PERFILE2" + words(16)
    for number, (_, _, attributes) in enumerate(events, 1):
        data += struct.pack("<IHH", 64, 0, 16 + ATTRIBUTES_SIZE) + attributes + words(number)
    for number, (name, _, _) in enumerate(events, 1):
        if name:
            data += struct.pack("<IHH", 78, 0, 24 + len(text(name))) + words(2, number) + text(name)
    return data + b"".join(records)


def file_bytes():
    ids = words(*range(1, len(events) + 1))
    entries = b"".join(attributes + words(104 + 8 * i, 8) for i, (_, _, attributes) in enumerate(events))
    data = b"".join(records)
    features[12] = struct.pack("<II", len(events), ATTRIBUTES_SIZE) + b"".join(
        attributes + struct.pack("<I", 1) + sized(name or "") + words(number)
        for number, (name, _, attributes) in enumerate(events, 1))
    start = 104 + len(ids) + len(entries)
    table, sections = b"", b""
    for _, section in sorted(features.items()):
        table += words(start + len(data) + 16 * len(features) + len(sections), len(section))
        sections += section
    header = b"PERFILE2" + words(104, ATTRIBUTES_SIZE + 16, 104 + len(ids), len(entries), start, len(data), 0, 0,
                                 sum(1 << feature for feature in features), 0, 0, 0)
    return header + ids + entries + data + table + sections


exec(sys.stdin.read())
with open(sys.argv[1], "wb") as output:
    output.write(pipe_bytes() if "--pipe" in sys.argv else file_bytes())
