#!/usr/bin/env bats
# prof-record where it is easy to be wrong without a sign, to harm the target, or to lose a file.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -o "$BATS_FILE_TMPDIR/mishaps" "$FIXTURES/record/mishaps.c"
	cc -O2 -o "$BATS_FILE_TMPDIR/deny" "$FIXTURES/record/deny.c"
}

@test "the time that a process takes to exit is counted, on both back ends" {
	for backend in perf ptrace; do
		profile --backend $backend -- mishaps large-exit
		grep -E '^mishaps;(\[unsampled\]|\[kernel\]|.*;do_exit)[; ]' out.folded
	done
}

@test "a time namespace makes no difference" {
	unshare --time --fork true || skip 'needs time namespaces'
	for offset in 100000 -1; do
		unshare --time --fork --monotonic $offset prof-record -q -o out.samples -- app 0.2
		to_folded out.samples
		assert_example app
	done
}

@test "under ptrace, a set-user-ID program keeps its privilege" {
	((EUID == 0)) || skip 'only root can make one'
	become_ordinary
	install -m 4755 "$BATS_FILE_TMPDIR/mishaps" privileged
	ordinary ./privileged is-root || skip 'this file system ignores set-user-ID'
	start "${ORDINARY[@]}" sh -c 'touch ready; until [ -e go ]; do :; done; exec ./privileged is-root'
	local target=$PID
	wait_until test -e ready
	set -m # or the kernel would ignore SIGTSTP
	attach_as_ordinary --backend ptrace -p "$target"
	set +m
	wait_until has_samples out.samples 10
	# An exec that meets a halt loses it, which make bench counts. This one comes between two.
	kill -TSTP "$RECORDER"
	wait_until grep -q '^State:.T' "/proc/$RECORDER/status"
	touch go
	wait "$target"
}

@test "text that was copied keeps its names and callers, launched or attached to" {
	profile -- mishaps copied-text 200
	assert_stacks 'mishaps;_start;main;own_work'
	for backend in perf ptrace; do
		rm ready
		start mishaps copied-text 60000
		local target=$PID
		wait_until test -e ready
		attach --backend $backend -p "$target"
		record_until 'mishaps;_start;main;own_work'
		kill "$target"
	done
}

@test "a perf map that is written at exit names the code, unless it is a later process's" {
	profile -- mishaps late-map >map
	grep ';late_name ' out.folded
	refute grep -F '[jit]' out.folded
	touch -d '1 minute' "$(<map)"
	to_folded out.samples
	rm "$(<map)"
	grep -F ';[jit] ' out.folded
}

@test "a recorder with --keep and one without refuse to share a folder" {
	start app 60
	local target=$PID
	start prof-record -q --rotate 60 -o folder -p "$target"
	wait_until compgen -G 'folder/*.part'
	run -2 prof-record --rotate 100ms --keep 1 -o folder -p "$target"
	assert_line --index 0 --partial 'another recorder has it'
	prof-record -q --rotate 100ms -d 200ms -o folder -p "$target"
}

@test "a chain of links that passes through another user's is refused" {
	((EUID == 0)) || skip 'only root can make a link of another user'
	mkdir victim
	ln -s victim theirs && chown -h 65534 theirs
	ln -s theirs ours
	run -125 prof-record --rotate 1 -o ours/folder -- true
	assert_line --index 0 --partial "theirs is another user's symbolic link"
	assert [ ! -e victim/folder ]
}

@test "a continuous recording outlasts a full disk, and marks the gap" {
	mkdir disk
	unshare --mount mount -t tmpfs none disk || skip 'needs a mount namespace'
	start app 600
	unshare --mount bash -ec 'mount -t tmpfs -o size=1m none disk
		prof-record --rotate 200ms -o disk/folder -p "$0" 2>summary &
		until compgen -G "disk/folder/*.samples" >/dev/null; do sleep 0.05; done
		cat /dev/zero >disk/ballast 2>/dev/null || true
		until grep -q "until there is space" summary; do sleep 0.05; done
		sleep 0.3; rm disk/ballast
		until prof-fold disk/folder/*.samples 2>/dev/null | grep -F "[lost]"; do sleep 0.05; done
		kill $!; wait $!; cp disk/folder/* .' "$PID"
	to_folded "$(printf '%s\n' ./*.samples | tail -n 1)"
}

@test "advice names the true cause" {
	run -125 bash -c 'ulimit -n 8; exec prof-record --backend ptrace -o out.samples -- true'
	refute_output --partial CONFIG_SCHED_INFO
	assert_output --partial 'ulimit -n'
	profile -- scenes brief-threads
	refute_regex "$(<summary)" 'fasynchronous'
}

@test "where no socket may be opened, the recording goes on" {
	deny socket prof-record -o out.samples -- app 0.2 2>summary
	assert_regex "$(<summary)" 'first labels of each process may be missing'
	to_folded out.samples
	assert_stacks 'app;_start;main;parse'
}
