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

synthesize --depth 25 --stacks 10000 --samples 10000 -o tenth.samples
for command in prof-top prof-fold prof-callgrind prof-firefox; do
	measure_best 5 "$command" tenth.samples
	tenth=$CPU
	measure_best 3 "$command" varied.samples
	row "$command: CPU time for 10x the distinct stacks, times" "$(calculate "$CPU / $tenth")" - - 'ours <= 13'
done

synthesize --depth 400 --functions 5000 --stacks 20000 --samples 20000 -o deep.samples
for command in prof-top prof-fold prof-callgrind prof-firefox; do
	measure "$command" deep.samples
	row "$command: 20,000 stacks 400 deep (MB)" "$PEAK" - - 'ours <= 256'
done

prof-trace tenth.samples >trace.json
row 'prof-trace: bytes for each slice' "$(calculate "$(wc -c <trace.json) / $(grep -c '"ph":"B"' trace.json)")" - - -
