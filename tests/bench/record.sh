#!/usr/bin/env bash
# The recorder beside perf, on the Python interpreter doing mixed work at 999 Hz.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

WORK=(/usr/bin/python3 "$FIXTURES/record/mixed.py")
PERF=(perf record -q -N --no-bpf-event -e task-clock -F 999 --call-graph dwarf -z)

count() {
	awk -v pattern="${1:-}" 'index($0, pattern) || !pattern { sum += $NF } END { print sum + 0 }'
}

# measure_apart NAME COMMAND...: leaves its CPU time and peak memory in NAME/cost.
measure_apart() {
	local SCRATCH=$SCRATCH/$1
	shift
	mkdir -p "$SCRATCH"
	measure "$@"
	echo "$CPU $PEAK" >"$SCRATCH/cost"
}

# compare SECONDS: both recorders attach to one run of that much work. Sets PEAK to ours.
compare() {
	local target peer ours cpu samples perf_cpu perf_samples
	target=$("${WORK[@]}" "$1" >/dev/null & echo $!)
	measure_apart perf "${PERF[@]}" -o "$1.data" -p "$target" &
	peer=$!
	measure_apart ours prof-record -o "$1.samples" -p "$target" &
	ours=$!
	wait "$peer"
	wait "$ours"
	read -r perf_cpu _ <perf/cost
	read -r cpu PEAK <ours/cost
	perf_samples=$(perf script -i "$1.data" -G -F tid | wc -l)
	prof-fold -q "$1.samples" >ours.folded
	samples=$(count <ours.folded)

	row "$1 s recording, bytes a sample" "$(calculate "$(stat -c %s "$1.samples") / $samples")" \
		"$(calculate "$(stat -c %s "$1.data") / $perf_samples")" "perf record -z" "ratio <= 0.033"
	(($1 > 4)) || row "$1 s recording, recorder CPU for the whole run, s" "$cpu" "$perf_cpu" \
		"perf record -z" "ratio <= 0.33"
	row "$1 s recording, samples lost" "$(count '[lost]' <ours.folded)" - - "ours == 0"
}

# The first recording since the boot fills the cache of the kernel's names.
prof-record -q -o first.samples -- "${WORK[@]}" 0.3 >/dev/null
compare 4
short_peak=$PEAK
compare 40
row "40 s recording, recorder memory, MB" "$PEAK" "$short_peak" "ours for 4 s" "ratio <= 1.2"
row "recorder memory, MB" "$PEAK" - - "ours < 64"

prof-record -q -- "${WORK[@]}" 2 | prof-symbolize -q --no-cache | prof-fold >piped.folded
row "samples lost, through the pipeline" "$(count '[lost]' <piped.folded)" - - "ours == 0"

cc -O2 -pthread -o scenes "$FIXTURES/record/scenes.c" -ldl
prof-record -q -- ./scenes stampede | prof-fold -q >crowded.folded
row "samples lost, 64 busy threads" "$(count '[lost]' <crowded.folded)" - - "ours == 0"

measure perf script -i 4.data --inline
perf_wall=$WALL
measure_best 3 bash -c 'prof-symbolize -q --no-cache 4.samples | prof-fold'
row "4 s recording to folded stacks, s" "$WALL" "$perf_wall" "perf script --inline" "ratio <= 1 / 30"

# The recorder attaches, since the CPU time of a command that it runs would count as its own.
cc -O2 -o mappings "$FIXTURES/record/mappings.c"
for count in 5000 50000; do
	mkfifo start
	sh -c "read -r _ <start; exec ./mappings $count" &
	target=$!
	{ sleep 0.5 && echo >start; } &
	measure prof-record -o mappings.samples -p "$target"
	wait && rm start
	cpus+=("$CPU")
done
row "recorder CPU for 50,000 mappings, s" "${cpus[1]}" "${cpus[0]}" "ours for 5,000" "ratio <= 12"

# whole_stacks OPTION...: their share of a recording at 9,999 Hz, in percent.
whole_stacks() {
	prof-record -q -F 9999 "$@" | prof-fold -q >whole.folded
	calculate "100 - 100 * $(count '[truncated]' <whole.folded) / $(count <whole.folded)"
}

# compare_copies NAME COMMAND...
compare_copies() {
	row "$1: whole stacks, adaptive copy, %" "$(whole_stacks -- "${@:2}")" \
		"$(whole_stacks --stack-size 49152 -- "${@:2}")" "a fixed 48 KB" "ratio >= 0.99"
}

cc -O1 -o sudden_depth "$FIXTURES/record/sudden_depth.c"
compare_copies "a depth that changes suddenly" ./sudden_depth
echo '#include <regex>
bool matches(const char *text) { return std::regex_match(text, std::regex("a+")); }' >regex.cc
compare_copies cc1plus c++ -O2 -S regex.cc
