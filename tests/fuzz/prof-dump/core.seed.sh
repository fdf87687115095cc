#!/usr/bin/env bash
# Core files of a small deadlocked program, which stays beside the corpus for them to name.
set -e
program=$PWD-program
gcc -O2 -static -D_GNU_SOURCE -pthread -o "$program" "$FIXTURES/dump/threads.c"
(ulimit -s 24 -c unlimited && MALLOC_TOP_PAD_=0 exec "$program" deadlock 2) &
until [[ -e ready ]] && ! grep -q '^State:.[^S]' "/proc/$!"/task/*/status; do sleep 0.05; done
gcore -o gdb $!
mv "gdb.$!" gdb
kill -ABRT $!
wait || true
[[ ! -e core ]] || head -c 20000 core >notes
rm ready
