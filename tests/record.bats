#!/usr/bin/env bats
# prof-record: its options, its exit status and its messages.
# shellcheck disable=SC2016,SC2154

load helpers
load record
load tape

setup_file() {
	build_programs
}

# start_toucher PROGRAM: starts that copy of `scenes`, which takes five page faults after "go".
start_toucher() {
	rm -f ready
	start "$1" touch
	wait_until test -e ready
}

# assert_touchers COMM-PID...: those are all that were recorded, and each fault counts once.
assert_touchers() {
	touch go
	finish
	to_folded out.samples --by-pid
	assert_equal "$(sed -nE 's/;.*;touch_pages / /p' out.folded | sort)" "$(printf '%s 5\n' "$@" | sort)"
}

@test "-F sets the rate" {
	start app 60
	profile -F 200 -p "$PID" --max-samples 10
	assert_equal "$(prof-fold -q --weight out.samples | folded_count -)" 50000000
}

@test "-d ends the recording of a process, which runs on" {
	start app 60
	profile -p "$PID" -d 300ms
	kill -0 "$PID"
	assert_regex "$(<summary)" \
		"^prof-record: $(folded_count out.folded) samples in 0.30 s, $(folded_count out.folded '\[lost\] ') lost, [0-9]+ truncated"
	assert_equal "$(record_field END duration)" 300000000
}

# On a tape, since a live ring overflows if the recorder is held up.
@test "-d loses no sample, and what comes after it does not count as lost" {
	build_tape_programs
	cd "$BATS_TEST_TMPDIR"
	replay -p 7 -d 300ms <<-'END'
		machine()
		for tick in range(1, 311): sample(1000 * tick, "first")
		step(310_000)
		stop(311_000)
	END
	assert_weights 'app;first 300000'
	assert_equal "$(<summary)" 'prof-record: 300 samples in 0.30 s, 0 lost, 0 truncated'
}

@test "--max-samples gives exactly so many" {
	start app 60
	profile -p "$PID" --max-samples 123
	assert_equal "$(folded_count out.folded)" 123
}

@test "a limit closes the stream of a command, and the command is then waited for" {
	local limit
	for limit in --duration=100ms --max-samples=5; do
		rm -f closed
		prof-record -q "$limit" -- timeout 60 sh -c 'until [ -e closed ]; do :; done; exit 7' |
			{ prof-fold >out.folded && touch closed; }
		assert_equal "${PIPESTATUS[*]}" '7 0'
	done
}

@test "--label is on every sample, and the last value of a key wins" {
	need jq
	profile --label a=1 --label 'b=x=y z' --label a=2 --label empty= -- app 0.1
	run -0 bash -c 'prof-decode --json out.samples | jq -cS .labels | sort -u'
	assert_output '{"a":"2","b":"x=y z","empty":""}'
}

@test "--unwind fp follows frame pointers, and says where there are none" {
	cc -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-asynchronous-unwind-tables \
		-o framed "$ROOT/examples/workload.c"
	profile --unwind fp -- ./framed 0.2
	assert_equal "$(grep -oE ';main;(parse|evaluate|print)' out.folded | sort -u | xargs)" \
		';main;evaluate ;main;parse ;main;print'
	profile --unwind fp -- app 0.1
	assert_stacks 'app;[truncated];parse'
}

@test "a stack beyond --stack-size is rooted at [truncated]" {
	profile --stack-size 8192 -- scenes large-frame
	assert_stacks 'scenes;[truncated];early_work'
	assert_regex "$(<summary)" " $(folded_count out.folded '\[truncated\]') truncated"
	profile -- scenes large-frame
	assert_stacks 'scenes;_start;main;large_frame;early_work'
}

@test "-p takes several processes, each once" {
	local pids=()
	start_toucher scenes && pids+=("$PID")
	start_toucher scenes && pids+=("$PID")
	attach -e page-faults --period 1 -p "${pids[0]},${pids[1]}" -p "${pids[0]}"
	assert_touchers "scenes-${pids[0]}" "scenes-${pids[1]}"
}

@test "-n takes every process of exactly that name, even a long one" {
	local name=a-name-longer-than-comm-$$ pids=() program
	for program in "$name" "$name" "$name-not"; do
		[[ -e $program ]] || cp "$BATS_FILE_TMPDIR/scenes" "$program"
		start_toucher "./$program" && pids+=("$PID")
	done
	attach -e page-faults --period 1 -n "$name"
	assert_touchers "${name:0:15}-${pids[0]}" "${name:0:15}-${pids[1]}"
}

@test "a target that never runs gives a valid stream with no samples" {
	start sleep 60
	wait_until grep -q '(sleep) S' "/proc/$PID/stat"
	profile -p "$PID" -d 100ms
	assert_equal "$(<out.folded)" ''
	assert_regex "$(<summary)" '0 samples.*--mode wall'
}

@test "-q prints nothing, and the recording is private" {
	run -0 prof-record -q -o out.samples -- app 0.05
	assert_output ''
	assert_equal "$(stat -c %a out.samples)" 600
}

@test "the status is the command's" {
	run -0 prof-record -o out.samples -- true
	run -42 prof-record -o out.samples -- sh -c 'exit 42'
	run -143 prof-record -o out.samples -- sh -c 'kill -TERM $$'
	run -42 env --ignore-signal=CHLD prof-record -o out.samples -- sh -c 'exit 42'
}

@test "the recorder's own failures with a command are 125 to 127" {
	run -127 prof-record -o out.samples -- ./missing
	assert_line --index 0 'prof-record: cannot run ./missing: No such file or directory'
	touch plain
	run -126 prof-record -o out.samples -- ./plain
	run -125 prof-record -F 0 -- touch ran
	run -125 prof-record -o missing/out.samples -- touch ran
	assert [ ! -e ran ]
}

@test "a command's output goes to standard error only while the stream has standard output" {
	prof-record -q -- echo hello >out.samples 2>errors
	assert_equal "$(<errors)" hello
	prof-fold out.samples
	prof-record -q -o /dev/stdout -- echo hello 2>errors | prof-fold
	assert_equal "$(<errors)" hello
	run -0 --separate-stderr prof-record -q -o out.samples -- cat <<<hello
	assert_output hello
}

@test "a command has the caller's signals, limits and descriptors" {
	local look='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn; ls /proc/self/fd'
	ulimit -Sn 500
	run -0 env --ignore-signal=HUP --block-signal=USR1 bash -c "$look"
	local expected=$output
	run -0 env --ignore-signal=HUP --block-signal=USR1 prof-record -q -o out.samples -- bash -c "$look"
	assert_output "$expected"
}

@test "bad usage is refused with a pointer to the remedy" {
	local arguments
	for arguments in '' '-p x' '-p 1,' '-p 0' '-p 1 -F 0' '-p 1 -F 999999' '-p 1 -d soon' \
		'-p 1 --label a' '-p 1 --label =b' '-p 1 --max-samples 0' '-p 1 --unwind lbr' \
		'-p 1 --period 1M' '-p 1 -e alloc --period 0KB' '-p 1 -e alloc --period 1TB'; do
		# shellcheck disable=SC2086
		run -2 prof-record -o out.samples $arguments
		assert_equal "${#lines[@]}" 2
	done
	run -125 prof-record -o out.samples -p 1 -- true
	assert [ ! -e out.samples ]
}

@test "the period of an event of memory is a size, in either case" {
	local size
	for size in 65536 64KB 64k; do
		prof-record -q -e alloc --period "$size" -o out.samples -- true
		run -0 prof-decode --records out.samples
		assert_line --regexp 'HEADER .* period=65536 '
	done
}

@test "a missing process is one message, and leaves the output file alone" {
	echo earlier >out.samples
	run -2 prof-record -o out.samples -p 2147483647
	assert_line --index 0 'prof-record: cannot record process 2147483647: no such process'
	assert_line --index 1 --partial pgrep
	run -2 prof-record -o out.samples -n "nobody-$$"
	assert_line --index 0 --partial 'no process has that name'
	assert_equal "$(<out.samples)" earlier
}

@test "another user's process is refused, with the remedy" {
	((EUID == 0)) || skip "only root can start a process as another user"
	become_ordinary
	start app 60
	run -2 ordinary ./prof-record -o out.samples -p "$PID"
	assert_equal "${#lines[@]}" 2
	assert_line --index 0 --partial "process $PID"
	assert_line --index 1 --regexp 'root|sudo'
}

@test "a full disk is one message, at the start or later" {
	start app 60
	run -2 prof-record -o /dev/full -p "$PID"
	assert_line --index 0 'prof-record: cannot write /dev/full: No space left on device'
	assert_line --index 1 --partial 'Free some space'
	run -2 with_tiny_files prof-record -o out.samples -p "$PID"
	assert_line --index 0 --partial 'File too large'
	run -125 prof-record -o /dev/full -- sh -c 'app 0.3; touch finished'
	assert [ -e finished ]
}

@test "a closed pipe ends the recording" {
	start app 60
	run -2 bash -c 'set -o pipefail; prof-record -p "$1" | true' - "$PID"
	assert_line --index 0 --partial 'Broken pipe'
	kill -0 "$PID"
}

@test "the stream is never written to a terminal" {
	need script
	run -125 script -qec 'prof-record -- touch ran' /dev/null
	assert_output --partial 'terminal'
	assert [ ! -e ran ]
}

@test "Ctrl-C on the whole pipeline leaves a complete result and a running target" {
	start app 60
	local target=$PID
	start env --default-signal=INT setsid bash -c 'trap : INT; set -o pipefail
		prof-record -p "$1" | tee -i out.samples | prof-symbolize | prof-fold >piped.folded' - "$target" 2>summary
	wait_until has_stacks 'app;_start;main;parse'
	kill -INT -- "-$PID"
	wait "$PID"
	kill -0 "$target"
	mv piped.folded out.folded
	assert_stacks 'app;_start;main;parse'
	assert_regex "$(<summary)" "prof-record: $(folded_count out.folded) samples"
}

@test "SIGTERM and SIGHUP finish the stream" {
	local signal target
	start app 60
	target=$PID
	for signal in TERM HUP; do
		attach -p "$target"
		kill "-$signal" "$RECORDER"
		finish
	done
}

@test "a signal to the recorder is not passed to its command, whose status it still returns" {
	attach -- sh -c 'until [ -e go ]; do sleep 0.02; done; exit 9'
	kill -TERM "$RECORDER"
	wait_until prof-fold -o out.folded out.samples
	touch go
	wait "$RECORDER" || local status=$?
	assert_equal "$status" 9
}

@test "a second signal ends a recorder that is waiting" {
	attach -- sh -c 'touch ready; until [ -e go ]; do sleep 0.02; done; touch finished'
	wait_until test -e ready
	terminate() { ! kill -TERM "$RECORDER" 2>/dev/null; }
	wait_until terminate
	touch go
	wait_until test -e finished
}

@test "after kill -9 all that was flushed is usable, with a warning and status 3" {
	start app 60
	local target=$PID
	attach -p "$target"
	wait_until has_stacks 'app;_start;main;parse'
	kill -KILL "$RECORDER"
	kill -0 "$target"
	run -3 bash -c 'prof-symbolize -q out.samples 2>/dev/null | prof-fold -o out.folded'
	assert_output --partial warning
	assert_stacks 'app;_start;main;parse'
}

@test "the stream is flushed again and again, even for an idle target" {
	has_flushes() { (($(prof-decode --records out.samples 2>/dev/null | grep -cw FLUSH) >= 3)); }
	start sleep 600
	attach -p "$PID"
	wait_until has_flushes
}

@test "a command that the kernel hides from its user is named as the cause" {
	become_ordinary
	chmod 111 scenes
	attach_as_ordinary -- ./scenes touch
	STARTED+=("$(pgrep -P "$RECORDER")")
	wait_until grep -q 'only root can record it' summary
	touch go
	finish
}

@test "a command's life does not include the time for which it was held" {
	for backend in perf ptrace; do
		profile --backend $backend -- app 0.05
		assert [ "$(record_field PROCESS start | sort -u)" -ge "$(record_field HEADER wall_origin)" ]
	done
}
