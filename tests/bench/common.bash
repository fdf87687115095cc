# Sourced by every benchmark. It runs in an empty folder, and prints nothing on stdout but rows.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
export ROOT BUILD=${BUILD:-$ROOT/build} FIXTURES=$ROOT/tests/fixtures
export PATH=$BUILD/bin:$BUILD/tests/tools:$PATH LC_ALL=C
unset DEBUGINFOD_URLS MAKEFLAGS MAKELEVEL MFLAGS

SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT
cd "$SCRATCH"
export XDG_CACHE_HOME=$SCRATCH/cache

# row MEASURE OURS PEER PEER_NAME GOAL
# PEER and PEER_NAME may be "-". GOAL is "-", or an awk condition on `ours` or `ratio`.
row() {
	awk -v measure="$1" -v ours="$2" -v peer="$3" -v name="$4" -v goal="$5" '
		function shown(number) { return sprintf(number >= 1000 ? "%.0f" : "%.3g", number) }
		BEGIN {
			compared = peer != "-" && peer != 0
			ratio = compared ? ours / peer : 0
			verdict = goal == "-" ? "" : ('"${5/#-/1}"') ? "met" : "MISSED"
			OFS = "\t"
			print measure, shown(ours), peer == "-" ? "-" : shown(peer),
				compared ? shown(ratio) : "-", goal, name, verdict
		}'
}

# measure COMMAND...: runs it with its output discarded, and sets WALL and CPU (seconds) and PEAK (MB).
measure() {
	local began=$EPOCHREALTIME TIMEFORMAT='%3U %3S'
	{ time /usr/bin/time -f %M -o "$SCRATCH/peak" "$@" >/dev/null 2>"$SCRATCH/stderr"; } 2>"$SCRATCH/cpu" ||
		{ cat "$SCRATCH/stderr" >&2; return 1; }
	WALL=$(calculate "$EPOCHREALTIME - $began")
	CPU=$(awk '{ print $1 + $2 }' "$SCRATCH/cpu")
	PEAK=$(calculate "$(<"$SCRATCH/peak") / 1024")
	export WALL CPU PEAK
}

# measure_best RUNS COMMAND...: as measure, keeping the run that took the least time.
measure_best() {
	local runs=$1 run results=
	shift
	for ((run = 0; run < runs; run++)); do
		measure "$@"
		results+="$WALL $CPU $PEAK"$'\n'
	done
	read -r WALL CPU PEAK < <(printf %s "$results" | sort -g)
}

# calculate EXPRESSION
calculate() {
	awk "BEGIN { printf \"%.6f\n\", $1 }"
}

# median: of the numbers on standard input.
median() {
	sort -g | awk '{ value[NR] = $1 } END { print (value[int((NR + 1) / 2)] + value[int(NR / 2) + 1]) / 2 }'
}
