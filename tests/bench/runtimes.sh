#!/usr/bin/env bash
# What --lang costs a script, beside py-spy and rbspy, and the recorder's memory on each runtime.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

PATH=$PATH:${JUDGES:-$ROOT/build/judges}/python/peers/bin
WORK=$FIXTURES/runtimes/work

# held_up COMMAND...: the share of its time that the target $TARGET is off its CPU meanwhile, in percent.
held_up() {
	local recorder
	"$@" >/dev/null 2>&1 &
	recorder=$!
	sleep 1
	read -r ran _ <"/proc/$TARGET/schedstat" && began=$EPOCHREALTIME
	sleep 2
	read -r now _ <"/proc/$TARGET/schedstat"
	calculate "100 - 100 * ($now - $ran) / 1e9 / ($EPOCHREALTIME - $began)"
	wait $recorder
}

serve() {
	rm -f ready
	"$@" split &
	TARGET=$!
	until [[ -e ready ]]; do sleep 0.1; done
}

ours() {
	prof-record -q --lang auto -F "$1" -d 4 -p "$TARGET" -o out.samples
}

finish() {
	measure bash -c "TARGET=$TARGET ours 999"
	row "$1: recorder memory, MB" "$PEAK" - - "ours < 100"
	kill "$TARGET"
}
export -f ours

serve /usr/bin/python3 "$WORK.py"
if command -v py-spy >/dev/null; then
	row "Python at 999 Hz: time stopped, %" "$(held_up ours 999)" \
		"$(held_up py-spy record --native -r 999 -d 4 -p "$TARGET" -o out.svg)" "py-spy --native" "ratio <= 1 / 3"
fi
row "Python at 99 Hz: time stopped, %" "$(held_up ours 99)" - - "ours < 2"
finish Python

serve ruby "$WORK.rb"
if command -v rbspy >/dev/null; then
	row "Ruby at 999 Hz: time stopped, %" "$(held_up ours 999)" \
		"$(held_up rbspy record -r 999 -d 4 -p "$TARGET" -f out.svg --raw-file out.gz)" rbspy "ratio <= 1 / 3"
fi
row "Ruby at 99 Hz: time stopped, %" "$(held_up ours 99)" - - "ours < 2"
finish Ruby

serve "${JUDGES:-$ROOT/build/judges}/node/22/bin/node" "$WORK.js"
row "node at 99 Hz: time stopped, %" "$(held_up ours 99)" - - "ours < 2"
finish node

javac -d classes "$FIXTURES/runtimes/Workload.java"
serve java -cp classes Workload
finish Java
