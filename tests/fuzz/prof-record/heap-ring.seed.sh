#!/usr/bin/env bash
python3 - <<'END'
import struct

def step(data, part=0):
    return bytes([part, len(data)]) + data

def record(kind, block, weight, body=b""):
    return step(struct.pack("<IIqQQQ", 40 + len(body), kind, block, block, weight, 0) + body)

def sample(block, weight, waits=0):
    head = struct.pack("<QQQiIII16s", 0x401000, 0x7000, 0x7010, 1, 0, waits, 1, b"worker")
    return record(0, block, weight, head + struct.pack("<4Q", 0, 0, 0x7020, 0x402000))

unreported = step(struct.pack("<IIIIQ", 0, 0, 0, 0, 4096), part=1)
seeds = {
    "frees": sample(1, 100) + sample(2, 300, waits=1) + record(1, 1, 100) + record(1, 2, 50),
    "huge": 3 * (step(bytes(16) + 7 * b"\xff" + b"\x3f", part=1) + unreported),
    "losses": unreported + sample(1, 100) + record(3, 0, 0) + record(2, 0, 0),
}
for name, seed in seeds.items():
    for event in range(3):
        open(f"{name}-{event}", "wb").write(bytes([event]) + seed)
END
