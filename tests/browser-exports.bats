#!/usr/bin/env bats
# prof-firefox and prof-trace, judged by the Firefox Profiler and by speedscope.

load helpers
load stream
load views

VIEWERS=$JUDGES/viewers
FIREFOX=("$VIEWERS/node/bin/node" "$VIEWERS/node_modules/.bin/profiler-cli")

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record_tangle
	prof-record -q --mode wall -- sh -c './tangle & sleep 0.3; wait' | prof-symbolize -q --no-cache >wall.samples
	synthesize --wall --mixed --threads 3 --labels 3 --functions 12 --samples 400 -o mixed.samples
	printf '%s\n' 'main;a;f 3' 'main;f 2' 'main;f;f 4' >counts.folded
}

need_viewers() {
	[[ -e $VIEWERS/installed ]] || lacking 'the viewers are not installed: run .ci/judges/viewers'
}

# Each costs_by_* prints "TID FUNCTION TOTAL" for each name on each thread, in the profile's unit.

# costs_by_top FILE: a thread that was renamed is added up.
costs_by_top() {
	prof-fold -q --weight --by-tid --no-comm "$1" | jq -Rrn '[inputs | capture("(?<stack>.*) (?<weight>\\d+)$") |
		(.weight | tonumber) as $weight | .stack | split(";") |
		(.[0] | capture("^\\d+/(?<tid>\\d+)$").tid // null) as $tid |
		(if $tid then .[1:] else . end | if length > 0 then unique[] else "[unknown]" end) |
		{ key: "\($tid // "-") \(.)", $weight }] |
		group_by(.key)[] | "\(.[0].key) \(map(.weight) | add)"' | grep -v ' 0$' | sort
}

# Reads objects with a thread's name and tid, a function and its total, and adds them up.
add_up() {
	jq -rs 'map(.key = "\(if .tid < 1e9 then .tid else .thread | capture("/(?<tid>\\d+)$").tid // "-" end) \(.function)") |
		group_by(.key)[] | "\(.[0].key) \(map(.total) | add | round)"' | grep -v ' 0$' | sort
}

firefox() {
	"${FIREFOX[@]}" "$@" --session "$SESSION"
}

# open_in_firefox FILE: starts the reader's daemon itself, since `load` gives that only half a second.
# The default symbol server is remote, so it is given a local one.
open_in_firefox() {
	if [[ ! -e server.log ]]; then
		mkdir served
		start python3 -u -m http.server --bind 127.0.0.1 --directory served 0 >server.log 2>&1
		wait_until grep -q 'port [0-9]' server.log
	fi
	export PROFILER_CLI_SESSION_DIR=$BATS_TEST_TMPDIR/sessions
	SESSION=s${#STARTED[@]}
	start "${FIREFOX[@]}" --daemon "$PWD/$1" --session "$SESSION" \
		--symbol-server "http://127.0.0.1:$(grep -oP 'port \K\d+' server.log)" >&2
	wait_until test -S "$PROFILER_CLI_SESSION_DIR/$SESSION.sock"
	wait_until firefox thread list >/dev/null
}

# costs_by_firefox FILE SCALE
costs_by_firefox() {
	local thread
	prof-firefox -q -o profile.json "$1"
	open_in_firefox profile.json
	firefox thread list --limit 0 --json | jq -c '.threads[]' | while read -r thread; do
		firefox thread functions --limit 0 --json --thread "$(jq -r .threadHandle <<<"$thread")" |
			jq -c --argjson thread "$thread" --argjson scale "$2" '.functions[] |
				{ thread: $thread.name, tid: $thread.tid, function: .name, total: (.totalSamples * $scale) }'
	done | add_up
}

# costs_by_speedscope FILE SCALE: from the profile that speedscope saves once it has loaded the trace.
costs_by_speedscope() {
	echo "speedscope.loadFileFromBase64('trace.json', '$(prof-trace -q "$1" | gzip | base64 -w0)')" >load.js
	browse "$VIEWERS/node_modules/speedscope/dist/release/index.html#localProfilePath=$PWD/load.js" <<-'EOF'
		script "new Promise(done => { URL.createObjectURL = saved => { done(saved.text()); return '#' }; HTMLAnchorElement.prototype.click = () => {}; setInterval(() => window.dispatchEvent(new KeyboardEvent('keydown', { key: 's', ctrlKey: true })), 50) })"
	EOF
	jq -c --argjson scale "$2" '.shared.frames as $frames | .profiles[] |
		(.name | capture(", (?<thread>.*) \\(tid (?<tid>\\d+)\\)$") | .tid |= tonumber) as $thread |
		[.samples, .weights] | transpose[] | (.[1] * $scale) as $total |
		.[0] | map($frames[.].name) | unique[] | $thread + { function: ., $total }' \
		<<<"$(jq -c '.profiles |= map(select(.type == "evented") |= reduce .events[] as $event
			(. + { samples: [], weights: [], stack: [], at: 0 };
			.samples += [.stack] | .weights += [$event.at - .at] | .at = $event.at |
			.stack |= if $event.type == "O" then . + [$event.frame] else .[:-1] end))' <<<"$output")" | add_up
}

# Leaves out the names that are in two modules, which only the Firefox Profiler keeps apart.
without_twins() {
	local twins
	twins=$(prof-top -q --json "$1" | jq -r '[group_by(.name)[] | select(length > 1)[0].function |
		gsub("(?<sign>[][+.])"; "\\\(.sign)")] | join("|")')
	prof-filter -q --hide "^(${twins:-none})\$" "$1"
}

@test "the Firefox Profiler gives our totals for each thread and function, and asks for no symbols" {
	need_viewers
	for input in tangle.samples:1e6 wall.samples:1e6 mixed.samples:1e6 counts.folded:1; do
		without_twins "$BATS_FILE_TMPDIR/${input%:*}" >a.samples
		costs_by_top a.samples >ours
		costs_by_firefox a.samples "${input#*:}" >theirs
		assert [ "$(wc -l <ours)" -ge 3 ]
		diff ours theirs || fail "it differs on $input"
	done
	run -1 grep -E 'GET|POST' server.log
}

@test "speedscope gives our totals for each thread and function, and for the waits" {
	need_viewers
	for input in tangle.samples:1e3 wall.samples:1e3 mixed.samples:1e3 counts.folded:1; do
		file=$BATS_FILE_TMPDIR/${input%:*}
		costs_by_top "$file" >ours
		costs_by_speedscope "$file" "${input#*:}" >theirs
		assert [ "$(wc -l <ours)" -ge 3 ]
		diff ours <(grep -vE '^\S+ \[(blocked|runnable)' theirs) || fail "it differs on $input"
		assert_equal "$(folded_count theirs '\[blocked')" \
			"$(prof-top --by state --json "$file" | jq 'map(select(.state == "blocked").total_weight) | add // 0')"
	done
}

@test "the Firefox Profiler has the lines and the waits, and loads a trace too" {
	need_viewers
	prof-firefox -o profile.json "$BATS_FILE_TMPDIR/wall.samples"
	open_in_firefox profile.json
	firefox thread select "$(firefox thread list --limit 0 --json | jq -r '[.threads[].threadHandle] | join(",")')"
	handle=$(firefox thread functions --search churn --json | jq -r '.functions[0].functionHandle')
	run -0 jq '.srcAnnotation.lines | max_by(.selfSamples).lineNumber' <(firefox function annotate "$handle" --json)
	assert_output "$(prof-top --by line --json "$BATS_FILE_TMPDIR/wall.samples" |
		jq 'map(select(.function == "churn"))[0].line')"
	run -0 firefox thread markers --json
	assert_output --regexp '"blocked in (clock_nanosleep|wait4)"'

	prof-trace -q -o trace.json "$BATS_FILE_TMPDIR/counts.folded"
	open_in_firefox trace.json
	run -0 jq -c '[.flatMarkers[] | [.name, (.duration * 1000 | round)]] | sort' <(firefox thread markers --list --json)
	assert_output '[["a",3],["f",3],["f",4],["f",6],["main",9]]'
}
