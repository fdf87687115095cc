#!/usr/bin/env bash
# --tasks: how well it finds a known split of waits, and what it costs, start-up included.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

python=${JUDGES:-$ROOT/build/judges}/python/3.15/bin/python3
[[ -x $python ]] || python=/usr/bin/python3
go build -o churn "$FIXTURES/tasks/churn.go"
go build -o crowd "$FIXTURES/tasks/crowd.go"
seconds=5

# with_target COMMAND...: starts it in place of the last, sets PID, and waits until it is ready.
with_target() {
	# A child that is reaped during a measurement would count as its CPU time.
	[[ -z ${PID:-} ]] || { kill "$PID" && wait "$PID"; } || true
	exec 3< <(exec "$@")
	PID=$!
	read -r -u 3 _
}
trap 'kill "$PID"; rm -rf "$SCRATCH"' EXIT

# record OPTION...: sets CPU, and leaves the tasks' stacks in tasks.folded.
record() {
	measure prof-record -q "$@" -d "$seconds" -p "$PID" -o out.samples
	prof-symbolize -q out.samples | prof-filter -q --label task | prof-fold -q --no-comm >tasks.folded
}

# share PART WHOLE: in percent, of the stacks that match each pattern.
share() {
	awk -v part="$1" -v whole="$2" '$0 ~ whole { all += $NF; if ($0 ~ part) some += $NF }
		END { print 100 * some / all }' tasks.folded
}

report_cost() {
	row "--tasks, $1: % of a core" "$(calculate "100 * $CPU / $seconds")" - - "ours < $2"
}

# check NOUN COMMAND...
check() {
	with_target "${@:2}" 1000 1000000
	record --tasks
	report_cost "1,000 $1, 500 wakes a second" 3
	with_target "${@:2}" 100 50000
	record --tasks
	prof-filter -q --label task --state blocked out.samples | prof-symbolize -q | prof-fold -q >tasks.folded
	row "--tasks, $1: share of a wait that takes 75%" "$(share long 'long|short')" - - "ours > 72 && ours < 78"
	with_target "${@:2}" 5 0
	record --tasks
	row "--tasks, $1 that never rest: % marked [approximate]" "$(share approximate .)" - - -
	row "--tasks, the same: % unmarked that mix two paths" \
		"$(share '^[^[].*(long.*short|short.*long)' .)" - - "ours == 0"
}

# The first recording puts the kernel's names into the cache.
prof-record -q --tasks -o out.samples -- sleep 0.1
check goroutines ./churn
check "asyncio tasks" "$python" "$FIXTURES/tasks/churn.py"

with_target ./crowd 1000
record --tasks
report_cost "1,000 parked goroutines" 3
with_target ./churn 100000 2000000
record --tasks
report_cost "100,000 goroutines" 10

with_target "$python" "$FIXTURES/tasks/crowd.py" 1000
record --tasks
report_cost "1,000 parked asyncio tasks" 3

# Both readers make five passes a second. Ours has all that the recorder does but for starting.
[[ $python == */3.15/* ]] || exit 0
seconds=1 record --tasks -F 5
start_up=$CPU
seconds=$((seconds + 1)) record --tasks -F 5
peer=$("$python" -c 'import _remote_debugging, sys, time
unwinder = _remote_debugging.RemoteUnwinder(int(sys.argv[1]), all_threads=True)
unwinder.get_all_awaited_by()
began = time.process_time()
for _ in range(20):
    time.sleep(0.2)
    unwinder.get_all_awaited_by()
print((time.process_time() - began) * 1000 / 20)' "$PID")
row "a pass over 1,000 parked asyncio tasks, ms" "$(calculate "($CPU - $start_up) * 200 / $seconds")" "$peer" \
	"Python's Tachyon" "ratio <= 0.25"
