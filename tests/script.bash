# What every sampler must do. A bats file sets SCRIPT_LANGUAGE, SCENES and LOADER, and calls these.

# play [OPTION]... -- SCENE...: records a scene into out.samples, out.folded, summary and said.
play() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	profile --lang "$SCRIPT_LANGUAGE" "${options[@]}" -- "$SCRIPT_LANGUAGE" "$SCENES" "${@:2}" >said
}

# serve SCENE...: starts it as a service file would, with no recorder, and sets SERVICE.
serve() {
	start env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" "$@" >said
	SERVICE=$PID
	wait_until test -s said
}

assert_split() {
	assert_between "$(folded_share out.folded 'sixty;' 'split;')" 55 65
	assert_between "$(folded_share out.folded 'thirty;' 'split;')" 25 35
	assert_between "$(folded_share out.folded 'ten;' 'split;')" 5 15
}

# labelled_share KEY=VALUE RE: the percentage of the work with that label whose stacks match.
labelled_share() {
	prof-filter --label "$1" out.samples | prof-fold >labelled.folded
	folded_share labelled.folded "$2" '(sixty|thirty|ten);'
}

# assert_line_is_hot COMMENT FUNCTION: most samples in the function are on the line with the comment.
assert_line_is_hot() {
	local line
	line=$(grep -n "# $1" "$SCENES" | cut -d: -f1)
	prof-decode --json out.samples | jq -r --arg name "$2" \
		'.count as $count | .frames[] | select(.function | endswith($name)) | "\(.file):\(.line) \($count)"' >lines
	assert_between "$(folded_share lines "^$SCENES:$line ")" 75 100
}

check_split() {
	play -- split 15
	assert_split
	assert_count 'split;' 1500
	play -- count_up
	assert_line_is_hot 'the hot line' count_up
}

check_undisturbed() {
	local mode
	run -7 "$SCRIPT_LANGUAGE" "$SCENES" naps
	assert_output $'slept well\nsignalled\nchild\n1'
	for mode in cpu wall; do
		run -7 prof-record -q --lang "$SCRIPT_LANGUAGE" --mode $mode -o $mode.samples -- \
			"$SCRIPT_LANGUAGE" "$SCENES" naps
		assert_output $'slept well\nsignalled\nchild\n1'
	done
	to_folded cpu.samples
	assert_between "$(folded_count out.folded '[#:]nap[; ]')" 0 5
	mv wall.samples out.samples
	to_folded out.samples
	assert_count '[#:]nap[; ]' 1000
	assert_line_is_hot 'the sleeping line' nap
	fold_state blocked out.samples
	assert_count '[#:]nap[; ]' 1000
}

check_bursts() {
	taskset -p -c "$(first_cpu)" "$BASHPID"
	play -- bursts 300
	assert_between "$(folded_share out.folded 'burn' 'bursts')" 75 100
}

# One look stands for 108 of the periods that the sampler has missed, which are 1,000 or a few more.
check_late_sampler() {
	local late=(env LD_PRELOAD=./oversleep.so "$SCRIPT_LANGUAGE" "$SCENES")
	cc -shared -fPIC -o oversleep.so "$FIXTURES/channel/oversleep.c"
	OVERSLEEP_BY_CPU_TIME=1 profile --lang "$SCRIPT_LANGUAGE" -- "${late[@]}" split 30
	assert_count 'split;|\[unsampled\]' 3000
	assert_between "$(folded_count out.folded '\[unsampled\]')" 750 "$(<overslept)"
	assert_between "$(folded_count out.folded 'split;')" $((3000 - $(<overslept))) 2300

	profile --lang "$SCRIPT_LANGUAGE" --mode wall -- "${late[@]}" bursts 500
	assert_between "$(folded_count out.folded '\[unsampled\]')" 750 "$(<overslept)"

	profile --lang "$SCRIPT_LANGUAGE" --mode wall -- "${late[@]}" nap 2
	assert_count '[#:]nap[; ]' 2000
}

# The recorder answers each process at least 100 ms late, when much or all of its work is done.
# shellcheck disable=SC2016
check_late_answer() {
	with_preloaded slow_receipt play --mode wall -- split 5
	(($(folded_count out.folded 'split;') >= 450))
	with_preloaded slow_receipt play -- split 1
	assert_count 'split;' 100 50
	with_preloaded slow_receipt play -- workers 4
	assert_count 'split;' 1600
	assert_equal "$(folded_count out.folded '\[lost\]')" 0

	# What another recorder asked for is not taken for the wish of this one.
	profile --lang "$SCRIPT_LANGUAGE" -- bash -c 'read -r _ language _ <<<"$PROFPIPE_SAMPLING"
		PROFPIPE_SAMPLING="0123456789abcdef $language 1 1000000 0" exec "$@"' - \
		"$SCRIPT_LANGUAGE" "$SCENES" split 10
	assert_count 'split;' 1000 50
}

check_workers() {
	run -0 prof-report -q -o report --lang "$SCRIPT_LANGUAGE" -- "$SCRIPT_LANGUAGE" "$SCENES" workers 4
	prof-fold report/*.samples >out.folded
	assert_split
	assert_count 'split;' 1600
	assert_equal "$(prof-fold --by-pid report/*.samples | grep 'sixty;' | cut -d';' -f1 | sort -u | wc -l)" 4
	grep -q burn report/index.html
}

check_trigger() {
	local round file
	serve workers 40
	mapfile -t -O "${#STARTED[@]}" STARTED < <(pgrep -P "$SERVICE")
	start prof-record -q --lang "$SCRIPT_LANGUAGE" --trigger control --max-samples 600 -p "$SERVICE"
	wait_until test -s control/log
	for round in 1 2; do
		touch control/start
		wait_until has_stopped "$round"
	done
	for file in control/*.samples; do
		prof-fold --by-pid "$file" >out.folded
		assert_between "$(folded_share out.folded 'split;')" 95 100
		assert_equal "$(grep 'split;' out.folded | cut -d';' -f1 | sort -u | wc -l)" 4
	done
}

has_stopped() {
	(($(grep -c stopped control/log) == $1))
}

ticker_switches() {
	local name
	name=$(grep -lx profpipe /proc/"$SERVICE"/task/*/comm)
	grep ctxt_switches "${name%comm}status"
}

ticker_rests() {
	local before
	before=$(ticker_switches) && sleep 0.3 && [[ $(ticker_switches) == "$before" ]]
}

check_killed_recorder() {
	serve serve
	wait_until ticker_rests
	attach --lang "$SCRIPT_LANGUAGE" -p "$SERVICE"
	wait_until has_samples out.samples 100
	run -0 prof-record --lang "$SCRIPT_LANGUAGE" -p "$SERVICE" -d 100ms -o second.samples
	assert_output --partial 'working for another recorder'
	kill -KILL "$RECORDER"
	wait_until ticker_rests
	profile --lang "$SCRIPT_LANGUAGE" -p "$SERVICE" --max-samples 1000
	assert_split
}

# Samples are native until the recorder has traced the program, so it records for several seconds.
check_missing_sampler() {
	LOADER=()
	serve serve
	profile --lang "$SCRIPT_LANGUAGE" -p "$SERVICE" -F 299 --max-samples 3000
	prof-fold --lines symbolized.samples >out.folded
	local share
	share=$(folded_share out.folded "$(basename "$SCENES"):[0-9]")

	# The samplers build for any version, but the reader from outside needs a table for each.
	if [[ $SCRIPT_LANGUAGE == ruby ]] && ruby -e 'exit RUBY_VERSION >= "3.5"'; then
		assert_regex "$(<summary)" 'Ruby [0-9.]+ is not supported, so its stacks are native'
		assert_between "$share" 0 0
	else
		assert_between "$share" 90 100
	fi
}

check_regions() {
	play -- regions
	assert_between "$(labelled_share region=outer 'thirty;')" 95 100
	assert_between "$(labelled_share regions=outer/inner 'ten;')" 95 100
	assert_between "$(labelled_share job=42 'sixty;')" 50 70
	play --regions-only -- regions
	assert_count '(thirty|ten);' 200 20
	assert_equal "$(folded_count out.folded 'sixty;')" 0
}

check_threads() {
	play -- threads
	assert_count 'sixty;' 480
	assert_count 'thirty;' 240
	assert_between "$(labelled_share job=sixty 'sixty;')" 99 100
	assert_between "$(labelled_share job=thirty 'thirty;')" 99 100
}

check_depth() {
	play -F 99 -- deep 500
	assert_equal "$(grep burn out.folded | head -1 | grep -o descend | wc -l)" 501
	play -F 99 -- deep 5000
	assert_between "$(folded_share out.folded '\[truncated\];.*burn' burn)" 100 100
}

check_scope() {
	run -0 env "${LOADER[0]}" "$SCRIPT_LANGUAGE" "$SCENES" scope 'my report' 500
	assert_output result
	grep -q burn 'my report/index.html'
	prof-fold 'my report'/*.samples >out.folded
	assert_count 'sixty;' 150
	assert_between "$(folded_count out.folded 'thirty;')" 60 85
	assert_equal "$(folded_count out.folded 'ten;')" 0

	run -0 env "${LOADER[0]}" "$SCRIPT_LANGUAGE" "$SCENES" scope refused 0
	assert_line --partial 'rate'
	assert_line result

	play -- scope unwanted 500
	assert_count 'sixty;' 300
	assert [ ! -e unwanted ]

	with_preloaded slow_receipt play -- scope unwanted 500
	assert [ ! -e unwanted ]
	assert_count 'sixty;' 300
}

check_failures() {
	run -0 bash -c 'ulimit -f 1; exec env "$@"' - "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" regions
	refute_output

	mkdir other-version
	find "$BUILD/lib/profpipe/$SCRIPT_LANGUAGE" -maxdepth 1 -type f -exec cp {} other-version \;
	LOADER[0]=${LOADER[0]%%=*}=other-version
	run -0 env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" regions
	refute_output
	run -0 env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" scope report 99
	assert_line --partial 'cannot load the sampler'
	assert_line result
}

need_sampler() {
	need "$SCRIPT_LANGUAGE"
	[[ -d $BUILD/lib/profpipe/$SCRIPT_LANGUAGE ]] || lacking "the interpreter's headers are not installed"
}
