#!/usr/bin/env bash
# The gate's error rates on real recordings. Each trial records, in turn, 10 runs each of a program,
# of the same again, and of a build whose checksum(), about 30% of the time, does 20% more work.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

trials=${TRIALS:-20}
cc -O2 -g -o base "$FIXTURES/diff/job.c"
cp base same
cc -O2 -g -DCHECKSUM_PASSES=60 -o slower "$FIXTURES/diff/job.c"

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
	mkdir -p {base,same,slower}.runs
	for run in {1..10}; do
		for build in $(shuf -e base same slower); do
			prof-record -q -F 7999 -o raw.samples -- "./$build"
			prof-symbolize -q -o "$build.runs/$run" raw.samples
		done
		outcome "base.runs/$run" "same.runs/$run" >>single.same
	done
	outcome base.runs same.runs >>several.same
	outcome base.runs slower.runs >>several.slower
done

row "gate: false alarms, 10 runs a side, $trials trials (%)" \
	"$(rate several.same ^regression)" - - -
row "gate: 20% slowdown found and blamed, $trials trials (%)" \
	"$(rate several.slower '^regression checksum$')" - - -
row "gate: false alarms, 1 run a side, $((10 * trials)) trials (%)" \
	"$(rate single.same ^regression)" - - -
