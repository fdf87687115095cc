#!/usr/bin/env bash
# What wall mode costs a target that often waits. Each figure is the median of runs taken in turn.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

cc -O2 -pthread -o timed "$FIXTURES/record/timed.c"
slowdown() {
	calculate "100 * ($(median <"$1") / $(median <"$2") - 1)"
}

for _ in 1 2 3 4 5; do
	./timed steady 700 >>steady-alone
	prof-record -q --mode wall -o steady.samples -- ./timed steady 700 >>steady-ours
done
row "wall mode, about 1,000 waits a second: slowdown, %" "$(slowdown steady-ours steady-alone)" - - "ours < 2"

((EUID == 0)) || exit 0
game=(taskset -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" ./timed ping-pong)
for _ in 1 2 3; do
	"${game[@]}" >>game
	prof-record -q --mode wall -o game.samples -- "${game[@]}" >>game-ours
	perf record -q -N --no-bpf-event --no-buildid -e context-switches -c 1 --call-graph dwarf -- "${game[@]}" >>game-perf
	sizes=$(stat -c %s game.samples perf.data) && rm perf.data
done
row "wall mode, pipe ping-pong: slowdown, %" "$(slowdown game-ours game)" "$(slowdown game-perf game)" \
	"perf record -c 1" "ratio < 1"
# shellcheck disable=SC2086
row "wall mode, pipe ping-pong: bytes" $sizes "perf record -c 1" "ratio <= 1 / 30"
