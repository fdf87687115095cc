#!/usr/bin/env bash
# The other converters beside prof-fold, on a long recording and on one in which every stack is new.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

# compare DESCRIPTION STREAM GOAL
compare() {
	local command folding
	measure_best 3 prof-fold "$2"
	folding=$CPU
	for command in prof-pprof prof-callgrind prof-top; do
		measure_best 3 "$command" "$2"
		row "$command, $1: CPU seconds" "$CPU" "$folding" prof-fold "$3"
	done
}

synthesize --depth 25 --stacks 10000 --threads 4 --samples 5000000 -o long.samples
compare '5 million samples of 10,000 stacks' long.samples 'ratio <= 2'
synthesize --depth 25 --stacks 100000 --samples 100000 -o varied.samples
compare '100,000 distinct stacks' varied.samples 'ratio <= 2'
