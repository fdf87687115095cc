# Shared by the tests of goroutines and asyncio tasks.

# start_parked COMMAND...: runs it with an input that never ends, until it has printed "ready".
start_parked() {
	[[ -p input ]] || mkfifo input
	: >said
	start bash -c 'exec "$@" <>input >said' - "$@"
	wait_until grep -qx ready said
	wait_until is_at_rest
}

# dump_tasks ARGUMENT...: a line of JSON for each task, with `stack` as FUNCTION:LINE;...
dump_tasks() {
	prof-dump -q --tasks "$@" | prof-symbolize -q | prof-decode --json |
		jq -c 'select(.labels.task) | .stack = ([.frames[] | "\(.function):\(.line)"] | reverse | join(";"))'
}

# check_goroutines GO [FLAG]...: the dump of parked.go, built with those flags, is what Go says.
check_goroutines() {
	"$1" build "${@:2}" -o parked "$FIXTURES/tasks/parked.go"
	start_parked ./parked
	dump_tasks -p "$PID" >tasks.json
	jq -r '"state \(.labels.task) \(.syscall)", "stack " + .stack' tasks.json |
		sed -E 's/^stack runtime.goexit:[0-9]+;/stack /' | sort >ours
	sed -E '/^ready/d; s/^stack runtime.goexit:[0-9]+;/stack /' said | sort | diff - ours
	assert_equal "$(wc -l <tasks.json)" 11
	run jq -sc 'map(.labels | select(.go_task) | [length, .go_task, .key0, .key11]) | sort' tasks.json
	assert_output '[[3,"mine","välue0",null],[14,"mine","välue0","välue11"]]'
}

# check_asyncio PYTHON [uvloop | python]: the same for parked.py.
check_asyncio() {
	start_parked "$1" "$FIXTURES/tasks/parked.py" "${@:2}"
	dump_tasks -p "$PID" >tasks.json
	jq -r '"\(.labels.task) \(.stack)"' tasks.json | sort >ours
	grep -vx ready said | sort | diff - ours
	run jq -sc 'map(select(.labels.task | test("^(gathered-[12]|waited|Task-1)$")) | .syscall) | sort' tasks.json
	assert_output '["Event.wait","Queue.get","future","sleep"]'
}

# check_loops PYTHON: each process of loops.py has only the tasks of the loops that run in it.
check_loops() {
	start_parked "$1" -W ignore "$FIXTURES/tasks/loops.py"
	local role pid
	grep -vx ready said | while read -r role pid; do
		echo "$role: $(dump_tasks -p "$pid" | jq -sc 'map(.labels.task) | sort')"
	done >ours
	diff - ours <<-'END'
		worker: []
		server: ["served"]
		parent: ["main","threaded"]
	END
}

has_task_sample() {
	[[ $(prof-decode -q --json out.samples 2>/dev/null) == *'"task":'* ]]
}

# record_until COMMAND OPTION...: records PID into out.samples until the command succeeds.
record_until() {
	local target=$PID
	rm -f out.samples
	start prof-record "${@:2}" -p "$target" -o out.samples 2>summary
	wait_until "$1"
	kill -TERM "$PID"
	wait "$PID"
	PID=$target
}

# impossible_stacks: those of tasks on standard input that are unmarked, and mix churn's two paths.
impossible_stacks() {
	prof-symbolize -q | prof-filter -q --label task | prof-fold -q --no-comm |
		awk '!/^\[/ && (/long.*short|short.*long/ || /work;(main\.)?(long|short)_?[iI]nner/)'
}
