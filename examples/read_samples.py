#!/usr/bin/env python3
"""A second reader of profpipe streams, written from profpipe-stream(5) alone.

usage: read_samples.py [FILE]

Prints the lines that `prof-decode --json` prints.  Exits with 3 if the stream
is partial and 2 if it is damaged.  Needs the zstd command for compressed input.

To stay short it reads all of its input at once and does not enforce the page's
LIMITS, so give it only files that you trust.
"""

from __future__ import annotations

import json
import subprocess
import sys
import zlib
from dataclasses import dataclass, field
from typing import Any, Iterator, TypeVar

MAGIC = b"\x89PROF\r\n\x1a"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
HEADER, STRING, MODULE, FRAME, SYMBOLS, THREAD, LABELS, SAMPLES, FLUSH, END = range(1, 11)
FIRST_SKIPPABLE = 128
KINDS = ["native", "kernel", "jit", "script", "marker"]
STATES = [None, "running", "runnable", "blocked"]

T = TypeVar("T")
Json = dict[str, Any]


class Damaged(Exception):
    """The stream breaks a rule of the format."""


class Short(Exception):
    """The bytes ran out."""


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise Damaged(complaint)


def decode(text: bytes) -> str:
    require(0 not in text, "a zero byte in text")
    return text.decode("utf-8", "backslashreplace")


@dataclass
class Cursor:
    """Takes fields from the front of some bytes."""

    data: bytes
    at: int = 0

    def more(self) -> bool:
        return self.at < len(self.data)

    def next_is(self, magic: bytes) -> bool:
        """Whether magic comes next, as far as the data goes."""
        return magic.startswith(self.data[self.at : self.at + len(magic)])

    def take(self, size: int) -> bytes:
        if self.at + size > len(self.data):
            raise Short
        self.at += size
        return self.data[self.at - size : self.at]

    def fixed(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def uint(self, below: int = 2**64) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.fixed(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                require(value < below, "a value out of range")
                return value
        raise Damaged("a number of over 10 bytes")

    def sint(self) -> int:
        value = self.uint()
        return -(value + 1) // 2 if value & 1 else value // 2

    def text(self) -> str:
        return decode(self.take(self.uint()))

    def optional_id(self, table: list[T]) -> T | None:
        number = self.uint(below=len(table) + 1)
        return table[number - 1] if number else None

    def id(self, table: list[T]) -> T:
        item = self.optional_id(table)
        if item is None:
            raise Damaged("a required id is 0")
        return item


@dataclass
class Module:
    path: bytes
    build_id: str | None


@dataclass
class Symbol:
    function: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass
class Frame:
    kind: str
    flags: int
    module: Module | None
    address: int | None
    start: int | None
    symbols: list[Symbol] = field(default_factory=list)

    def fallback_name(self) -> str:
        if self.module is None:
            return "[unknown]"
        name = decode((self.module.path.rpartition(b"/")[2] or self.module.path)[:255])
        place = self.address if self.start is None else self.start
        if place is not None:
            return f"{name}+{place:#x}"
        return name if name.startswith("[") else f"[{name}]"

    def functions(self) -> Iterator[Json]:
        symbols = self.symbols or [Symbol()]
        for symbol in symbols:
            inner = symbol is not symbols[-1]
            yield {
                "function": symbol.function or ("[unknown]" if inner else self.fallback_name()),
                "file": symbol.file,
                "line": symbol.line,
                "module": self.module and decode(self.module.path),
                "build_id": self.module and self.module.build_id,
                "address": None if self.address is None else hex(self.address),
                "return_address": bool(self.flags & 4),
                "kind": self.kind,
                "inlined": inner or bool(self.flags & 8),
            }


@dataclass
class Thread:
    identity: Json
    stack: list[Frame] = field(default_factory=list)
    time: int = 0


class Segment:
    """The state of one segment.  Each read_ method takes the payload of a record."""

    def __init__(self, header: Cursor) -> None:
        self.recording = header.fixed(8)
        _wall_origin, self.clock_origin = header.sint(), header.sint()
        _rate, self.period = header.uint(), header.uint()
        _mode, self.timed = header.uint(below=3), header.uint(below=2)
        self.unit, _event, _clock, _backend, _host, _command = (header.text() for _ in range(6))
        for _ in range(2 * header.uint()):
            header.text()
        self.strings: list[str] = []
        self.raw_strings: list[bytes] = []
        self.modules: list[Module] = []
        self.frames: list[Frame] = []
        self.threads: list[Thread] = []
        self.label_sets: list[dict[str, str]] = []
        self.totals = [0] * 6
        self.held: list[Json] = []

    def read_string(self, p: Cursor) -> None:
        require(p.more(), "an empty string")
        self.raw_strings.append(p.data)
        self.strings.append(decode(p.take(len(p.data))))

    def read_module(self, p: Cursor) -> None:
        path, _flags, build_id = p.id(self.raw_strings), p.uint(below=4), p.take(p.uint())
        _file_size, _file_time = p.uint(), p.sint()
        for _ in range(3 * p.uint()):
            p.uint()
        self.modules.append(Module(path, build_id.hex() or None))

    def read_frame(self, p: Cursor) -> None:
        kind, flags = KINDS[p.uint(below=len(KINDS))], p.uint(below=16)
        require(bool(flags & 1 or not flags & 6), "a frame lacks its address")
        module = p.optional_id(self.modules)
        address = p.uint() if flags & 1 else None
        start = (address - p.sint()) % 2**64 if address is not None and flags & 2 else None
        self.frames.append(Frame(kind, flags, module, address, start))

    def read_symbols(self, p: Cursor) -> None:
        frame = p.id(self.frames)
        frame.symbols = []
        for _ in range(p.uint()):
            function, _linkage_name, file = (p.optional_id(self.strings) for _ in range(3))
            line, _start_line = p.uint(below=2**32), p.uint(below=2**32)
            frame.symbols.append(Symbol(function, file, line or None))

    def read_thread(self, p: Cursor) -> None:
        pid, tid = p.sint(), p.sint()
        identity: Json = {"pid": None if pid < 0 else pid, "tid": None if tid < 0 else tid}
        identity["comm"] = p.optional_id(self.strings)
        identity["host"] = p.optional_id(self.strings)
        recording = p.fixed(8)
        identity["recording"] = f"{recording:016x}" if recording else None
        self.threads.append(Thread(identity))

    def read_labels(self, p: Cursor) -> None:
        pairs = [(p.id(self.strings), p.optional_id(self.strings) or "") for _ in range(p.uint())]
        self.label_sets.append(dict(pairs))

    def read_samples(self, p: Cursor) -> None:
        thread, state, flags = p.id(self.threads), STATES[p.uint(below=4)], p.uint(below=64)
        syscall, labels = p.optional_id(self.strings), p.optional_id(self.label_sets)
        del thread.stack[len(thread.stack) - p.uint(below=len(thread.stack) + 1) :]
        thread.stack += [p.id(self.frames) for _ in range(p.uint())]
        frames = [function for frame in reversed(thread.stack) for function in frame.functions()]
        require(p.more(), "a run of no samples")
        while p.more():
            thread.time += p.sint()
            count = p.uint() if flags & 16 else 1
            weight = p.uint() if flags & 32 else count * self.period
            amounts = [count, weight] + [count if flags & flag else 0 for flag in (1, 2, 4, 8)]
            self.totals = [total + amount for total, amount in zip(self.totals, amounts)]
            self.held.append(
                {
                    "time_ns": thread.time,
                    **thread.identity,
                    "state": state,
                    "syscall": syscall,
                    "count": count,
                    "weight": weight,
                    "unit": self.unit,
                    "labels": labels or {},
                    "truncated": bool(flags & 1),
                    "stitched": bool(flags & 2),
                    "frames": frames,
                }
            )

    def release(self, origin: int, horizon: int | None = None) -> None:
        """Prints the samples before the horizon, or all, with times counted from origin."""
        if self.timed:
            self.held.sort(key=lambda s: [-1 if s[k] is None else s[k] for k in ("time_ns", "pid", "tid")])
        later = []
        for sample in self.held:
            if horizon is not None and sample["time_ns"] >= horizon:
                later.append(sample)
                continue
            sample["time_ns"] = sample["time_ns"] + self.clock_origin - origin if self.timed else None
            print(json.dumps(sample, ensure_ascii=False, separators=(",", ":")))
        self.held = later


def checked_records(stream: Cursor) -> Iterator[tuple[int, Cursor]]:
    """Yields the records of one segment, each once its block has been verified."""
    require(stream.next_is(MAGIC), "not a stream")
    unsummed = stream.at
    stream.take(len(MAGIC))
    require(stream.fixed(2) == 1, "another version")
    checksum, kind, block = 0, 0, []
    while kind != END:
        kind = stream.fixed(1)
        payload = stream.take(stream.uint(below=2**20 + 1))
        if kind not in (FLUSH, END):
            block.append((kind, Cursor(payload)))
            continue
        checksum = zlib.crc32(stream.data[unsummed : stream.at - 4], checksum)
        require(checksum.to_bytes(4, "little") == payload[-4:], "a wrong checksum")
        yield from block + [(kind, Cursor(payload[:-4]))]
        unsummed, block = stream.at, []


@dataclass
class TimeLine:
    recording: int = 0
    origin: int = 0

    def origin_for(self, segment: Segment) -> int:
        continues = 0 != segment.recording == self.recording and segment.clock_origin >= self.origin
        if not continues:
            self.recording, self.origin = segment.recording, segment.clock_origin
        return self.origin


def print_segment(stream: Cursor, time_line: TimeLine) -> bool:
    """Prints one segment.  Returns whether its END says that it is partial."""
    records = checked_records(stream)
    kind, payload = next(records)
    require(kind == HEADER, "no header")
    segment = Segment(payload)
    origin = time_line.origin_for(segment)
    readers = {
        STRING: segment.read_string,
        MODULE: segment.read_module,
        FRAME: segment.read_frame,
        SYMBOLS: segment.read_symbols,
        THREAD: segment.read_thread,
        LABELS: segment.read_labels,
        SAMPLES: segment.read_samples,
    }
    partial = False
    try:
        for kind, payload in records:
            if kind >= FIRST_SKIPPABLE:
                continue
            try:
                if kind == FLUSH:
                    segment.release(origin, horizon=payload.uint())
                elif kind == END:
                    _duration, partial = payload.uint(), bool(payload.uint(below=2))
                    require([payload.uint() for _ in range(6)] == segment.totals, "wrong totals")
                else:
                    require(kind in readers, f"a record of type {kind}")
                    readers[kind](payload)
            except Short:
                raise Damaged("a payload is too short") from None
            require(not payload.more(), "a payload is too long")
    finally:
        segment.release(origin)
    return partial


def decompress(data: bytes) -> tuple[bytes, bool]:
    """Undoes the zstd frames at the front, and keeps the rest.  Also says if the last is cut."""
    result = subprocess.run(["zstd", "-dcf"], input=data, capture_output=True, check=False)
    cut = b"premature end" in result.stderr
    require(cut or result.returncode == 0, "bad zstd data")
    return result.stdout, cut


def main() -> int:
    with open(sys.argv[1] if len(sys.argv) > 1 else 0, "rb") as file:
        stream = Cursor(file.read())
    time_line = TimeLine()
    partial = False
    try:
        require(stream.more(), "empty input")
        while stream.more():
            if stream.data.startswith(ZSTD_MAGIC, stream.at):
                data, cut = decompress(stream.data[stream.at :])
                stream, partial = Cursor(data), partial or cut
            else:
                partial |= print_segment(stream, time_line)
    except Short:
        partial = True
    except Damaged as error:
        print(f"read_samples.py: {error}", file=sys.stderr)
        return 2
    return 3 if partial else 0


if __name__ == "__main__":
    sys.exit(main())
