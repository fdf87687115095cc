#!/usr/bin/env bats
# The oldest kernel that is supported, Linux 5.10.
# shellcheck disable=SC2154

load helpers
load record
load guest

run_in_guest() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -O2 -g "$COUNTED_CLOCK" -o app "$ROOT/examples/workload.c"
	cc -O2 -g -pthread -o waits "$FIXTURES/record/waits.c"
	guest_run x86_64-5.10 "$ROOT/tests/guests/old-kernel.sh"
}

setup_file() {
	prepare run_in_guest
}

@test "the headline pipeline works for an ordinary user" {
	guest_step cpu
	cp cpu.out out.folded
	assert_example app
}

@test "at Debian's paranoid level of 3, the fallback works and says why" {
	guest_step fallback
	assert_regex "$stderr" 'kernel.perf_event_paranoid is 3; using ptrace'
	cp fallback.out out.folded
	assert_example app
}

@test "wall mode works, for an ordinary user and for root" {
	for name in wall privileged; do
		guest_step $name
		cp $name.out out.folded
		assert_duty
	done
}
