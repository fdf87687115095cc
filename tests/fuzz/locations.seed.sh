#!/usr/bin/env bash
set -e
# One location: "inner" inlined into "outer", both in one file.
printf '\x10\x02\x01inner\0\0\x01a.c\0\x05\x03\0\x01outer\0\0\x03\x09\x08\0' >inlined
