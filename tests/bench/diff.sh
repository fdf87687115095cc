#!/usr/bin/env bash
# The gate's memory, and its error rates on real recordings. Each trial runs examples/gate.sh on a
# program against itself, and against a build whose checksum(), about 30% of the time, does 10% more.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

for seed in 1 2; do
	synthesize --seed "$seed" --samples 1000000 --stacks 1000000 --depth 20 -o "$seed.samples"
done
measure bash -c 'prof-diff 1.samples 2.samples || (($? != 2))'
row "prof-diff: a million distinct stacks a side (MB)" "$PEAK" - - 'ours <= 400'

synthesize --samples 50000 --stacks 10000 --depth 400 --functions 5000 -o deep.samples
measure prof-fold deep.samples deep.samples
folding=$CPU
measure prof-diff deep.samples deep.samples
row 'prof-diff: stacks 400 deep (CPU s)' "$CPU" "$folding" prof-fold 'ratio <= 4'

for seed in 1 2; do
	synthesize --seed "$seed" --samples 20000 --stacks 20000 --depth 400 --functions 5000 -o "$seed.samples"
done
measure bash -c 'prof-diff 1.samples 2.samples || (($? != 2))'
row 'prof-diff: 20,000 stacks 400 deep a side, none in common (MB)' "$PEAK" - - 'ours <= 256'

trials=${TRIALS:-20}
cc -O2 -g -o base "$FIXTURES/diff/job.c"
cp base same
cc -O2 -g -DCHECKSUM_PASSES=55 -o slower "$FIXTURES/diff/job.c"

# outcome BASE NEW: the verdict, and the first function blamed.
outcome() {
	{ prof-diff --format json "$1" "$2" || (($? != 2)); } |
		jq -r '[.verdict, (.changes[0] | select(.finding == "slower").function)] | join(" ")'
}

# rate FILE RE: the percentage of its lines that match.
rate() {
	awk -v pattern="$2" '$0 ~ pattern { hits++ } END { print 100 * hits / NR }' "$1"
}

for ((trial = 0; trial < trials; trial++)); do
	for build in same slower; do
		RATE=7999 "$ROOT/examples/gate.sh" "$build.runs" ./base "./$build" >/dev/null || (($? != 2))
		outcome "$build.runs"/{base,new} >>"several.$build"
	done
	for run in same.runs/base/*; do
		outcome "$run" "${run/base/new}" >>single.same
	done
	find slower.runs/new -type f | wc -l >>run-counts
	rm -r {same,slower}.runs
done

row "gate.sh: false alarms, $trials trials (%)" "$(rate several.same ^regression)" - - 'ours < 1'
row "gate.sh: 10% slowdown found and blamed, $trials trials (%)" \
	"$(rate several.slower '^regression checksum$')" - - 'ours >= 95'
row "gate.sh: runs a side that this took (median)" "$(median <run-counts)" - - -
row "gate: false alarms, 1 run a side, $(wc -l <single.same) trials (%)" \
	"$(rate single.same ^regression)" - - 'ours < 2'
