#!/usr/bin/env bash
set -e
cp "$FIXTURES/formats/perf.txt" events
prof-decode --text "$ROOT/tests/golden/tour.samples" >tour
printf 'a 8 e:\n\t1 f\n  x.h:3 (inlined)\n\t1 g (/m)\n  x.c:7\n# [partial]\n' >lines
printf '  a 8 5.25: 9 cpu-clock:  4005b1 f+0x5 (/m)\n  a 0 0.0: PERF_RECORD_COMM: a\n' | zstd >flat.zst
