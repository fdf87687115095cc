#!/usr/bin/env bats
# Profiles fresh from node, py-spy and rbspy, of which speedscope is the judge; and one for Go.

load helpers

PEERS=$JUDGES/python/peers/bin
SPEEDSCOPE=$JUDGES/viewers/node_modules/speedscope/dist/release/index.html

# has_speedscopes_totals FILE: each function has the same time, with what it calls, to the microsecond.
has_speedscopes_totals() {
	need chromedriver
	[[ -e $SPEEDSCOPE ]] || lacking 'the viewers are not installed: run .ci/judges/viewers'
	printf '%s\n' "load $1" totals | "$ROOT/tests/support/judge_speedscope.py" "$SPEEDSCOPE" >output
	sed -E '1d; /\t0$/d; s/^\(garbage collector\)/[gc]/' output | sort >theirs
	# speedscope has its own way to spell a function without a name, and leaves out idling.
	prof-decode --json "$1" | jq -rs 'def spelled: (.file // "" | sub(".*/"; "")) as $file | .function |
			sub("^(?<name>[^<].*):\\d+:\\d+$"; .name) | sub("^<anonymous>$"; "(anonymous)") |
			sub("^<anonymous:(?<line>\\d+)(:\\d+)?>$"; "(anonymous \($file):\(.line))");
		map({ name: ([.frames[] | spelled] | unique[]), weight }) | group_by(.name)[] |
		[.[0].name, (map(.weight) | add / 1000 | round)] | select(.[0] != "(idle)" and .[1] > 0) | @tsv' | sort >ours
	diff ours theirs
}

@test "node --cpu-prof" {
	need node
	node --cpu-prof --cpu-prof-interval 100 --cpu-prof-name node.cpuprofile "$FIXTURES/formats/turns.js"
	has_speedscopes_totals node.cpuprofile
	assert_equal "$(cut -f 1 ours | grep -cxE 'fib|churn|sort|\[gc\]')" 4
}

@test "node's trace of its profiler, which comes in chunks as Chrome's does" {
	need node
	node --trace-event-categories disabled-by-default-v8.cpu_profiler --trace-event-file-pattern trace.json \
		--cpu-prof "$FIXTURES/formats/turns.js"
	jq '.traceEvents' trace.json >Profile-20270101T000000.json # speedscope tells a trace by its name
	has_speedscopes_totals Profile-20270101T000000.json
	assert_equal "$(cut -f 1 ours | grep -cxE 'fib|churn|sort')" 3
}

@test "py-spy -f speedscope" {
	need "$PEERS/py-spy" /usr/bin/python3
	"$PEERS/py-spy" record -r 500 -f speedscope -o python.json -- /usr/bin/python3 -c 'import threading, time
def spin():
    while time.process_time() < 0.4: pass
threading.Thread(target=spin).start()
spin()' || [[ -s python.json ]] # it may fail to reap a child that has ended
	has_speedscopes_totals python.json
	assert_equal "$(cut -f 1 ours | grep -cxE 'spin|run')" 2
}

@test "rbspy --format speedscope" {
	need "$PEERS/rbspy" ruby
	"$PEERS/rbspy" record --silent --format speedscope --raw-file raw.gz -f ruby.json -- ruby -e \
		'def spin = (nil while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.5); spin'
	has_speedscopes_totals ruby.json
	assert_equal "$(cut -f 1 ours | grep -cx spin)" 1
}

@test "Go inlines a hot call by the profile that prof-pprof(1) makes" {
	need "$JUDGES/go/1.26/bin/go"
	export PATH=$JUDGES/go/1.26/bin:$PATH GOTOOLCHAIN=local GOPROXY=off CGO_ENABLED=0
	cp "$FIXTURES/formats/hot.go" . && echo 'module app' >go.mod
	run -0 go build -gcflags=-m -o app
	refute_output --partial 'inlining call to mix'
	sed -n '/^\.Ss Profile-guided/,/^\.Ed/ { /^\.Bd/,/^\.Ed/ { /^\./!p } }' "$ROOT/man/prof-pprof.1" | bash -eo pipefail
	run -0 go build -gcflags=-m -o app
	assert_output --partial 'inlining call to mix'
}
