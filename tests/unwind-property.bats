#!/usr/bin/env bats
# For generated programs with a known call graph, no unmarked stack has a call that the graph lacks.
# shellcheck disable=SC2119

load helpers
load record

# check_compiler COMPILER FIRST_SEED
check_compiler() {
	local seed=$2 options
	need "$1" /usr/bin/python3
	for options in -O0 -O1 -O2 -O3 '-O2 -fno-omit-frame-pointer' '-Os -static'; do
		seed=$((seed + 1))
		"$ROOT/tests/support/call_graph.py" write $seed >graph.cc
		# shellcheck disable=SC2086
		"$1" $options -g -o graph graph.cc
		profile -F 9999 -- ./graph 150
		"$ROOT/tests/support/call_graph.py" judge $seed out.folded || fail "with $1 $options, seed $seed"
	done
}

@test "gcc" {
	check_compiler g++ 0
}

@test "clang" {
	check_compiler clang++ 100
}

@test "a thread that is in the kernel to return from a signal has a whole stack" {
	((EUID == 0)) || skip 'needs root'
	"$ROOT/tests/support/call_graph.py" write 1 >graph.cc
	g++ -O2 -g -o graph graph.cc
	start ./graph 600000
	attach -F 9999 -p "$PID"
	is_seen() { fold_so_far && grep -q ';_start;.*sys_rt_sigreturn' out.folded; }
	wait_until is_seen
	stop_recorder
	"$ROOT/tests/support/call_graph.py" judge 1 out.folded
}
