#!/usr/bin/env bash
# Whether the recorder would keep up with a large machine.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

for _ in 1 2 3; do
	/usr/bin/python3 "$FIXTURES/record/mixed.py" 2 >/dev/null &
	sleep 0.3
	"$BUILD/tests/tools/prof-record/replay-rings" $! 128
	wait
done >cores
row "Python on 128 CPUs at 999 Hz, replayed: cores" "$(median <cores)" - - "ours <= 2"
