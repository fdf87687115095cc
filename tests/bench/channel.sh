#!/usr/bin/env bash
# What labels and the Ruby and Perl samplers cost the program that is recorded.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

SCRIPTS=$FIXTURES/channel
STARTS=${STARTS:-40}
ROUNDS=6

# On one CPU, where a sampler's own thread takes its time from the script's.
taskset -p -c "$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" $$ >/dev/null

# take_turns LANGUAGE SCRIPT VARIANT...: a machine's speed drifts by more than is to be measured, so
# the variants run side by side and do the same work in turns. Appends each round's slowdown against
# the first variant, in percent, to VARIANT.N for the Nth time that the script prints.
take_turns() {
	local variant round seconds times to from
	local -A ask hear
	for variant in "${@:3}"; do
		rm -f in out && mkfifo in out
		"$variant" "$1" "$2" <in >out &
		exec {to}>in {from}<out
		ask[$variant]=$to hear[$variant]=$from
	done
	for ((round = 0; round <= ROUNDS; round++)); do
		times=
		for variant in "${@:3}"; do
			echo >&"${ask[$variant]}"
			read -r seconds <&"${hear[$variant]}"
			times+="$variant $seconds"$'\n'
		done
		((round == 0)) || printf %s "$times" |
			awk 'NR == 1 { split($0, base) } { for (i = 2; i <= NF; i++) print 100 * ($i / base[i] - 1) >>($1 "." (i - 1)) }'
	done
	for variant in "${@:3}"; do
		to=${ask[$variant]} from=${hear[$variant]}
		exec {to}>&- {from}<&-
	done
	wait
}

alone() {
	"$@"
}

sampled() {
	prof-record -q -F 99 --lang "$1" -o /dev/null -- "$@"
}

stackprof() {
	STACKPROF=1 "$@"
}

# Each start lays memory out anew, which alone changes an interpreter's speed by a few percent.
compare() {
	local start
	rm -f ./*.[12]
	for ((start = 0; start < STARTS; start++)); do
		take_turns "$@"
	done
}

compare ruby "$SCRIPTS/steady.rb" alone sampled stackprof
row "Ruby slowdown at 99 Hz on one CPU, %" "$(median <sampled.1)" - - "ours < 2"
row "Ruby, CPU time added to the script's thread, %" "$(median <sampled.2)" \
	"$(median <stackprof.2)" stackprof "ours <= peer"
row "Ruby, CPU time added to all threads, %" "$(median <sampled.1)" \
	"$(median <stackprof.1)" stackprof "ours <= peer"

compare perl "$SCRIPTS/steady.pl" alone sampled
row "Perl slowdown at 99 Hz on one CPU, %" "$(median <sampled.1)" - - "ours < 1.5"

cc -O2 -pthread -I"$BUILD/include" -o requests "$SCRIPTS/requests.c"
row "setting a label while recording, ns" "$(prof-record -q -o /dev/null -- ./requests cost 1)" - - \
	"ours < 1000"
row "setting a label with no recorder, ns" "$(./requests cost 1)" - - -
