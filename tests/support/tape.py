"""Writes tapes for prof-record --replay by hand: see libcommon/host/tape.h.

A test describes a machine with two CPUs and one process, PID, and then what the kernel tells of it.
Times are microseconds since the recording began. The tape is printed when the script ends.
"""

import atexit
import os
import re
import struct
import subprocess
import sys

PID = 7
SP = 0x7FFD00000000
ORIGIN = 1_000_000_000
PAGE = 1024  # as the runtimes' readers ask for memory

MMAP2, LOST, COMM, EXIT, THROTTLE, UNTHROTTLE, FORK, SAMPLE, SWITCH = 10, 2, 3, 4, 5, 6, 7, 9, 14
ROLES = {"samples": "samples", "sideband": "sideband", "every switch": "waits", "some switches": "waits"}

lines = []
heads = {}
pending = {}
settings = {"cgroup": False, "cpu": 0}


def answer(question, number=0, data=b""):
    data = data.encode() if isinstance(data, str) else data
    text = "".join(chr(b) if 32 <= b < 127 and b not in b'\\"=' else f"\\x{b:02x}" for b in data)
    lines.append(f"{question} = {number}" + (f' "{text}"' if data else ""))


def nanoseconds(time):
    return ORIGIN + round(time * 1000)


def symbols(program):
    listing = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    return {name: int(address, 16) for address, _, name in map(str.split, listing.splitlines())}


def event_id(role, origin=0):
    return 100 * (origin + 1) + list(ROLES).index(role)


def thread_status(tid, state="R", comm="app", priority=0, pid=PID):
    fields = ["0"] * 49
    fields[0], fields[36] = "1", str(priority)
    answer(f"read /proc/{pid}/task/{tid}/stat", 0, f"{tid} ({comm}) {state} {' '.join(fields)}\n")


def maps(program, pid=PID, tid=None):
    text = (
        f"00400000-00402000 r-xp 00000000 00:01 {os.stat(program).st_ino} {os.path.abspath(program)}\n"
        f"{SP - 0x1000:x}-{SP + 0x1000:x} rw-p 00000000 00:00 0 [stack]\n"
    )
    answer(f"read /proc/{pid}/task/{tid or pid}/maps", 0, text)


def machine(program="program", threads=(PID,), state="R", ordinary=False, wide=False, ring_limit=None):
    """Begins the tape. Each of `threads` is found in `state`, and gets events of its own."""
    settings.update(cgroup=wide, names=symbols(program))
    answer("own pid", 1000)
    answer("tick", 4_000_000)
    answer("clock monotonic", ORIGIN)
    answer("clock realtime", os.stat(program).st_mtime_ns + 3600 * ORIGIN)
    answer("read /sys/devices/system/cpu/present", 0, "0-1\n")
    if ordinary:
        answer("try event 1:9", -13)
    for size in (1 << bits for bits in range(16, 24) if ring_limit and 1 << bits > ring_limit):
        answer(f"map {size} for samples of cpu 0", -1)
    answer("list /proc", 0, f"{PID} ")
    answer(f"read /proc/{PID}/status", 0, f"Name:\tapp\nTgid:\t{PID}\n")
    answer(f"list /proc/{PID}/task", 0, "".join(f"{tid} " for tid in threads))
    maps(program)
    for origin, tid in enumerate((-1,) if wide else threads):
        for role in ROLES:
            for cpu in 0, 1:
                answer(f"event for {role} of {tid} on cpu {cpu}", event_id(role, origin))
    for tid in threads:
        thread_status(tid, state)
    atexit.register(lambda: sys.stdout.write("\n".join(lines) + "\n"))


def on_cpu(cpu):
    """The records that follow are that CPU's."""
    settings["cpu"] = cpu


def record(kind, body, time, role, tid=PID, pid=PID, misc=0, origin=0):
    identity = struct.pack("iiQQ", pid, tid, nanoseconds(time), event_id(role, origin))
    body += bytes(-len(body) % 8)
    content = identity + body if kind == SAMPLE else body + identity
    ring = f"{ROLES[role]} of cpu {settings['cpu']}"
    pending[ring] = pending.get(ring, b"") + struct.pack("IHH", kind, misc, 8 + len(content)) + content


def words(*names):
    return b"".join(struct.pack("Q", settings["names"].get(name, name)) for name in names)


def sample(time, function, stack=(), in_kernel=False, role="samples", copy_size=0, **ids):
    """`stack` is the words that the kernel has copied, as names of the program or numbers."""
    registers = [0] * 17
    registers[7], registers[8] = SP, settings["names"][function]
    copy = words(*stack)
    size = max(copy_size, len(copy))
    body = struct.pack("QQ17QQ", 0, 2, *registers, size)
    body += copy + bytes(size - len(copy)) + struct.pack("Q", len(copy)) if size else b""
    body += struct.pack("Q", 0) if settings["cgroup"] else b""
    record(SAMPLE, body, time, role, misc=1 if in_kernel else 2, **ids)


def switch(time, state, **ids):
    """The thread has become "running", "runnable" or "blocked"."""
    misc = {"running": 0, "blocked": 1 << 13, "runnable": 3 << 13}[state]
    record(SWITCH, b"", time, "samples", misc=misc, **ids)


def fork(time, tid, pid=PID, kind=FORK):
    record(kind, struct.pack("iiiiQ", pid, PID, tid, PID, 0), time, "sideband")


def end(time, tid=PID, pid=PID):
    fork(time, tid, pid, EXIT)


def execute(time, comm, pid=PID):
    body = struct.pack("ii", pid, pid) + comm.encode() + b"\0"
    record(COMM, body, time, "sideband", pid, pid, 1 << 13)


def load(time, program, pid=PID):
    path = os.path.abspath(program).encode() + b"\0"
    body = struct.pack("iiQQQIIQQII", pid, pid, 0x400000, 0x2000, 0, 0, 1, os.stat(program).st_ino, 0, 5, 2)
    record(MMAP2, body + path, time, "sideband", pid, pid)


def lost(time, count):
    record(LOST, struct.pack("QQ", 0, count), time, "samples")


def throttle(begin, finish):
    record(THROTTLE, bytes(24), begin, "samples")
    record(UNTHROTTLE, bytes(24), finish, "samples")


def fill(role, size, time):
    """Fills the ring of that role, which has `size` bytes, with records that tell nothing."""
    ring = f"{ROLES[role]} of cpu {settings['cpu']}"
    while (room := size - len(pending.get(ring, b""))) >= 32:
        record(0, bytes(min(room, 0x8000) - 32), time, role)


def step(time, name="step"):
    """Takes a step, which sees the records so far and the answers that follow it."""
    lines.append(name)
    answer("clock monotonic", nanoseconds(time))
    for ring, data in pending.items():
        heads[ring] = heads.get(ring, 0) + len(data)
        answer(ring, heads[ring], data)
    pending.clear()


def stop(time):
    step(time, "stop")


def read(begin, finish, stack=(), pinned=True, real_time=False):
    """The CPU's reader runs for that time, and finds `stack` at the stack pointer."""
    step(begin, f"reader {settings['cpu']}" + " unpinned" * (not pinned) + " real-time" * real_time)
    answer("clock monotonic", nanoseconds(finish))
    live = bytes(128) + words(*stack)
    answer(f"memory of {PID} at {SP - 128:#x}, {0x1000 + 128}", 0, live + bytes(0x1000 + 128 - len(live)))


def blocked_in(function, call, tid=PID):
    """What /proc shows of a thread that is blocked in that system call."""
    text = f"{call} 0x0 0x0 0x0 0x0 0x0 0x0 {SP:#x} {settings['names'][function]:#x}\n"
    answer(f"read /proc/{PID}/task/{tid}/syscall", 0, text)


def python_runs(function):
    """The memory of CPython 3.9, whose one thread is in that function."""
    with open(os.path.join(os.environ["ROOT"], "libcommon/runtimes/python/layouts.c"), encoding="utf-8") as source:
        table = source.read().split(".minor")[1]
    at = {name: int(offset) for name, offset in re.findall(r"\.(\w+) = (\d+)", table)}
    runtime = settings["names"]["_PyRuntime"]
    interpreter, state, pthread, frame, code, name, file, table = range(0x10000, 0x10000 + 8 * PAGE, PAGE)
    pages = {address: bytearray(PAGE) for address in range(interpreter, table + PAGE, PAGE)}
    pages[runtime] = bytearray(PAGE)

    def put(base, offset, data):
        data = struct.pack("Q", data) if isinstance(data, int) else data
        pages[base][offset : offset + len(data)] = data

    put(runtime, at["runtime_interpreters"], interpreter)
    put(interpreter, at["interpreter_threads"], state)
    put(state, at["thread_id"], pthread)
    put(pthread, 720, PID)
    put(state, at["thread_frame"], frame)
    put(frame, at["frame_code"], code)
    put(code, at["code_first_line"], 1)
    put(code, at["code_name"], name)
    put(code, at["code_filename"], file)
    put(code, at["code_line_table"], table)
    for string, text in (name, function), (file, "script.py"):
        put(string, at["unicode_length"], len(text))
        put(string, at["unicode_length"] + 8, int.from_bytes(text.encode()[:8], "little"))
        put(string, at["unicode_state"], 0b1100100)
        put(string, at["unicode_ascii_data"], text.encode())
    for address, page in pages.items():
        answer(f"memory of {PID} at {address:#x}, {PAGE}", 0, bytes(page))
