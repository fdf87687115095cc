#!/usr/bin/env bash
printf '1000 40 JS:*f a.js:1:2\n1020 2000 overlaps\n0x00004000 0x00000010 void A.b(int)\r\n' >small
for start in {1..300}; do printf '%x 18 f\n' $((start * 16)); done >many
python3 - <<'END'
import struct

def record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body

header = struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 1, 0)
load = record(0, 2, struct.pack("<II4Q", 1, 1, 0x1000, 0x1000, 4, 1) + b"f\0" + 4 * b"\x90")
move = record(1, 3, struct.pack("<II5Q", 1, 1, 0x2000, 0x1000, 0x2000, 4, 1))
open("jitdump", "wb").write(header + load + move + load + record(3, 4, b""))
END
