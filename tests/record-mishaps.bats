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

@test "the time that a process takes to exit is in the total, on both back ends" {
	for backend in perf ptrace; do
		profile --backend $backend -- mishaps large-exit >cpu
		assert_count . "$(<cpu)" 5
	done
}

@test "a time namespace makes no difference" {
	unshare --time --fork true || skip 'needs time namespaces'
	for offset in 100000 -1; do
		unshare --time --fork --monotonic $offset prof-record -q -o out.samples -- app 0.5
		to_folded out.samples
		assert_count ';main;' 500
	done
}

@test "under ptrace, large transfers through pipes and sockets stay whole" {
	profile --backend ptrace -F 4999 -- mishaps pipe
	profile --backend ptrace -F 4999 -- mishaps socket
}

@test "under ptrace, a set-user-ID program keeps its privilege" {
	((EUID == 0)) || skip 'only root can make one'
	become_ordinary
	install -m 4755 "$BATS_FILE_TMPDIR/mishaps" privileged
	install "$BATS_FILE_TMPDIR/mishaps" .
	ordinary ./privileged is-root || skip 'this file system ignores set-user-ID'
	run -0 ordinary ./prof-record -q --backend ptrace -o out.samples -- ./mishaps set-user-id ./privileged
	assert_between "$output" 0 1
}

@test "under ptrace, the target runs while the recorder is suspended" {
	start app 60
	local target=$PID
	set -m # or the kernel would ignore SIGTSTP
	attach --backend ptrace -F 20000 -p "$target"
	set +m
	for _ in {1..30}; do
		kill -TSTP "$RECORDER"
		wait_until grep -q '^State:.T' "/proc/$RECORDER/status"
		grep -q '^State:.R' "/proc/$target/status"
		kill -CONT "$RECORDER"
		sleep 0.01
	done
}

@test "text that was copied keeps its names and callers, launched or attached to" {
	profile -- mishaps copied-text
	assert_between "$(folded_share out.folded ';_start;.*;main;.*own_work')" 95 100
	for backend in perf ptrace; do
		rm ready
		start mishaps copied-text
		wait_until test -e ready
		profile --backend $backend -p "$PID" --max-samples 200
		assert_between "$(folded_share out.folded ';_start;.*;main;.*own_work')" 90 100
	done
}

@test "a perf map that is written at exit names the code, unless it is a later process's" {
	profile -- mishaps late-map >map
	assert_between "$(folded_share out.folded late_name)" 95 100
	touch -d '1 minute' "$(<map)"
	to_folded out.samples
	rm "$(<map)"
	assert_between "$(folded_share out.folded '\[jit\]')" 50 100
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
	unshare --mount bash -ec 'mount -t tmpfs -o size=1m none disk
		prof-record --rotate 500ms -o disk/folder -- app 4 2>summary &
		until compgen -G "disk/folder/*.samples" >/dev/null; do sleep 0.05; done
		cat /dev/zero >disk/ballast 2>/dev/null || true
		until grep -q "until there is space" summary; do sleep 0.05; done
		sleep 1; rm disk/ballast; wait $!; cp disk/folder/* .'
	prof-fold ./*.samples* >out.folded || (($? == 3))
	assert_between "$(folded_count out.folded '\[lost\]')" 100 3500
	assert_count . 4000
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
	assert_count ';main;' 200
}
