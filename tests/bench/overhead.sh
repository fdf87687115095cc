#!/usr/bin/env bash
# All that recording costs in the steady state: the CPU time added to the target, and the recorder's.
#
# Forked twins do the same work in short turns, each under another recorder, and time their turns by
# their own CPU clocks. One twin is not recorded. A recorder's CPU time is read after it has warmed
# up, on a target that is never idle.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

JUDGES=${JUDGES:-$ROOT/build/judges}
PATH=$PATH:$JUDGES/python/peers/bin
ROUNDS=${ROUNDS:-150}
PYTHON=(/usr/bin/python3 "$FIXTURES/record/twins.py")

# Each of these becomes a recorder, at the rate $1, of the process $2.
ours() { exec prof-record -q -F "$1" -p "$2" -o "$2.samples"; }
ours_script() { exec prof-record -q --lang auto -F "$1" -p "$2" -o "$2.samples"; }
released() { exec "$RELEASED" -q --lang auto -F "$1" -p "$2" -o "$2.samples"; }
perf_record() { exec perf record -q -N -B --no-bpf-event -e task-clock -F "$1" --call-graph dwarf -z -p "$2" -o "$2.data"; }
py_spy() { exec py-spy record -r "$1" -p "$2" -f raw -o "$2.folded"; }
tachyon() { exec "$JUDGES/python/3.15/bin/python3" -m profiling.sampling attach --blocking -r "$1" -d 600 --collapsed -o "$2.folded" "$2"; }
rb_spy() { exec rbspy record --silent -r "$1" -p "$2" --format collapsed -f "$2.folded" --raw-file "$2.gz"; }

# cpu_of PID...: the nanoseconds that the threads of each have run.
cpu_of() {
	local pid
	for pid; do
		cat "/proc/$pid"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f ", sum }'
	done
}

# compare RATE RECORDER...: for the command TARGET, sets each one's percentages of the target's CPU
# time in ADDED, in OWN_BUSY, and for a target that runs only its share of the time in OWN_IDLE.
compare() {
	local rate=$1 pids recorders=() before after totals i
	local names=("${@:2}")
	rm -f twins go "done" spent
	"${TARGET[@]}" $# "$ROUNDS" >spent &
	until [[ -s twins ]]; do sleep 0.1; done
	read -ra pids <twins
	for i in "${!names[@]}"; do
		"${names[i]}" "$rate" "${pids[i + 1]}" >/dev/null 2>&1 &
		recorders+=($!)
	done
	sleep 3
	read -ra before <<<"$(cpu_of "${recorders[@]}")"
	touch go
	until [[ -s spent ]]; do sleep 0.1; done
	read -ra after <<<"$(cpu_of "${recorders[@]}")"
	read -ra totals <spent
	{ kill -KILL "${recorders[@]}" && touch "done" && wait; } 2>/dev/null
	for i in "${!names[@]}"; do
		ADDED[i]=$(calculate "100 * ${totals[i + 1]} / ${totals[0]} - 100")
		OWN_IDLE[i]=$(calculate "100 * (${after[i]} - ${before[i]}) / ${totals[0]}")
		OWN_BUSY[i]=$(own_share "${names[i]}" "$rate" "${TARGET[@]}" busy)
		TOTAL[i]=$(calculate "${ADDED[i]} + ${OWN_BUSY[i]}")
	done
}

# own_share RECORDER RATE COMMAND...: its CPU time in percent of the command's, or of the time if that is idle.
own_share() {
	local target recorder before after began
	"${@:3}" &
	target=$!
	sleep 0.5
	"$1" "$2" "$target" >/dev/null 2>&1 &
	recorder=$!
	sleep 2
	read -ra before <<<"$(cpu_of "$recorder" "$target")"
	began=$EPOCHREALTIME
	sleep 4
	read -ra after <<<"$(cpu_of "$recorder" "$target")"
	local whole=$((after[1] - before[1]))
	((whole > 0)) || whole=$(calculate "1e9 * ($EPOCHREALTIME - $began)")
	{ kill -KILL "$recorder" "$target" && wait; } 2>/dev/null
	calculate "100 * $((after[0] - before[0])) / $whole"
}

native() {
	local rate goal
	TARGET=("${PYTHON[@]}")
	for rate in 999 9999; do
		compare $rate ours perf_record
		goal=-
		((rate == 999)) || goal='ratio <= 0.85'
		row "native at $rate Hz: total, %" "${TOTAL[@]:0:2}" "perf record -z" "$goal"
		row "native at $rate Hz: recorder, busy target, %" "${OWN_BUSY[@]:0:2}" "perf record -z" "ratio <= 0.5"
		row "native at $rate Hz: recorder, mostly idle target, %" "${OWN_IDLE[@]:0:2}" "perf record -z" "ratio <= 0.5"
	done
	row "idle target: recorder, % of a core" "$(own_share ours_script 999 /usr/bin/python3 -c 'import time; time.sleep(60)')" - - "ours < 0.05"
}

# RELEASED may name the prof-record of an earlier release, to compare with that too.
python() {
	TARGET=("${PYTHON[@]}")
	compare 999 ours_script py_spy ${RELEASED:+released}
	row "Python at 999 Hz: total, %" "${TOTAL[@]:0:2}" py-spy "ratio <= 0.17"
	[[ -z ${RELEASED:-} ]] || row "Python at 999 Hz: total, %" "${TOTAL[0]}" "${TOTAL[2]}" "earlier release" "ratio <= 0.4"
}

python_3_15() {
	TARGET=("$JUDGES/python/3.15/bin/python3" "${PYTHON[1]}")
	compare 999 ours_script tachyon
	row "Python 3.15 at 999 Hz: total, %" "${TOTAL[@]:0:2}" "Tachyon --blocking" "ratio <= 0.65"
}

ruby_script() {
	TARGET=(ruby "$FIXTURES/record/twins.rb")
	compare 999 ours_script rb_spy
	row "Ruby at 999 Hz: total, %" "${TOTAL[@]:0:2}" rbspy "ratio <= 0.33"
}

php_script() {
	TARGET=(php "$FIXTURES/record/twins.php")
	compare 99 ours_script
	row "PHP at 99 Hz: total, %" "${TOTAL[0]}" - - "ours < 1"
	row "PHP at 99 Hz: recorder, busy target, %" "${OWN_BUSY[0]}" - - -
}

# Not every runtime can fork twins. What a target loses to a sample is an interrupt and two context
# switches, whatever it runs, so that part is Python's, taken at 999 Hz to stand out from the noise.
at_99_hz() {
	local work=$FIXTURES/runtimes/work name command
	TARGET=("${PYTHON[@]}")
	compare 999 ours_script
	javac -d classes "$FIXTURES/runtimes/Workload.java"
	"$JUDGES/java/21/bin/javac" -d classes "$FIXTURES/runtimes/Yielding.java"
	while read -r name command; do
		# shellcheck disable=SC2086
		row "$name at 99 Hz: total, %" "$(calculate "${ADDED[0]} * 99 / 999 + $(own_share ours_script 99 $command split)")" - - "ours < 1"
	done <<-END
		Python /usr/bin/python3 $work.py
		Ruby ruby $work.rb
		Perl perl $work.pl
		node $JUDGES/node/22/bin/node $work.js
		Java java -cp classes Workload
		Java/virtual-threads $JUDGES/java/21/bin/java -cp classes Yielding
	END
}

for part in ${PARTS:-native python python_3_15 ruby_script php_script at_99_hz}; do
	"$part"
done
