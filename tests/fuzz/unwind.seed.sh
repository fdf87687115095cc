#!/usr/bin/env bash
set -e
small=(cc "-Wl,-z,noseparate-code,-z,norelro,--build-id=none" "$FIXTURES/unwind/tour.c")
"${small[@]}" -s -O2 -o eh-frame
"${small[@]}" -s -O0 -Wl,--no-eh-frame-hdr -o no-header
"${small[@]}" -g1 -O2 -fno-asynchronous-unwind-tables -o debug-frame
strip --keep-section=.debug_frame debug-frame
