#!/usr/bin/env bats
# Labels and regions, set through profpipe.h.
# shellcheck disable=SC2016

load helpers
load record
load channel

setup_file() {
	build_programs
	cc -O2 -g -pthread -I"$BUILD/include" -o "$BATS_FILE_TMPDIR/requests" "$FIXTURES/channel/requests.c"
}

# The suffix of a sample's work_ function tells which colour it should have.
WORK='called("^work_(red|green|blue|none)$")'
COLOUR=$WORK' + " \(.labels.colour // "none")"'
ALL_COLOURS=('red red' 'green green' 'blue blue' 'none none')

@test "two threads that serve interleaved requests have the right labels" {
	attach -- requests threads 600
	see "$COLOUR"' + " \(.tid == .pid)"' "${ALL_COLOURS[@]/%/ true}" "${ALL_COLOURS[@]/%/ false}"
}

@test "in wall mode, a wait for a CPU has the labels of the stack that it is shown at" {
	attach --mode wall -- taskset -c "$(first_cpu)" requests threads 600
	see 'select(.state == "runnable") | '"$COLOUR" "${ALL_COLOURS[@]}"
}

@test "an ordinary user gets them too, by launch and by attaching" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/requests" .
	attach_as_ordinary -- ./requests threads 600
	see "$COLOUR" "${ALL_COLOURS[@]}"

	start "${ORDINARY[@]}" ./requests steady 600 >said
	wait_until test -s said
	attach_as_ordinary -p "$PID"
	see "$COLOUR" 'red red'
}

@test "root gets those of another user's program, with thread ids and a clock of its own" {
	local contained=(unshare --pid --fork --time --monotonic 5000)
	"${contained[@]}" true || skip "this user may not make namespaces"
	become_ordinary
	cp "$BATS_FILE_TMPDIR/requests" .
	attach -- "${contained[@]}" "${ORDINARY[@]}" ./requests threads 600
	see "$COLOUR" "${ALL_COLOURS[@]}"
}

@test "attaching finds labels that change, after a recorder that was killed and after one that ended" {
	start requests threads 600
	local target=$PID
	wait_until grep -q memfd:profpipe "/proc/$target/maps"
	attach -p "$target"
	wait_until shows "$COLOUR" 'red red'
	kill -KILL "$RECORDER"
	for _ in 1 2; do
		attach -p "$target"
		see_and_leave "$COLOUR" "${ALL_COLOURS[@]}"
	done
	touch stop
	wait "$target"
}

@test "the ptrace back end and wall mode carry labels" {
	attach --backend ptrace -- requests steady 600
	see "$COLOUR" 'red red'
	attach --mode wall -- requests steady 600
	see "$COLOUR" 'red red'
	start requests steady 600 >said
	wait_until test -s said
	attach --backend ptrace -p "$PID"
	see "$COLOUR" 'red red'
}

@test "regions nest" {
	attach -- requests regions 600
	see "$WORK"' + " \(.labels.region) \(.labels.regions)"' 'none null null' 'red red null' 'green green red/green'
}

@test "--regions-only keeps what is inside them, and says when nothing is" {
	attach --regions-only -- requests regions 600
	see "$WORK" red green

	profile --regions-only -- requests steady 0.1
	assert_equal "$(folded_count out.folded)" 0
	grep -q 'no sample fell inside a region' summary
}

@test "a forked child keeps the labels, and changes only its own" {
	attach -- requests forks 600
	see "$COLOUR"' + " \(.labels.family)"' 'red red kept' 'blue blue kept'
}

@test "prof-filter selects by them, and pprof shows them as tags" {
	need go
	attach -- requests threads 600
	see "$COLOUR" "${ALL_COLOURS[@]}"
	assert_equal "$(prof-filter --label colour=green symbolized.samples | prof-fold | grep -oE 'work_(red|green|blue|none)' | sort -u)" work_green
	prof-pprof -o out.pb.gz symbolized.samples
	run -0 go tool pprof -tags out.pb.gz
	assert_line --regexp '^ *colour: Total'
	assert_line --regexp '%\): green$'
	assert_line --regexp '^ *trace: Total'
}

@test "misuse does no harm, and a program cannot change the labels of --label" {
	attach --label build=ours -- requests misuse 600
	see "$WORK"' + " \(.labels | tojson)"' 'red {"build":"ours","colour":"red"}'
}

@test "labels that overflow their ring before the recorder first looks hold from their last change" {
	profile -- bash -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' - requests misuse 0.03
	assert_view "$COLOUR" 'red red'
}

@test "a program that scribbles on its channel is still recorded" {
	attach -- requests scribble 600
	see "$WORK" none
}

@test "a tape has the labels, and replays to the same bytes" {
	attach --tape tape -F 99 --stack-size 1024 -- requests forks 600
	see "$COLOUR" 'red red' 'blue blue'
	prof-record -q --replay tape -F 99 --stack-size 1024 -o again.samples -- requests forks 600
	cmp out.samples again.samples
}

@test "without a recorder, with a stale invitation, or with no room for a channel, the program runs" {
	run -0 requests forks 0.02
	PROFPIPE_RECORDER=$(prof-record -q -o /dev/null -- printenv PROFPIPE_RECORDER) run -0 requests forks 0.02
	run -0 with_tiny_files requests misuse 0.02
	refute_output
}

@test "the header compiles without a warning as C and C++, and its copies link as one" {
	need clang clang++ c++
	echo '#include <profpipe.h>
		void mark(void); void mark(void) { profpipe_label("a", "b"); }' >mark.c
	echo '#include <profpipe.h>
		void mark(void);
		int main(void) { mark(); return profpipe1_thread.labels.record.size != 4; }' >main.c
	for compiler in {cc,clang}' -x c -std='{gnu99,c11,gnu17} {c++,clang++}' -x c++ -std=c++'{11,20}; do
		# shellcheck disable=SC2086
		run -0 $compiler -O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -pthread \
			-I"$BUILD/include" mark.c main.c
		refute_output
		./a.out
	done
}

@test "the search for a command's channels reads no process that is older than the command" {
	prof-record -q --tape tape -o out.samples -- true
	assert_equal "$(grep -c "^read /proc/$$/task/$$/stat " tape)" 0
}
