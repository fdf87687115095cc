#!/usr/bin/env bats
# With perf events the recorder only looks: a program does all that it does when it is not recorded.

load helpers
load record

setup_file() {
	build_programs
}

HARM=(/usr/bin/python3 "$FIXTURES/record/harm.py")

# assert_unharmed SCENE: the same output and status with and without the recorder, in either mode.
assert_unharmed() {
	local mode plain
	need /usr/bin/python3
	run "${HARM[@]}" "$1"
	plain="$status $output"
	for mode in cpu wall; do
		run prof-record -q --backend perf --lang auto --mode $mode -F 4999 -o out.samples -- "${HARM[@]}" "$1"
		assert_equal "$status $output" "$plain"
	done
}

@test "a script gets its own signals, and no others" {
	assert_unharmed signals
	assert_output '200 {23}'
}

@test "its timers go off while its children end" {
	assert_unharmed timeouts
	assert_output '[] True'
}

@test "its write to a terminal is whole" {
	assert_unharmed terminal
	assert_output '1000000 0'
}

@test "its second thread can exec" {
	assert_unharmed exec_from_thread
	assert_failure 3
}

@test "it never has a tracer" {
	assert_unharmed tracer
	assert_output "{'TracerPid:\t0\n'}"
}

# has_gone_on LINES: the script prints a line for each round.
has_gone_on() {
	(($(wc -l <rounds) > $1 + 5))
}

start_forever() {
	need /usr/bin/python3
	start "${HARM[@]}" forever >rounds
	TARGET=$PID
	wait_until test -e ready
}

@test "it runs on while the recorder is stopped, and after that is killed" {
	start_forever
	attach --lang auto -F 4999 -p "$TARGET"
	wait_until has_samples out.samples 10
	kill -STOP "$RECORDER"
	wait_until has_gone_on "$(wc -l <rounds)"
	kill -KILL "$RECORDER"
	wait_until has_gone_on "$(wc -l <rounds)"
}

@test "gdb and strace can attach during a recording" {
	need gdb strace
	((EUID == 0)) || [[ ! -e /proc/sys/kernel/yama/ptrace_scope ]] || skip 'Yama may forbid that'
	start_forever
	attach --lang auto -p "$TARGET"
	wait_until has_samples out.samples 10
	run -0 gdb -q -nx -batch --readnever -p "$TARGET" -ex 'print 6 * 7'
	assert_line --partial '= 42'
	start strace -q -e trace=write -o calls -p "$TARGET"
	wait_until grep -qs '^write(1' calls
	kill -TERM "$PID"
	stop_recorder
}

@test "the recorder makes no call that traces a target, signals it or writes to it" {
	need strace
	local calls=ptrace,process_vm_writev,kill,tkill,tgkill,pidfd_send_signal,rt_sigqueueinfo,rt_tgsigqueueinfo
	start_forever
	for options in '--lang auto' '--lang auto --native --mode wall' '--deep' '--lang python -e page-faults --period 1'; do
		# shellcheck disable=SC2086
		ASAN_OPTIONS=detect_leaks=0 strace -f --seccomp-bpf -qq -e signal=none -e "trace=$calls,fcntl" -o calls \
			prof-record -q $options -d 100ms -o out.samples -p "$TARGET"
		run -1 grep -E "ptrace|process_vm_writev|pidfd_send_signal|F_SETOWN|F_SETSIG|\(${TARGET}, " calls
	done
}

@test "a real-time script runs on, and the recorder ends when it is asked" {
	need /usr/bin/python3
	chrt --fifo 2 true || skip 'this user may not have a real-time priority'
	run -0 prof-record --lang auto -o out.samples -- chrt --fifo 2 "${HARM[@]}" signals
	assert_line '200 {23}'
	to_folded out.samples
	grep -qE '^python3;\[(approximate|script frames missed)\]' out.folded
}
