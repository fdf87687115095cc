#!/usr/bin/env bats
# prof-record --backend ptrace: an unharmed target, right stacks, and the fallback to it.
# shellcheck disable=SC2016

load helpers
load record

# At this rate nearly every large call is cut, and nearly every moment lies within a halt.
HALTING=(prof-record -q --backend ptrace -F 9999 -o out.samples)

setup_file() {
	build_programs
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/waits" "$FIXTURES/record/waits.c"
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/unharmed" "$FIXTURES/record/unharmed.c" -lutil
	cc -O2 -o "$BATS_FILE_TMPDIR/deny" "$FIXTURES/record/deny.c"
}

field_of() {
	awk -v name="$2:" '$1 == name { print $2 }' "/proc/$1/status"
}

is_in_state() {
	[[ $(field_of "$1" State) == "$2" ]]
}

is_untraced() {
	! grep -q '^TracerPid:.[1-9]' "/proc/$1"/task/*/status
}

# assert_unharmed COMMAND...: it succeeds and prints the same, whether it is recorded or not.
assert_unharmed() {
	"$@" >alone
	"${HALTING[@]}" -- "$@" >recorded
	assert_equal "$*: $(<recorded)" "$*: $(<alone)"
}

# attach_as_job PID: as `attach`, but the recorder leads a process group, and hears Ctrl-C and Ctrl-Z.
attach_as_job() {
	rm -f out.samples
	set -m
	start env --default-signal "${HALTING[@]}" -p "$1"
	set +m
	RECORDER=$PID
	wait_until test -s out.samples
}

# assert_whole_transfer PID: lets a transfer of `unharmed` end, which has written to `recorded`.
assert_whole_transfer() {
	touch go
	wait "$1"
	assert_equal "$(<recorded)" "$(unharmed transfer write pipe)"
	rm -f go ready
}

# assert_phases STACK...: takes a held scene through those stacks to its end, and asserts them.
assert_phases() {
	release_when_seen "$@"
	finish
	assert_stacks "$@"
}

# For sh -c: runs the example until end_example ends it.
EXAMPLE='./app 600 & echo $! >pid; wait'

# end_example: once the recording has all of its stacks.
end_example() {
	wait_until test -s pid
	STARTED+=("$(<pid)")
	wait_until has_stacks 'app;_start;main;'{parse,evaluate,print}
	kill "$(<pid)"
}

@test "large writes stay whole on every kind of file" {
	local file
	for file in pipe unix tcp terminal master; do
		assert_unharmed unharmed transfer write $file
	done
}

@test "so does every other call that moves bytes" {
	assert_unharmed unharmed transfer writev terminal
	assert_unharmed unharmed transfer send tcp
	assert_unharmed unharmed transfer sendmsg unix
	assert_unharmed unharmed transfer sendfile tcp
	assert_unharmed unharmed transfer splice unix
	assert_unharmed unharmed transfer recv tcp
	assert_unharmed unharmed transfer recvmsg unix
	assert_unharmed unharmed devices
}

@test "a count that is short by nature stays so" {
	assert_unharmed unharmed natural-shorts
}

@test "a connection that is reset during a write gives its error, and not SIGPIPE" {
	assert_unharmed unharmed resets
}

@test "an ignored signal cuts no transfer, and under a handled one each count is true" {
	assert_unharmed unharmed transfer write pipe ignored
	assert_unharmed unharmed transfer sendmsg tcp ignored
	assert_unharmed unharmed transfer writev pipe handled
	assert_unharmed unharmed transfer sendfile unix handled
}

@test "calls time out as usual, even under ignored signals, and none fails with EINTR" {
	assert_unharmed unharmed timeouts
}

@test "so does one that is woken in vain all the time" {
	assert_unharmed unharmed wakeups
}

@test "a 32-bit program, whose calls could not be mended, is never halted" {
	cc -m32 -idirafter "/usr/include/$(cc -print-multiarch)" -O2 -pthread -o unharmed32 \
		"$FIXTURES/record/unharmed.c" -lutil || lacking "the compiler has no 32-bit libraries"
	assert_unharmed ./unharmed32 transfer write terminal
}

@test "5,000 queued signals all arrive" {
	run -0 "${HALTING[@]}" -- waits signals
	assert_output 5000
}

@test "children whose threads race to exec can all be waited for" {
	assert_unharmed unharmed execs
}

@test "a transfer that has been cut is finished, however the recorder ends" {
	local ending target
	for ending in 'KILL ' 'KILL -' 'INT -' 'HUP -' 'QUIT -'; do
		start unharmed stalled write terminal >recorded
		target=$PID
		attach_as_job "$target"
		wait_until test -e ready
		assert_equal "$(pgrep -f -P "$RECORDER" prof-record)" '' # so pkill -f misses the tracer
		kill -s "${ending% *}" -- "${ending#* }$RECORDER"
		wait "$RECORDER" || true
		assert_whole_transfer "$target"
	done
}

@test "after kill -9 at any moment, no byte is lost or repeated and nothing stays traced" {
	local target
	start unharmed endless sendmsg unix ignored >recorded
	target=$PID
	for _ in {1..15}; do
		attach_as_job "$target"
		kill -KILL -- "-$RECORDER"
		wait "$RECORDER" || true
		wait_until is_untraced "$target"
	done
	assert_whole_transfer "$target"
}

@test "the target runs on while the recorder is stopped" {
	local target signal
	start app 60
	target=$PID
	attach_as_job "$target"
	for signal in STOP TSTP STOP TSTP STOP STOP; do
		kill -s $signal -- "-$RECORDER"
		wait_until is_in_state "$RECORDER" T
		wait_until is_untraced "$target"
		wait_until is_in_state "$target" R
		kill -CONT "$RECORDER"
	done
}

@test "a recorder whose tracer is killed says so, and the target runs on" {
	start app 60
	local target=$PID
	attach --backend ptrace -p "$target"
	pkill -KILL -P "$RECORDER"
	wait "$RECORDER" && fail 'it has succeeded'
	assert_regex "$(<summary)" 'prof-tracer has been killed'
	is_untraced "$target"
}

@test "a target that is stopped during the recording stays so, and goes on when told" {
	start app 60
	local target=$PID
	attach_as_job "$target"
	for _ in {1..10}; do
		kill -STOP "$target"
		wait_until is_in_state "$target" T
		kill -CONT "$target"
		wait_until is_in_state "$target" R
	done
	kill -STOP "$target"
	wait_until is_in_state "$target" T
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	wait_until is_untraced "$target"
	wait_until is_in_state "$target" T
}

@test "the stacks of a program" {
	start app 600
	attach --backend ptrace -p "$PID"
	record_until 'app;_start;main;'{parse,evaluate,print}
}

@test "threads and children are followed, from before the recording and from after" {
	hold {early,late,child,grandchild}_work
	start scenes family
	wait_until test -e ready
	attach --backend ptrace -p "$PID"
	touch go
	assert_phases 'early;start_thread;early_thread;early_work' 'late;start_thread;late_thread;late_work' \
		'scenes;_start;family;'{child_work,grandchild_work}
}

@test "an exec by a second thread, and a vfork" {
	hold {late,exec}_work
	attach --backend ptrace -- scenes exec-from-thread
	assert_phases 'scenes;start_thread;executing_thread;late_work' 'scenes;_start;exec_work'
	hold {exec,late}_work
	attach --backend ptrace -- scenes vfork
	assert_phases 'scenes;_start;main;'{exec_work,late_work}
}

@test "a process whose leader has ended" {
	hold late_work
	start scenes zombie-leader
	wait_until grep -q ') Z' "/proc/$PID/stat"
	attach --backend ptrace -p "$PID"
	touch go
	assert_phases 'scenes;start_thread;surviving_thread;late_work'
}

@test "a library that takes the place of another has its own names" {
	build_plugins
	hold {first,second}_work
	attach --backend ptrace -- scenes plugins
	release_when_seen 'scenes;_start;main;plugins;run_plugin;'{first,second}_work
	finish
	assert_stacks 'scenes;_start;main;plugins;run_plugin;'{'run (first.so);first_work','run (second.so);second_work'}
}

@test "so has a library that is overwritten and loaded again" {
	build_plugins
	cp first.so plugin.so
	hold {first,second}_work
	attach --backend ptrace -- scenes overwritten-plugin
	release_when_seen 'scenes;_start;main;overwritten_plugin;first_work'
	wait_until test -e ready
	cp second.so plugin.so
	touch go
	release_when_seen 'scenes;_start;main;overwritten_plugin;second_work'
	wait "$RECORDER"
	prof-symbolize -q --debug-dir . out.samples | prof-fold >out.folded
	assert_stacks 'scenes;_start;main;overwritten_plugin;'{first_work,second_work}
}

@test "a target that exits during the attach gives a whole stream or a clear refusal" {
	check_brief_lives --backend ptrace
	check_brief_lives --backend ptrace --mode wall
}

@test "the status is the command's" {
	run -7 prof-record --backend ptrace -o out.samples -- sh -c 'app 0.1; exit 7'
	run -143 prof-record --backend ptrace -o out.samples -- sh -c 'app 0.1; kill $$'
}

@test "where seccomp denies perf events, auto falls back with one line that says why" {
	cp "$BATS_FILE_TMPDIR/app" .
	start_recorder deny perf_event_open prof-record -o out.samples -- sh -c "$EXAMPLE"
	end_example
	finish
	assert_equal "$(grep -c 'a seccomp filter denies perf_event_open; using ptrace.*set-user-ID' summary)" 1
	assert_example app
	run -125 deny perf_event_open prof-record --backend perf -o out.samples -- app 1
	assert_line --index 0 --partial 'a seccomp filter denies perf_event_open'
	assert_line --index 1 --partial 'Allow that call'
}

@test "where seccomp denies both, each is named with its remedy" {
	# The leak checker needs ptrace too.
	ASAN_OPTIONS=detect_leaks=0 run -125 deny perf_event_open,ptrace prof-record -o out.samples -- app 1
	assert_line --index 0 --regexp 'seccomp filter denies perf_event_open.*seccomp filter denies ptrace'
	assert_line --index 1 --regexp 'SYS_PTRACE.*PERFMON'
	assert [ ! -e out.samples ]
}

@test "another tracer is named" {
	need strace
	start app 60
	local target=$PID
	start strace -o /dev/null -p "$target"
	wait_until grep -q "^TracerPid:.$PID" "/proc/$target/status"
	run -2 prof-record --backend ptrace -o out.samples -p "$target"
	assert_line --index 0 --partial "it is being traced already, by strace ($PID)"
	assert_line --index 1 --partial 'Detach that tracer'
}

@test "another user's process is named" {
	((EUID == 0)) || skip 'only root can start a process of another user'
	become_ordinary
	start app 60
	run -2 ordinary ./prof-record --backend ptrace -o out.samples -p "$PID"
	assert_line --index 0 --partial 'it belongs to another user (uid 0)'
	assert_line --index 1 --partial 'Record as root'
}

# with_settings NAME=VALUE... -- COMMAND...: the kernel's settings cannot be changed by a test, so
# a preloaded library shows the command other ones, and refuses what the kernel then would.
with_settings() {
	local settings=()
	cc -shared -fpic -o settings.so "$FIXTURES/record/settings.c" -ldl
	while [[ $1 != -- ]]; do
		settings+=("$1") && shift
	done
	ordinary env "${settings[@]}" ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD="$PWD/settings.so" "${@:2}"
}

@test "the paranoid level and Yama are named" {
	become_ordinary
	start "${ORDINARY[@]}" ./app 60
	wait_until grep -qx app "/proc/$PID/comm"
	run -0 with_settings PARANOID=4 -- ./prof-record -d 100ms -o out.samples -p "$PID"
	assert_line --index 0 --partial 'kernel.perf_event_paranoid is 4; using ptrace'
	run -2 with_settings PARANOID=3 YAMA=1 -- ./prof-record -o out.samples -p "$PID"
	assert_line --index 0 --regexp 'perf_event_paranoid is 3.*Yama forbids it .*ptrace_scope is 1'
	assert_line --index 1 --regexp 'Launch the program with prof-record.*perf_event_paranoid=2'
}

@test "under Yama a launched command descends from the tracer, and its status comes through" {
	become_ordinary
	local grandparent='cat /proc/$(cut -d" " -f4 /proc/$PPID/stat)/comm'
	start with_settings PARANOID=3 SCOPE=1 -- ./prof-record -q -o out.samples -- sh -c "$EXAMPLE; $grandparent; exit 7" &>said
	end_example
	wait "$PID" || local ended=$?
	assert_equal "$ended $(<said)" '7 prof-tracer'
	to_folded out.samples
	assert_example app
	run -143 with_settings PARANOID=3 SCOPE=1 -- ./prof-record -q -o out.samples -- sh -c 'kill $$'
	run -127 with_settings PARANOID=3 SCOPE=1 -- ./prof-record -q -o out.samples -- ./nothing
}
