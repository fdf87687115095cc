#!/usr/bin/env bash
# The recorder beside perf, on the Python interpreter doing mixed work at 999 Hz.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

WORK=(/usr/bin/python3 "$FIXTURES/record/mixed.py")
PERF=(perf record -q -N --no-bpf-event -e task-clock -F 999 --call-graph dwarf)

# while_working RECORDER...: measures the recorder alone, attached to 4 seconds of work.
while_working() {
	# No child of this shell, which would count its time.
	measure "$@" -p "$("${WORK[@]}" 4 >/dev/null & echo $!)"
}

count() {
	awk -v pattern="${1:-}" 'index($0, pattern) || !pattern { sum += $NF } END { print sum + 0 }'
}

while_working "${PERF[@]}" -z -o perf.data
perf_cpu=$CPU
perf_samples=$(perf script -i perf.data -G -F tid | wc -l)
while_working prof-record -o ours.samples
samples=$(prof-fold ours.samples | count)

row "recording, bytes a sample" "$(calculate "$(stat -c %s ours.samples) / $samples")" \
	"$(calculate "$(stat -c %s perf.data) / $perf_samples")" "perf record -z" "ratio <= 0.1"
row "recorder CPU, µs a sample" "$(calculate "1e6 * $CPU / $samples")" \
	"$(calculate "1e6 * $perf_cpu / $perf_samples")" "perf record -z" "ratio <= 0.5"
row "samples lost, to a file" "$(prof-fold ours.samples | count '[lost]')" - - "ours == 0"
prof-record -q -- "${WORK[@]}" 2 | prof-symbolize -q --no-cache | prof-fold >piped.folded
row "samples lost, through the pipeline" "$(count '[lost]' <piped.folded)" - - "ours == 0"
cc -O2 -pthread -o scenes "$FIXTURES/record/scenes.c" -ldl
prof-record -q -- ./scenes stampede | prof-fold >crowded.folded
row "samples lost, 64 busy threads" "$(count '[lost]' <crowded.folded)" - - "ours == 0"

measure perf script -i perf.data --inline
perf_wall=$WALL
measure_best 3 bash -c 'prof-symbolize -q --no-cache ours.samples | prof-fold'
row "recording to folded stacks, s" "$WALL" "$perf_wall" "perf script --inline" "ratio <= 0.1"
