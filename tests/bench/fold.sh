#!/usr/bin/env bash
# Streams and perf script text to folded stacks.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

megabytes() {
	calculate "$(stat -c %s "$1") / 1e6"
}

# row_for_growth NAME SMALL LARGE COMMAND: LARGE holds ten times what SMALL does.
row_for_growth() {
	measure_best 3 "$4" "$2"
	local small=$CPU
	measure_best 3 "$4" "$3"
	row "$1: CPU time for 10x the input, times" "$(calculate "$CPU / $small")" - - 'ours <= 13'
}

shape=(--depth 25 --stacks 10000 --threads 4)
synthesize "${shape[@]}" --samples 1000000 -o small.samples
synthesize "${shape[@]}" --samples 10000000 -o large.samples
measure_best 3 prof-fold small.samples
small_peak=$PEAK
measure_best 3 prof-fold large.samples
row 'stream to folded, 25 deep, 10,000 stacks: million samples/s' "$(calculate "10 / $WALL")" - - 'ours >= 6'
row 'stream to folded: peak MB for 10 million samples' "$PEAK" "$small_peak" '1 million' 'ratio <= 1.1'
row_for_growth 'stream to folded' small.samples large.samples prof-fold

synthesize --samples 500000 --stacks 100 --labels 500000 -o labels.samples
measure prof-top --by-label request labels.samples
row 'prof-top --by-label: peak MB for 500,000 values' "$PEAK" - - 'ours <= 256'

for size in small:20000 large:200000; do
	synthesize --depth 25 --samples "${size#*:}" --stacks "${size#*:}" -o distinct.samples
	prof-decode --text distinct.samples >"${size%:*}.txt"
	prof-fold distinct.samples >"${size%:*}.folded"
	prof-pprof distinct.samples >"${size%:*}.pprof"
done
for format in txt folded pprof; do
	row_for_growth "distinct stacks, $format to folded" small.$format large.$format prof-fold
done

# Frame pointers, since unwinding by DWARF would count against perf's script.
cc -O0 -g -o workload "$FIXTURES/formats/calls.c"
perf record -q -N -o perf.data -F 9999 -e cpu-clock:u -g -- ./workload 6 >&2
perf script -i perf.data --no-inline >perf.txt
measure_best 5 prof-fold perf.txt
ours=$WALL
row 'perf script text to folded: MB/s' "$(calculate "$(megabytes perf.txt) / $ours")" - - 'ours >= 300'
if measure perf script report stackcollapse; then
	row 'perf script text to folded: recordings/s' "$(calculate "1 / $ours")" "$(calculate "1 / $WALL")" \
		'perf stackcollapse' 'ratio >= 30'
fi
