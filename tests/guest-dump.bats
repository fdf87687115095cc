#!/usr/bin/env bats
# prof-dump on aarch64, and on this host with the core files from there.
# shellcheck disable=SC2034 # the helpers read TIDS

load helpers
load dump
load guest

run_in_guest() {
	need_guest aarch64
	cd "$BATS_FILE_TMPDIR" || return
	"${AARCH64_CC[@]}" -O2 -g -D_GNU_SOURCE -pthread -o threads "$FIXTURES/dump/threads.c"
	guest_run aarch64 "$ROOT/tests/guests/dump.sh"
}

setup_file() {
	prepare run_in_guest
}

# check_scene SCENE STACKS WAITS: live and from the core file, there and here. Names are left out.
check_scene() {
	guest_step "$1"
	mapfile -t TIDS < <(prof-decode --json "$1/live.samples" | jq .tid)
	prof-dump --sysroot "$AARCH64_ROOT" -o "$1/here.samples" "$1/core"
	for way in live core here; do
		assert_equal "$(own_stacks "$1/$way.samples" | cut -d' ' -f2-)" "$2"
		assert_equal "$(waits "$1/$way.samples")" "$3"
	done
}

@test "a deadlock through pthread_join" {
	check_scene join $'blocked futex main\nblocked futex queue_up' $'0 join 1 deadlock 1\n1 mutex 0 deadlock 1'
}

@test "system calls that go on after a signal, and one that fails" {
	check_scene idle $'blocked ppoll main;rest\nblocked epoll_pwait wait_for_events\nblocked read wait_for_input' ''
}

@test "a thread that runs" {
	check_scene spin $'blocked ppoll main;rest\nrunning - spin' ''
}
