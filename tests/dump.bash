# Shared by the tests of prof-dump.

build_threads() {
	cc -O2 -g -D_GNU_SOURCE -pthread -o "$BATS_FILE_TMPDIR/threads" "$FIXTURES/dump/threads.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# all_threads_are STATES: whether each thread of PID is in one of those states of ps.
all_threads_are() {
	! grep -q "^State:.[^$1]" "/proc/$PID"/task/*/status
}

# Threads wake each other, so two equal readings of their counters prove that none is about to.
is_at_rest() {
	local before
	before=$(cat "/proc/$PID"/task/*/schedstat)
	all_threads_are SZ && [[ $(cat "/proc/$PID"/task/*/schedstat) == "$before" ]]
}

# start_ready COMMAND...: starts it, and waits for the file ./ready.
start_ready() {
	rm -f ready
	start "$@"
	wait_until test -e ready
}

# start_idle COMMAND...: the same, and waits until all its threads sleep.
start_idle() {
	start_ready "$@"
	wait_until is_at_rest
}

# own_stacks FILE: "NAME STATE SYSCALL FUNCTION;..." for each thread of a stream, with the functions
# of the fixtures alone, root first. Markers are kept.
own_stacks() {
	prof-symbolize -q "$1" | prof-decode --json | jq -r '[.comm, .state, .syscall // "-",
		([.frames[] | select(.kind == "marker" or (.file // "" | test("fixtures/dump/"))) | .function] |
			reverse | join(";"))] | join(" ")'
}

# thread_ids: those of PID, oldest first.
thread_ids() {
	find "/proc/$PID/task" -mindepth 1 -maxdepth 1 -printf '%f\n'
}
