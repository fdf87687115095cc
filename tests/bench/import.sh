#!/usr/bin/env bash
# prof-import, from perf.data with DWARF stacks to folded stacks.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

export HOME=$SCRATCH
perf record -q --no-bpf-event -e cpu-clock:u -F 999 --call-graph dwarf -- \
	/usr/bin/python3 "$FIXTURES/record/mixed.py" 4

measure perf script --inline
peer_wall=$WALL peer_peak=$PEAK
measure_best 3 bash -c 'prof-import -q perf.data | prof-symbolize -q --no-cache | prof-fold'
row '4 s of Python in perf.data to folded stacks, no cache (s)' "$WALL" "$peer_wall" 'perf script --inline' 'ratio <= 1 / 30'
row 'the same, peak memory (MB)' "$PEAK" "$peer_peak" 'perf script --inline' 'ratio < 1'
measure_best 3 bash -c 'prof-import -q perf.data | prof-symbolize -q | prof-fold'
row 'the same, with the cache of names (s)' "$WALL" "$peer_wall" 'perf script --inline' 'ratio <= 1 / 30'
