#!/usr/bin/env bats
# Labels and regions, set through profpipe.h.
# shellcheck disable=SC2016

load helpers
load record

setup_file() {
	build_programs
	cc -O2 -g -pthread -I"$BUILD/include" -o "$BATS_FILE_TMPDIR/requests" "$FIXTURES/channel/requests.c"
}

# tally EXPRESSION: leaves in ./tally a line for each sample in a work_ function: its suffix, and
# what the jq expression makes of the labels.
tally() {
	prof-decode --json symbolized.samples |
		jq -r '(.frames[0].function // "" | select(startswith("work_"))[5:]) + " " +
			(.labels // {} | '"$1"' // "none") + " \(.count)"' >tally
}

assert_colours_right() {
	tally .colour
	assert_between "$(folded_count tally)" 200 100000
	assert_between "$(folded_share tally '^(red red|green green|blue blue|none none) ')" 99 100
}

@test "two threads that serve interleaved requests have the right labels" {
	profile -- requests threads 1
	assert_colours_right
	for colour in red green blue none; do
		assert_between "$(folded_share tally "^$colour ")" 10 50
	done
	run -0 jq -s 'map(select(.labels.colour) | .tid) | unique | length' < <(prof-decode --json out.samples)
	assert_output 2
}

@test "in wall mode, a wait for a CPU has the labels of the stack that it is shown at" {
	profile --mode wall -- taskset -c "$(first_cpu)" requests threads 0.5
	assert_colours_right
}

@test "an ordinary user gets them too, by launch and by attaching" {
	become_ordinary
	cp "$BATS_FILE_TMPDIR/requests" .
	ordinary ./prof-record -q -o out.samples -- ./requests threads 0.3
	to_folded out.samples
	assert_colours_right

	start "${ORDINARY[@]}" ./requests steady 60 >said
	wait_until test -s said
	ordinary ./prof-record -q -o out.samples --max-samples 300 -p "$PID"
	to_folded out.samples
	assert_colours_right
}

@test "root gets those of another user's program, with thread ids and a clock of its own" {
	local contained=(unshare --pid --fork --time --monotonic 5000)
	"${contained[@]}" true || skip "this user may not make namespaces"
	become_ordinary
	cp "$BATS_FILE_TMPDIR/requests" .
	profile -- "${contained[@]}" "${ORDINARY[@]}" ./requests threads 0.3
	assert_colours_right
}

@test "attaching finds labels that change, time after time" {
	start requests threads 60
	wait_until grep -q memfd:profpipe "/proc/$PID/maps"
	for _ in 1 2; do
		profile -p "$PID" --max-samples 1000
		assert_colours_right
	done
}

@test "the ptrace back end and wall mode carry labels" {
	profile --backend ptrace -- requests steady 0.5
	assert_colours_right
	profile --mode wall -- requests steady 0.5
	assert_colours_right
	start requests steady 60 >said
	wait_until test -s said
	profile --backend ptrace --max-samples 300 -p "$PID"
	assert_colours_right
}

@test "ptrace keeps the labels that a command sets before the poller has started" {
	with_preloaded slow_start profile --backend ptrace -- requests steady 0.5
	assert_colours_right
}

@test "regions nest" {
	profile -- requests regions 0.6
	tally '"\(.region) \(.regions)"'
	assert_between "$(folded_share tally '^(none null null|red red null|green green red/green) ')" 99 100
}

@test "--regions-only keeps what is inside them, and says when nothing is" {
	profile --regions-only -- requests regions 0.6
	assert_between "$(folded_share out.folded 'work_(red|green)' work_)" 99 100
	assert_between "$(folded_count out.folded work_)" 200 600

	profile --regions-only -- requests steady 0.1
	assert_equal "$(folded_count out.folded)" 0
	grep -q 'no sample fell inside a region' summary
}

@test "a forked child keeps the labels, and changes only its own" {
	profile -- requests forks 0.4
	assert_colours_right
	assert_between "$(folded_share tally '^blue ')" 35 65
	tally .family
	assert_between "$(folded_share tally ' kept ')" 99 100
}

@test "prof-filter selects by them, and pprof shows them as tags" {
	need go
	profile -- requests threads 0.4
	prof-filter --label colour=green symbolized.samples | prof-fold >green.folded
	assert_between "$(folded_share green.folded work_green work_)" 98 100
	prof-pprof -o out.pb.gz symbolized.samples
	run -0 go tool pprof -tags out.pb.gz
	assert_line --regexp '^ *colour: Total'
	assert_line --regexp '%\): green$'
	assert_line --regexp '^ *trace: Total'
}

@test "misuse does no harm, and a program cannot change the labels of --label" {
	profile --label build=ours -- requests misuse 0.3
	tally 'to_entries | map("\(.key)=\(.value)") | join(",")'
	assert_between "$(folded_share tally '^red build=ours,colour=red ')" 99 100
}

@test "a program that scribbles on its channel is still recorded" {
	profile -- requests scribble 0.5
	assert_between "$(folded_count out.folded work_none)" 300 600
}

@test "the program goes on when the recorder is killed, and a second one gets its labels" {
	start requests threads 4
	target=$PID
	attach -p "$target"
	wait_until has_samples out.samples 100
	kill -KILL "$RECORDER"
	profile -p "$target" --max-samples 1000
	assert_colours_right
	wait "$target"
}

@test "without a recorder, with a stale invitation, or with no room for a channel, the program runs" {
	run -0 requests forks 0.02
	PROFPIPE_RECORDER=$(prof-record -q -o /dev/null -- printenv PROFPIPE_RECORDER) run -0 requests forks 0.02
	run -0 bash -c 'ulimit -f 1; requests misuse 0.02'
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
