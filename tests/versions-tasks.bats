#!/usr/bin/env bats
# Goroutines and asyncio tasks, on the versions that .ci/judges installs and in slower cases.

load helpers
load dump
load tasks

PYTHON=/usr/bin/python3

@test "each Python's tasks are those of all_tasks()" {
	[[ -d $JUDGES/python ]] || lacking "the Pythons are missing: run .ci/judges/python"
	for version in 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15; do
		echo "Python $version"
		check_asyncio "$JUDGES/python/$version/bin/python3"
		check_asyncio "$JUDGES/python/$version/bin/python3" python
		check_loops "$JUDGES/python/$version/bin/python3"
	done
}

@test "so are those under uvloop" {
	$PYTHON -c 'import uvloop' || lacking "uvloop is not installed"
	check_asyncio $PYTHON uvloop
}

@test "a recent Go's goroutines are those of its profile, in a stripped PIE too" {
	[[ -d $JUDGES/go ]] || lacking "Go is missing: run .ci/judges/go"
	CGO_ENABLED=0 check_goroutines "$JUDGES/go/1.26/bin/go" -buildmode=pie -ldflags='-s -w'
}

@test "on 3.15, each task is below the one that Python's own profiler has awaiting it" {
	python=$JUDGES/python/3.15/bin/python3
	[[ -x $python ]] || lacking "the Pythons are missing: run .ci/judges/python"
	check_asyncio "$python"
	run -0 "$python" "$FIXTURES/tasks/edges.py" "$PID" <ours
	assert_output "10 edges agree"
}

# has_both_paths [FILE]: whether each of the two has an unmarked stack.
has_both_paths() {
	prof-symbolize -q "${1:-out.samples}" 2>/dev/null | prof-filter -q --label task | prof-fold -q --no-comm >paths
	grep -q '^[^[].*long' paths && grep -q '^[^[].*short' paths
}

# check_churn COMMAND...: a tape of it gives the same again, and no stack that never was.
check_churn() {
	start bash -c 'exec "$@" >said' - "$@"
	wait_until grep -qx ready said
	record_until has_both_paths --tasks -F 99 --tape churn.tape
	kill -KILL "$PID"
	rm said
	prof-record -q --tasks -F 99 -p "$PID" --replay churn.tape -o again.samples
	diff <(prof-decode --json out.samples | grep '"task":') <(prof-decode --json again.samples | grep '"task":')
	has_both_paths again.samples
	run -0 impossible_stacks <again.samples
	refute_output
}

@test "on tapes of tasks that change all the time, each unmarked stack is a possible one" {
	need go
	go build -o churn "$FIXTURES/tasks/churn.go"
	check_churn ./churn 20 100
	check_churn $PYTHON "$FIXTURES/tasks/churn.py" 5 0
}

@test "of very many tasks a part is read, weighted for all, and the summary says so" {
	need go
	go build -o crowd "$FIXTURES/tasks/crowd.go"
	start_parked ./crowd 18000 # of which a pass reads every eighth
	record_until has_task_sample --tasks
	assert_regex "$(<summary)" 'a process had 180[0-9]{2} tasks; each pass read a random 2500 at most'
	prof-filter -q --label task out.samples | prof-decode --json >tasks.json
	run jq -sc 'map(.weight % 8) | unique' tasks.json
	assert_output '[0]'
}

# says_unseen WHAT COMMAND...
says_unseen() {
	start_parked "${@:2}"
	run prof-record --tasks -d 10ms -p "$PID" -o out.samples
	assert_line "prof-record: the waits of $1 in process $PID are not shown: they cannot be seen from outside"
}

@test "the summary says which tasks cannot be seen" {
	$PYTHON -c 'import greenlet' || lacking "greenlet is not installed"
	says_unseen "parked greenlets" $PYTHON -c 'import greenlet; print("ready", flush=True); input()'
	says_unseen "tokio's tasks" bash -c 'printf tokio-runtime-w >/proc/$$/comm; echo ready; read -r'
	need node
	says_unseen "node's promises" node -e 'console.log("ready"); process.stdin.resume()'
}

@test "a goroutine that a signal has preempted is runnable, and has its callers" {
	need go
	go build -o spin "$FIXTURES/tasks/spin.go"
	start bash -c 'exec ./spin >said'
	wait_until grep -qx ready said
	kill -STOP "$PID"
	wait_until all_threads_are T
	dump_tasks -p "$PID" >tasks.json
	run jq -sr 'map(select(.labels.task != "1") | .state + " " + (.stack | gsub(":[0-9]+"; ""))) | unique[]' tasks.json
	assert_output 'runnable runtime.goexit;main.spin;runtime.asyncPreempt;runtime.asyncPreempt2'
}
