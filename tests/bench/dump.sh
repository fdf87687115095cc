#!/usr/bin/env bash
# How long a dump of 100 threads takes, up to the text with names. Each figure is the best of five.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

# launch COMMAND...: sets TARGET, which lasts until the next call or the end.
launch() {
	[[ -z ${TARGET:-} ]] || kill "$TARGET"
	rm -f ready
	"$@" &
	TARGET=$!
	until [[ -e ready ]]; do sleep 0.05; done
	sleep 0.5
}
trap 'kill "$TARGET"; rm -rf "$SCRATCH"' EXIT

# compare WHAT GOAL PEER_NAME OPTIONS PEER...
compare() {
	local dump="prof-dump -q $4 -p $TARGET | prof-symbolize -q \$1 | prof-decode --backtrace" peer_wall peer_cpu
	measure_best 5 "${@:5}"
	peer_wall=$WALL peer_cpu=$CPU
	measure_best 5 sh -c "$dump" sh --no-cache
	row "$1, with no cache: CPU seconds" "$CPU" "$peer_cpu" "$3" "ratio <= $2"
	measure_best 5 sh -c "$dump"
	row "$1: seconds" "$WALL" "$peer_wall" "$3" "ratio <= $2"
	row "$1: CPU seconds" "$CPU" "$peer_cpu" "$3" "ratio <= $2"
}

launch /usr/bin/python3 "$FIXTURES/dump/deadlock.py" 97
compare "a dump of Python" 0.5 "py-spy dump --native" --native \
	"${JUDGES:-$ROOT/build/judges}/python/peers/bin/py-spy" dump --native -p "$TARGET"

cc -O2 -g -D_GNU_SOURCE -pthread -o threads "$FIXTURES/dump/threads.c"
launch ./threads readers 99
compare "a dump of a C program" 0.1 "gdb -batch" '' gdb -q -nx -batch -p "$TARGET" -ex 'thread apply all bt'
