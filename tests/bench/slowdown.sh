#!/usr/bin/env bash
# How much of its time a target loses to sampling, beside perf with as large a copy of the stack.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

STACK=49152
cc -O2 -o interruptions "$FIXTURES/record/interruptions.c"

# Whatever else runs on the machine only adds to a window's loss, so the lower quartile is taken.
undisturbed() {
	sort -g | awk '{ value[NR] = $1 } END { print value[int(NR / 4)] }'
}

for rate in 99 999 9999; do
	rm -f alone ours peer
	# In turns, so that a change in the machine's mood falls on all three.
	for _ in 1 2 3 4 5; do
		./interruptions >>alone
		prof-record -q -F "$rate" --stack-size "$STACK" -o /dev/null -- ./interruptions >>ours
		perf record -q -N --no-bpf-event -e task-clock -F "$rate" --call-graph "dwarf,$STACK" \
			-o /dev/null -- ./interruptions >>peer
	done
	row "target slowdown at $rate Hz, %" "$(calculate "$(undisturbed <ours) - $(undisturbed <alone)")" \
		"$(calculate "$(undisturbed <peer) - $(undisturbed <alone)")" "perf record" "ratio <= 1"
done
