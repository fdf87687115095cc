#!/usr/bin/env bash
# The recorder's memory on each runtime, and what --lang costs a script with thousands of threads.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

WORK=$FIXTURES/runtimes/work

# measure_memory NAME COMMAND...
measure_memory() {
	rm -f ready
	"${@:2}" split &
	until [[ -e ready ]]; do sleep 0.1; done
	measure prof-record -q --lang auto -d 4 -p $! -o out.samples
	row "$1: recorder memory, MB" "$PEAK" - - "ours < 100"
	kill $!
}

measure_memory Python /usr/bin/python3 "$WORK.py"
measure_memory Ruby ruby "$WORK.rb"
measure_memory Perl perl "$WORK.pl"
measure_memory PHP php "$WORK.php"
measure_memory node "${JUDGES:-$ROOT/build/judges}/node/22/bin/node" "$WORK.js"
javac -d classes "$FIXTURES/runtimes/Workload.java"
measure_memory Java java -cp classes Workload

# time_threads OPTION...: the seconds that 5,000 threads take, which are all alive at once.
time_threads() {
	measure prof-record -q "$@" -o out.samples -- /usr/bin/python3 -c 'import threading
barrier = threading.Barrier(5000)
def work():
    barrier.wait()
    sum(n * n for n in range(10000))
threads = [threading.Thread(target=work) for _ in range(5000)]
for thread in threads: thread.start()'
	echo "$WALL"
}

# The threads contend for the GIL, so single runs differ by a factor of two.
for _ in {1..15}; do
	time_threads --lang auto >>with
	time_threads >>without
done
row "5,000 Python threads with --lang, s" "$(median <with)" "$(median <without)" "without --lang" "ratio <= 1.1"
