#!/usr/bin/env bats
# The unwinder, at every instruction of a program and against other unwinders.

load helpers
load record

NO_CFI=(-fno-asynchronous-unwind-tables -fno-unwind-tables)

# check_steps REGISTERS PERCENT PROGRAM...: no stack is wrong, and at least PERCENT are whole.
check_steps() {
	local registers=$1 percent=$2 whole cut wrong
	shift 2
	"$BUILD/tests/tools/prof-record/step-and-unwind" "$registers" "$@" >steps
	read -r whole cut wrong < <(tail -n 1 steps)
	((wrong == 0)) || fail "$(grep -m 20 ^wrong steps)"
	((whole > 2000 && whole * 100 >= (whole + cut) * percent)) ||
		fail "$cut cut, $whole whole: $(sort steps | uniq -c | sort -nr | head)"
}

# check_tour PERCENT COMPILER OPTION...
check_tour() {
	"${@:2}" -o tour "$FIXTURES/unwind/tour.c"
	check_steps all "$1" ./tour
}

@test "every instruction from the loader's first: gcc, the PLT, signal frames and the vdso" {
	check_tour 100 cc -O2
}

@test "every instruction of a static program, which has no .eh_frame_hdr" {
	check_tour 100 cc -O0 -static -fstack-clash-protection
	refute grep -q GNU_EH_FRAME <(readelf --segments tour)
}

@test "every instruction by clang and lld, whose PLT has no call frame information" {
	need clang ld.lld
	check_tour 99 clang -O2 -fuse-ld=lld
}

@test "every instruction of code with neither call frame information nor frame pointers" {
	check_tour 99 cc -O2 -static -fomit-frame-pointer "${NO_CFI[@]}"
}

@test "every instruction with musl, linked either way" {
	need musl-gcc
	check_tour 99 musl-gcc -O2
	check_tour 99 musl-gcc -O2 -static "${NO_CFI[@]}"
	check_tour 99 musl-gcc -O0 -static "${NO_CFI[@]}"
}

@test "every instruction with .debug_frame alone" {
	need musl-gcc
	check_tour 99 musl-gcc -O2 -static -g -gz "${NO_CFI[@]}"
	grep -q '\.debug_frame' <(readelf --sections tour)
}

# A stack is cut on purpose where an exception or a jump is about to land.
@test "every instruction of a throw, its cleanups, a rethrow and a longjmp" {
	need g++
	g++ -O2 -o jumps "$FIXTURES/unwind/jumps.cc"
	check_steps from-trap 95 ./jumps
}

# What is cut here lies under alloca(), whose size no prologue tells.
@test "every instruction from the stack pointer and the program counter alone" {
	cc -O0 -static -o tour "$FIXTURES/unwind/tour.c"
	check_steps sp-and-pc 95 ./tour
	cc -O2 -static -fno-omit-frame-pointer -fstack-clash-protection -o tour "$FIXTURES/unwind/tour.c"
	check_steps sp-and-pc 95 ./tour
}

@test "python's stack has the addresses that eu-stack finds" {
	need /usr/bin/python3 eu-stack jq
	start /usr/bin/python3 -c '
import json
json.dumps([[{"a": [object()]}]], default=lambda _: open("ready", "w") and sum(range(10**15)))'
	wait_until test -e ready
	kill -STOP "$PID"
	wait_until grep -q '^State:.T' "/proc/$PID/status"
	local target=$PID
	attach --mode wall --backend ptrace -p "$target"
	record_until 'python3;_start'
	# Only the place within the page is the same at link time and at run time.
	prof-decode --json out.samples |
		jq -r '[.frames[] | select(.kind == "native") | .address[-3:]] | select(length > 0) | join(" ")' >ours
	assert_equal "$(sort -u ours)" "$(eu-stack -q -p "$target" | awk '/^#/ { print substr($2, length($2) - 2) }' | xargs)"
}
