# For the tests of labels and of the samplers. Their programs go on until there is a file "stop",
# and a test waits for the samples that it wants, so that it needs no share of the machine.

# view EXPRESSION: the distinct lines that jq makes of the samples recorded so far. `called(RE)`
# gives the part in the first group of RE, of the innermost function that matches.
# Samples that differ only in their numbers are dropped first, since jq is slow.
view() {
	# shellcheck disable=SC2016
	local called='def called($re): first(.frames[].function // "" | match($re).captures[0].string);'
	prof-symbolize -q out.samples 2>/dev/null | prof-decode --json 2>/dev/null |
		sed -E 's/"(time_ns|count|weight|address|trace)":[^,}]*/"\1":0/g' | awk '!seen[$0]++' |
		jq -r "$called select(.frames) | $1" | LC_ALL=C sort -u
}

# shows EXPRESSION LINE...: whether the view has all those lines.
shows() {
	sleep 0.1
	[[ -z $(LC_ALL=C comm -13 <(view "$1") <(printf '%s\n' "${@:2}" | LC_ALL=C sort)) ]]
}

# stop_scene: lets the program end, and waits for its recorder.
stop_scene() {
	touch stop
	finish
	rm stop
}

# see EXPRESSION LINE...: ends the program once the view has those lines, and asserts that it has no other.
see() {
	wait_until shows "$@"
	stop_scene
	assert_view "$@"
}

# see_and_leave EXPRESSION LINE...: the same, but it ends the recorder, and the program goes on.
see_and_leave() {
	wait_until shows "$@"
	stop_recorder
	assert_view "$@"
}

assert_view() {
	assert_equal "$(view "$1")" "$(printf '%s\n' "${@:2}" | LC_ALL=C sort)"
}
