"""Writes tapes for the ptrace back end by hand. Times are microseconds, as in tape.py."""

import itertools

from tape import PID, SP, answer, lines, machine, maps, nanoseconds, settings, step

ENOENT, CLOCK_TICK, PF_FORKNOEXEC = 2, 10_000, 0x40
halt_numbers = itertools.count(1)


def status(tid, state, comm="app", image=1, system=0, is_held=False):
    """`image` is any number that changes with an exec, or 0 for a zombie."""
    fields = [0] * 53
    fields[4], fields[9], fields[15], fields[28] = 1, PF_FORKNOEXEC * is_held, system // CLOCK_TICK, image
    text = f"{tid} ({comm}) {state} {' '.join(map(str, fields[4:]))}\n"
    answer(f"read /proc/{PID}/task/{tid}/stat", 0, text)


def counters(ran, turns, waited=0, tid=PID):
    answer(f"read /proc/{PID}/task/{tid}/schedstat", 0, f"{ran * 1000} {waited * 1000} {turns}\n")


def threads(*tids):
    answer(f"list /proc/{PID}/task", 0, "".join(f"{tid} " for tid in tids))
    answer(f"links of /proc/{PID}/task", 2 + len(tids))


def gone(tid):
    for name in "stat", "schedstat":
        answer(f"read /proc/{PID}/task/{tid}/{name}", -ENOENT)


def polled_machine(*tids, state="R", **details):
    """Begins the tape, with threads that have had one turn and have used no time."""
    machine(threads=())
    lines.remove(f"list /proc/{PID}/task = 0")
    threads(*tids)
    for tid in tids:
        maps("program", tid=tid)
        counters(0, 1, tid=tid)
        status(tid, state, **details)


def halt(time, function, tid=PID, after_call=False, deadline=10**6, refuses=False):
    """Takes a step, in which the tracer tells of a halt in that function."""
    step(time)
    answer(f"halt {next(halt_numbers)}", tid)
    answer(f"{tid} refuses", int(refuses))
    answer(f"{tid} is after a call", int(after_call))
    answer(f"{tid} is held until", nanoseconds(deadline))
    answer(f"{tid} has registers", 0b11)
    answer(f"register 0 of {tid}", settings["names"][function])
    answer(f"register 1 of {tid}", SP)
