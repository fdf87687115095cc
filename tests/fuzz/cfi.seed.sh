#!/usr/bin/env bash
set -e
cc -O2 -o program "$FIXTURES/unwind/tour.c"
objcopy --dump-section .eh_frame=eh-frame program
cc -O2 -g -fno-asynchronous-unwind-tables -o program "$FIXTURES/unwind/tour.c"
objcopy --dump-section .debug_frame=debug-frame program
rm program
# An odd size marks a .debug_frame.
printf '\0' >>debug-frame
