#!/usr/bin/env python3
"""Turns a listing on standard input into a plain stream, checking nothing.

It makes what the commands' own writer never would. A line is a record: its type,
by name or number, and its fields.

    12, 0xc    a uint             "text"    bytes with their size
    +12, -12   a sint             =0c00     bytes as they are

Each segment gets its magic number, and STRING drops the size of its text. FLUSH
and END get their checksum. Lines that begin with # are comments.
"""

import ast
import re
import sys
import zlib

REQUIRED = "HEADER STRING MODULE FRAME SYMBOLS THREAD LABELS SAMPLES FLUSH END".split()
TYPES = {name: number for number, name in enumerate(REQUIRED, 1)} | {"PROCESS": 144, "STOP": 145}
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\S+')


def uint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + uint(value >> 7)


def field(token: str, sized: bool) -> bytes:
    if token[0] == '"':
        text: bytes = ast.literal_eval("b" + token)
        return uint(len(text)) + text if sized else text
    if token[0] == "=":
        return bytes.fromhex(token[1:])
    value = int(token, 0)
    if token[0] in "+-":
        value = 2 * value if value >= 0 else -2 * value - 1
    return uint(value)


def main() -> None:
    checksum = 0
    ended = True
    for line in sys.stdin:
        name, *tokens = TOKEN.findall(line) or ["#"]
        if name.startswith("#"):
            continue
        record = b""
        if ended:
            checksum, record = 0, b"\x89PROF\r\n\x1a\x01\x00"
        ended = name == "END"
        closes = name in ("FLUSH", "END")
        payload = b"".join(field(token, name != "STRING") for token in tokens)
        record += bytes([TYPES[name] if name in TYPES else int(name)])
        record += uint(len(payload) + 4 * closes) + payload
        checksum = zlib.crc32(record, checksum)
        sys.stdout.buffer.write(record + checksum.to_bytes(4, "little") * closes)


if __name__ == "__main__":
    main()
