#!/usr/bin/env bash
python3 - <<'END'
import struct

def record(body, serial, flags=0):
    return struct.pack("<IiIIq", len(body), 1, serial, flags, serial) + body

def step(part, data, offset=0):
    return bytes([part, offset, len(data)]) + data

labels = record(b"trace\0001\0\0outer\0\0inner\0", 2)
frame = struct.pack("<II", 7, 5) + b"Object#work\0app.rb\0"
seeds = {
    "log": step(2, labels + record(b"", 4)) + step(6, labels),
    "current": step(1, labels, 64) + step(1, struct.pack("<III", 2, 0, 9)),
    "samples": step(2, labels) + step(3, record(b"\1\0\0\0" + 2 * frame, 1, 9) + record(b"\2\0\0\0", 9)),
}
for name, seed in seeds.items():
    open(name, "wb").write(seed)
END
