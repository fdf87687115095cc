#!/usr/bin/env bash
# How near --lang comes to what scripts are known to do. Errors of shares are in points.
# shellcheck disable=SC2016
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

JUDGES=${JUDGES:-$ROOT/build/judges} WORK=$FIXTURES/runtimes/work SCENES=$FIXTURES/channel/scenes
JAVA=(java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp classes)
MARKED='\[(approximate|script frames missed)\]'
javac -d classes "$FIXTURES"/runtimes/{Workload,Compile}.java

# The recorder and its targets have no privileges, so they need their files here.
ORDINARY=()
((EUID)) || ORDINARY=(setpriv --reuid 65534 --regid 65534 --clear-groups)
chmod a+rwx .
cp "$BUILD/bin/prof-record" "$WORK.py" .

fold() {
	prof-symbolize -q out.samples | tee symbolized.samples | prof-fold -q >out.folded
	rm out.samples
}

# serve COMMAND...: starts it, and sets TARGET once it has made the file "ready".
serve() {
	rm -f ready
	"$@" >/dev/null &
	TARGET=$!
	until [[ -e ready ]]; do
		kill -0 "$TARGET"
		sleep 0.05
	done
}

# attach OPTIONS COMMAND...: records it as it runs, and leaves out.folded. Both run through AS.
attach() {
	serve "${AS[@]}" "${@:2}"
	# shellcheck disable=SC2086
	"${AS[@]}" ./prof-record -q --lang auto $1 -o out.samples -p "$TARGET"
	kill "$TARGET"
	wait "$TARGET" || true
	fold
}
AS=()

# share RE [OF]: the percentage of all samples that match, or of those that match OF.
share() {
	PART=$1 WHOLE=${2:-.} awk '$0 ~ ENVIRON["WHOLE"] { all += $NF; if ($0 ~ ENVIRON["PART"]) part += $NF }
		END { print 100 * part / all }' out.folded
}

split_error() {
	local pair
	for pair in sixty:60 thirty:30 ten:10; do
		calculate "$(share "[;.:#]${pair%:*}[; ]") - ${pair#*:}"
	done | tr -d - | sort -g | tail -n 1
}

# The unmarked samples in which one of a1 to c3 has another caller than the one before it.
count_impossible() {
	grep -vE "\[truncated\]|$MARKED" out.folded | awk -F';' '{
		chain = ""
		for (i = 2; i <= NF; i++)
			if ($i !~ /^block in/ && match($i, /(^|[.:#])[abc][123]( |$)/))
				chain = chain substr($i, RSTART + ($i !~ /^[abc][123]/), 2)
		if (chain !~ /^(a1(a2(a3)?)?|(b1)?(b2(b3)?)?|c1(c2(c3)?)?)$/) count += substr($0, match($0, /[0-9]+$/))
	} END { print count + 0 }'
}

# measure_runtime NAME COMMAND...
measure_runtime() {
	attach '--max-samples 10000' "${@:2}" split
	row "$1: 60/30/10 of the whole profile, worst error" "$(split_error)" - - "ours <= 2"
	attach '-F 4999 --max-samples 20000' "${@:2}" turns
	row "$1: stacks of 20,000 that never existed" "$(count_impossible)" - - "ours == 0"
	row "$1: of those 20,000, truncated, %" "$(share '\[truncated\]')" - - "ours <= 5"
}

measure_runtime Python /usr/bin/python3 work.py
measure_runtime Ruby ruby "$WORK.rb"
measure_runtime Perl perl "$WORK.pl"
measure_runtime PHP php "$WORK.php"
measure_runtime node "$JUDGES/node/22/bin/node" "$WORK.js"
# A JVM would inline the few instructions of a2 to c3, and leave no trace of them.
measure_runtime Java "${JAVA[@]}" -XX:CompileCommand={quiet,'dontinline,Workload::*'{2,3}} Workload

attach '-F 4999 --max-samples 100000' /usr/bin/python3 work.py generators
row "Python, generator expressions: unmarked stacks of 100,000 that never existed" "$(
	grep -vE "\[truncated\]|$MARKED" out.folded | grep -F '<genexpr>' |
		grep -vE '^python3;<module>;main;generators;(([a-z]+);\2\.<locals>\.<genexpr>)(;\2\.<locals>\.<genexpr>\.<genexpr>)?(;[^<]*)? [0-9]+$' |
		awk '{ count += $NF } END { print count + 0 }')" - - "ours == 0"

attach '--max-samples 3000' /usr/bin/python3 work.py native
row "Python, zlib, SQLite and ctypes: samples without the script's frames, %" \
	"$(calculate "100 - $(share ';main[; ]')")" - - "ours <= 3"

AS=("${ORDINARY[@]}")
attach '--max-samples 5000' /usr/bin/python3 work.py split
row "Python, unprivileged: exact samples, %" "$(calculate "100 - $(share "$MARKED")")" - - "ours >= 97"
spinners=()
for _ in 1 2 3 4; do
	timeout 120 sh -c 'while :; do :; done' &
	spinners+=($!)
done
attach '--max-samples 5000' /usr/bin/python3 work.py split
kill "${spinners[@]}"
row "Python, unprivileged, beside four spinners: exact samples, %" \
	"$(calculate "100 - $(share "$MARKED")")" - - "ours >= 85"
AS=()

# play LANGUAGE SUFFIX SECONDS SCENE...: records a scene by the sampler inside it.
play() {
	rm -f stop
	(sleep "$3" && touch stop) &
	prof-record -q --lang "$1" -o out.samples -- "$1" "$SCENES.$2" "${@:4}" >said
	wait $!
	fold
}

for pair in ruby:rb perl:pl; do
	language=${pair%:*}
	[[ -d $BUILD/lib/profpipe/$language ]] || continue
	play "$language" "${pair#*:}" 5 split
	row "$language's sampler: 60/30/10 of the whole profile, worst error" "$(split_error)" - - "ours <= 2"
	play "$language" "${pair#*:}" 0 bursts 500
	row "$language's sampler: bursts of 1 ms that are blamed on the sleep, %" \
		"$(share '[#:]nap[; ]' bursts)" - - "ours <= 25"
done
if [[ -d $BUILD/lib/profpipe/ruby ]]; then
	play ruby rb 3 garbage
	row "ruby's sampler: [gc], %" "$(share '\[gc\]' garbage)" "$(<said)" GC.stat "ratio >= 0.7 && ratio <= 1.3"
fi

# hottest FOLDED RE self|total: the functions that match, hottest first.
hottest() {
	awk -v pattern="$2" -v kind="$3" '{
		count = $NF; sub(/ [0-9]+$/, ""); depth = split($0, frames, ";"); delete seen
		for (i = kind == "self" ? depth : 2; i <= depth; i++)
			if (frames[i] ~ pattern && !seen[frames[i]]++) sums[frames[i]] += count
	} END { for (name in sums) print sums[name], name }' "$1" | sort -rn | cut -d' ' -f2
}

# compare_hottest PROGRAM PEER RE self|total: of peer.folded and out.folded.
compare_hottest() {
	row "$1: of the 10 hottest by $2, those among our 20" "$(hottest peer.folded "${@:3}" | sed -n 1,10p |
		grep -cFxf <(hottest out.folded "${@:3}" | sed -n 1,20p))" - - "ours >= 8"
}

/usr/bin/python3 "$FIXTURES/runtimes/server.py" &
server=$!
until [[ -s port ]]; do sleep 0.05; done
/usr/bin/python3 "$FIXTURES/runtimes/server.py" "$(<port)" 2>/dev/null &
client=$!
prof-record -q --lang auto -p "$server" --max-samples 4000 -o out.samples
"$JUDGES/python/peers/bin/py-spy" record --format raw --gil --nolineno --rate 500 --duration 8 \
	--pid "$server" -o spy.folded >/dev/null
kill "$client" "$server"
fold
sed -E 's/ \([^;]*\)//g; s/^/python3;/' spy.folded >peer.folded
# py-spy shows no native frame, and no class.
prof-decode --json symbolized.samples | jq -r 'select(.frames) |
	"python3;\([.frames[] | select(.kind == "script").function | sub(".*\\."; "")] | reverse | join(";")) \(.count)"' >out.folded
compare_hottest Flask py-spy . self

attach '-F 499 -d 25' "${JAVA[@]}" -XX:StartFlightRecording=filename=flight.jfr,settings=profile \
	-XX:FlightRecorderOptions:stackdepth=1024 Compile -d compiled "$FIXTURES"/runtimes/{Workload,Compile}.java
jfr print --events jdk.ExecutionSample --stack-depth 1024 flight.jfr | awk -F'[ (]+' '
	/stackTrace = / { stack = ""; inside = 1; next }
	inside && /^ *\]/ { print "main" stack, 1; inside = 0 }
	inside { stack = ";" $2 stack }' >peer.folded
compare_hottest javac "Flight Recorder" '^com.sun.tools.javac.(comp|parser|jvm|code)' total

prof-record -q --lang node -o out.samples -- "$JUDGES/node/22/bin/node" --cpu-prof --cpu-prof-name=peer.json \
	"$(command -v tsc)" --allowJs --checkJs --noEmit --target es2022 --typeRoots . "$ROOT"/libcommon/browser/*.js \
	>/dev/null || true
fold
jq -r '(.nodes | INDEX(.id)) as $nodes |
	def fold($stack): "\($stack);\(.callFrame.functionName)" as $own |
		"\($own) \(.hitCount)", ($nodes[.children[]? | tostring] | fold($own));
	.nodes[0] | fold("node")' peer.json >peer.folded
compare_hottest tsc --cpu-prof '^(get|resolve|is|scan)[A-Z][A-Za-z]*$' total
