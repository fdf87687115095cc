#!/usr/bin/env bash
# A .cpuprofile of 100 MB, of either shape: a large tree of calls, or a long recording.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

SPEEDSCOPE=${JUDGES:-$ROOT/build/judges}/viewers/node_modules/speedscope/dist/release/index.html

"$FIXTURES/formats/big_cpuprofile.py" 440000 1500000 >big.cpuprofile
measure_best 3 prof-fold big.cpuprofile
[[ ! -e $SPEEDSCOPE ]] || peer=$("$ROOT/tests/support/judge_speedscope.py" "$SPEEDSCOPE" <<<'load big.cpuprofile')
row '100 MB .cpuprofile of 440,000 nodes: folded, CPU (s)' "$CPU" "${peer:--}" 'speedscope opens it' 'ratio <= 1 / 5'
row 'the same, peak memory (MB)' "$PEAK" - - -

# This one crashes speedscope's tab.
"$FIXTURES/formats/big_cpuprofile.py" 50000 9000000 >big.cpuprofile
measure_best 3 prof-fold big.cpuprofile
row '100 MB .cpuprofile of 9 million samples: folded, CPU (s)' "$CPU" - - -
row 'the same, peak memory (MB)' "$PEAK" - - -
