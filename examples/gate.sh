#!/usr/bin/env bash
# Records two builds in turn, and fails if the new one is slower.
#
#     gate.sh FOLDER 'BASE COMMAND' 'NEW COMMAND' [PROF-DIFF OPTION]...
#
# RUNS (10) and RATE (999) in the environment set the runs a side and the samples a second.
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

# Taking turns, and turns at going first, gives both sides the same share of a machine's moods.
for ((run = 1; run <= ${RUNS:-10}; run++)); do
	sides=(base new)
	((run % 2)) || sides=(new base)
	for side in "${sides[@]}"; do
		if ! prof-record -q -F "${RATE:-999}" -- sh -c "${commands[$side]}" |
			prof-symbolize -q -o "$folder/$side/$run.samples"; then
			echo "$0: run $run failed: ${commands[$side]}" >&2
			exit 2
		fi
	done
done

prof-flame --title 'New against base' -o "$folder/diff.svg" \
	--diff <(cat "$folder"/base/*) "$folder"/new/* || exit 2
prof-diff "$@" --format markdown -o "$folder/diff.md" "$folder/base" "$folder/new"
prof-diff "$@" --format junit -o "$folder/diff.xml" "$folder/base" "$folder/new"
prof-diff "$@" "$folder/base" "$folder/new"
