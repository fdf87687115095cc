#!/usr/bin/env bats
# What every sampler must do. sampler-perl.bats is a link to this file.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load record
load channel
load script

# The sampler fits any Ruby that it was built for, but only some can be read from outside.
need_outside_reader() {
	[[ $SCRIPT_LANGUAGE != ruby ]] || ruby -e 'exit RUBY_VERSION.between?("3.1", "3.5")' ||
		skip "this Ruby cannot be read from outside"
}

@test "stacks have the script's functions, with files and lines" {
	play -- split
	see "$OWN"' | select(endswith("burn"))' split\;{sixty,thirty,ten}\;burn
	assert_backend "$SCRIPT_LANGUAGE"
	play -- counting
	see '.frames[] | select(.function | endswith("count_up")) | "\(.file):\(.line)"' "$(place_of 'the counting line')"
}

@test "output, status, signals and sleeps are as without it, and wall mode shows the sleep" {
	local mode
	run -7 "$SCRIPT_LANGUAGE" "$SCENES" naps
	assert_output $'slept well\nsignalled\nchild\n1'
	for mode in cpu wall; do
		run -7 prof-record -q --lang "$SCRIPT_LANGUAGE" --mode $mode -o out.samples -- \
			"$SCRIPT_LANGUAGE" "$SCENES" naps
		assert_output $'slept well\nsignalled\nchild\n1'
	done
	assert_view 'select(.state == "blocked").frames[] | select(.function | endswith("nap")) | "\(.file):\(.line)"' \
		"$(place_of 'the sleeping line')"
}

# record_unanswered SCENE...: the recorder is stopped for as long as the script runs.
record_unanswered() {
	profile --lang "$SCRIPT_LANGUAGE" -- bash -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' - \
		"$SCRIPT_LANGUAGE" "$SCENES" "$@"
}

@test "a script and its workers are sampled before a late recorder answers" {
	record_unanswered briefly
	assert_view "$PHASE" sixty thirty
	run -1 grep -F '[lost]' out.folded

	# What another recorder asked for is not taken for the wish of this one.
	attach --lang "$SCRIPT_LANGUAGE" -- bash -c 'read -r _ language _ <<<"$PROFPIPE_SAMPLING"
		PROFPIPE_SAMPLING="0123456789abcdef $language 1 1000000 0" exec "$@"' - \
		"$SCRIPT_LANGUAGE" "$SCENES" split
	see "$PHASE" "${PHASES[@]}"
}

# has_workers FILE: whether four processes have samples in split().
has_workers() {
	sleep 0.1
	(($(prof-fold -q --by-pid "$1" 2>/dev/null | grep 'split;' | cut -d';' -f1 | sort -u | wc -l) == 4))
}

@test "four forked workers are in one recording" {
	play -- workers
	wait_until has_workers out.samples
	see "$PHASE" "${PHASES[@]}"
}

@test "a trigger records the workers of a service, time after time" {
	local round
	serve workers
	mapfile -t -O "${#STARTED[@]}" STARTED < <(pgrep -P "$SERVICE")
	start prof-record -q --lang "$SCRIPT_LANGUAGE" --trigger control -p "$SERVICE"
	wait_until test -s control/log
	for round in 1 2; do
		touch control/start
		wait_until test -e control/notify
		wait_until has_workers control/*.part
		touch control/stop
		wait_until has_stopped "$round"
	done
}

has_stopped() {
	(($(grep -c stopped control/log) == $1))
}

# Without a lease it waits for a futex, and with one for the clock.
ticker_rests() {
	local name
	name=$(grep -lx profpipe /proc/"$SERVICE"/task/*/comm)
	grep -q futex "${name%comm}wchan"
}

@test "it rests without a recorder, serves one at a time, and outlives one that is killed" {
	serve serve
	wait_until ticker_rests
	attach --lang "$SCRIPT_LANGUAGE" -p "$SERVICE"
	wait_until shows "$PHASE" sixty
	run -0 prof-record --lang "$SCRIPT_LANGUAGE" -p "$SERVICE" -d 100ms -o second.samples
	assert_output --partial 'working for another recorder'
	kill -KILL "$RECORDER"
	wait_until ticker_rests
	attach --lang "$SCRIPT_LANGUAGE" -p "$SERVICE"
	see "$PHASE" "${PHASES[@]}"
}

@test "a program without the sampler is read from outside" {
	need_outside_reader
	LOADER=()
	serve serve
	attach --lang "$SCRIPT_LANGUAGE" -p "$SERVICE"
	see "$PHASE" "${PHASES[@]}"
	assert_backend perf
}

@test "a back end that is asked for is used, though the sampler fits" {
	need_outside_reader
	local backend
	for backend in perf ptrace; do
		play --backend $backend -- split
		see "$PHASE" "${PHASES[@]}"
		assert_backend $backend
	done
}

@test "regions and labels" {
	local labels=$PHASE' + " \(.labels | "\(.job) \(.region) \(.regions)")"'
	play -- regions
	see "$labels" 'thirty 42 outer null' 'ten 42 inner outer/inner' 'sixty 42 null null'
	play --regions-only -- regions
	see "$PHASE" thirty ten
}

@test "each thread has its own stacks and labels" {
	play -- threads
	see "$PHASE"' + " \(.labels.job)"' 'sixty sixty' 'thirty thirty'
}

@test "deep stacks are whole, or say that they are cut" {
	local depth='select(any(.frames[]; .function | endswith("burn"))) |
		if .frames[-1].kind == "marker" then .frames[-1].function
		else [.frames[].function | select(test("^\\S*descend$"))] | length end'
	play -F 99 -- deep 500
	see "$depth" 501
	play -F 99 -- deep 5000
	see "$depth" '[truncated]'
}

@test "a program profiles a scope of its own" {
	run -0 env "${LOADER[0]}" "$SCRIPT_LANGUAGE" "$SCENES" scope 'my report' 500
	assert_output result
	grep -q burn 'my report/index.html'
	cp 'my report'/*.samples out.samples
	assert_equal "$(view "$PHASE" | grep -v thirty)" sixty

	run -0 env "${LOADER[0]}" "$SCRIPT_LANGUAGE" "$SCENES" scope refused 0
	assert_line --partial 'rate'
	assert_line result

	record_unanswered scope unwanted 500
	assert [ ! -e unwanted ]
	assert_equal "$(view "$PHASE" | grep -v ten)" $'sixty\nthirty'
}

# copy_module FOLDER: leaves the module there, without any library that fits.
copy_module() {
	mkdir -p "$1"
	find "$BUILD/lib/profpipe/$SCRIPT_LANGUAGE" -maxdepth 1 -type f -exec cp {} "$1" \;
}

@test "the program goes on when the sampler cannot work" {
	run -0 with_tiny_files env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" labelled
	refute_output

	copy_module other-version
	LOADER[0]=${LOADER[0]%%=*}=other-version
	run -0 env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" labelled
	refute_output
	run -0 env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" scope report 99
	assert_line --partial 'cannot load the sampler'
	assert_line result
}

# install_unfit: makes ./prefix/bin/prof-record, whose sampler fits no interpreter.
install_unfit() {
	mkdir -p prefix/bin
	cp "$BUILD/bin/prof-record" prefix/bin
	copy_module "prefix/lib/profpipe/$SCRIPT_LANGUAGE"
}

@test "a program that the sampler does not fit is read from outside, through wrappers, or where none was built" {
	need_outside_reader
	install_unfit
	printf '#!/bin/sh\nexec env %s "$@"\n' "$SCRIPT_LANGUAGE" >wrapper
	chmod +x wrapper
	start_recorder prefix/bin/prof-record -o out.samples --lang "$SCRIPT_LANGUAGE" -- ./wrapper "$SCENES" split
	see "$PHASE"' + " \(.labels.lang)"' "${PHASES[@]/%/ $SCRIPT_LANGUAGE}"
	assert_equal "$(grep -c 'scripts are read from outside' summary)" 1

	# It waits for the reader, so even a brief script is seen, and ends as it would.
	run -7 prefix/bin/prof-record -q -o out.samples --mode wall --lang "$SCRIPT_LANGUAGE" -- ./wrapper "$SCENES" naps
	assert_output $'slept well\nsignalled\nchild\n1'
	assert_view 'called("[#:](nap)$")' nap

	LOADER[0]=${LOADER[0]%%=*}=prefix/lib/profpipe/$SCRIPT_LANGUAGE
	serve serve
	attach --lang "$SCRIPT_LANGUAGE" -p "$SERVICE"
	see "$PHASE" "${PHASES[@]}"
	assert_backend perf

	rm -r prefix/lib
	start_recorder prefix/bin/prof-record -o out.samples --lang "$SCRIPT_LANGUAGE" -- ./wrapper "$SCENES" split
	see "$PHASE" "${PHASES[@]}"
	assert_backend perf
}

# The first script has the sampler, and the second has lost the variables.
@test "a program that has lost the variables that load the sampler is read from outside" {
	need_outside_reader
	attach --lang "$SCRIPT_LANGUAGE" -- sh -c '"$@" briefly; exec env -i "$(command -v "$1")" "$2" counting' - \
		"$SCRIPT_LANGUAGE" "$SCENES"
	see 'called("[#:](sixty|thirty|count_up)$")' sixty thirty count_up
}

@test "a notice names the other programs that were left out" {
	local until_stop='BEGIN { while ((getline line <"stop") < 0 && (getline line <"summary") >= 0) close("summary") }'
	attach --lang "$SCRIPT_LANGUAGE" --mode wall -- sh -c '"$@" & exec awk "$0"' "$until_stop" \
		"$SCRIPT_LANGUAGE" "$SCENES" split
	wait_until has_worked "$(pgrep -P "$RECORDER")"
	# In a second of the stream, the recorder has looked at every process again.
	wait_until has_samples out.samples $(($(prof-fold -q out.samples 2>/dev/null | folded_count -) + 1000))
	see "$PHASE" "${PHASES[@]}"
	assert_equal "$(grep 'left out' summary)" 'prof-record: other programs were left out: awk; --lang auto records them too'

	profile --lang "$SCRIPT_LANGUAGE" -- env "$SCRIPT_LANGUAGE" "$SCENES" briefly
	run -1 grep 'left out' summary
}

has_worked() {
	(($(cut -d' ' -f1 "/proc/$1/schedstat") > 50000000))
}

# assert_replays RECORDER
assert_replays() {
	local script=(--lang "$SCRIPT_LANGUAGE" -- "$SCRIPT_LANGUAGE" "$SCENES" workers)
	start_recorder "$1" --tape tape -o out.samples "${script[@]}"
	wait_until has_workers out.samples
	see "$PHASE" "${PHASES[@]}"
	"$1" --replay tape -o again.samples "${script[@]}"
	cmp out.samples again.samples

	# Whatever was seen of a child that ends at about the change, the tape has.
	script[-1]=briefly
	"$1" -q --tape tape -o out.samples "${script[@]}"
	"$1" -q --replay tape -o again.samples "${script[@]}"
	cmp out.samples again.samples
}

@test "a tape replays to the same bytes, also across a change to the outside reader" {
	need_outside_reader
	assert_replays prof-record
	install_unfit
	assert_replays prefix/bin/prof-record
}
