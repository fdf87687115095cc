#!/usr/bin/env bash
# Records two builds in turn, and fails if the new one is slower.
#
#     gate.sh FOLDER 'BASE COMMAND' 'NEW COMMAND' [PROF-DIFF OPTION]...
#
# It takes RUNS (10) runs a side, and then more until it has found a regression or ruled out that
# any large function is DETECT (10) percent slower, but at most MAX_RUNS (200, or RUNS if that is
# set). If it has done neither by then, the verdict is inconclusive. RATE (999) is the samples a
# second, MODE=wall counts waiting too, and EVENT names another event to count, such as page-faults.
# RUNTIME (auto) is the recorder's --lang; set it empty to compare an interpreter's own functions.
# All of these are environment variables.
# FOLDER, which must be new, gets the runs, the result as diff.md and diff.xml, and the differential
# flame graph diff.svg. The status is prof-diff's: 0 pass, 1 regression, 2 trouble, 3 inconclusive.
set -uo pipefail

if (($# < 3)); then
	echo "usage: $0 FOLDER 'BASE COMMAND' 'NEW COMMAND' [PROF-DIFF OPTION]..." >&2
	exit 2
fi
folder=$1
declare -A commands=([base]=$2 [new]=$3)
shift 3
mkdir -- "$folder" "$folder/base" "$folder/new" || exit 2

most=${MAX_RUNS:-${RUNS:-200}}
runtime=${RUNTIME-auto}
recorder=(prof-record -q -F "${RATE:-999}" --mode "${MODE:-cpu}" ${EVENT:+--event "$EVENT"}
	${runtime:+--lang "$runtime"})
judge=(prof-diff --detect "${DETECT:-10}" "$@" "$folder/base" "$folder/new")

# Taking turns, and turns at going first, spreads the machine's noise over both sides.
record_pair() {
	local run=$1 side sides=(base new)
	((run % 2)) || sides=(new base)
	for side in "${sides[@]}"; do
		if ! "${recorder[@]}" -- sh -c "${commands[$side]}" |
			prof-symbolize -q -o "$folder/$side/$run.samples"; then
			echo "$0: run $run failed: ${commands[$side]}" >&2
			exit 2
		fi
	done
}

# Each look at the result is a chance of a false alarm, so the looks come at growing intervals.
look=${RUNS:-10}
for ((run = 1; run <= most; run++)); do
	record_pair "$run"
	((run == look)) || continue
	"${judge[@]}" -q >/dev/null 2>&1
	(($? == 3)) || break
	look=$((look + (look + 1) / 2))
done

prof-flame --title 'New against base' -o "$folder/diff.svg" \
	--diff <(cat "$folder"/base/*) "$folder"/new/* || exit 2
"${judge[@]}" -q --format markdown -o "$folder/diff.md"
"${judge[@]}" -q --format junit -o "$folder/diff.xml"
"${judge[@]}"
