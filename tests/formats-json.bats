#!/usr/bin/env bats
# V8's CPU profiles and speedscope's files as input. versions-imports.bats has speedscope judge them.
# shellcheck disable=SC2154 # run --separate-stderr sets stderr

load helpers

V8=$FIXTURES/formats/small.cpuprofile
SPEEDSCOPE=$FIXTURES/formats/small.speedscope.json

# is_refused FILE JQ_PROGRAM MESSAGE: once the file has been changed so.
is_refused() {
	run -2 prof-fold -q < <(jq "$2" "$1")
	assert_line --index 0 --partial "$3"
	assert_equal "${#lines[@]}" 2
}

@test "V8: a sample lasts until the next, and the collector runs on the stack before it" {
	run -0 prof-fold --weight "$V8"
	assert_output '(idle) 32000
(program) 1000
<anonymous:1> 0
<anonymous:1>;größe 6000
<anonymous:1>;größe;[gc] 8000
<anonymous:1>;t:1:10 16000
<anonymous:1>;t:1:100 128000
[gc] 64000'
	run -0 jq -sc '(.[3] | [.time_ns, .stitched, (.frames[] | [.kind, .file])]), .[5].state' <(prof-decode --json "$V8")
	assert_output $'[14000,true,["marker",null],["script","/my app/main.js"],["script","/my app/main.js"]]\n"blocked"'
}

@test "V8: a sample has no line, so --lines adds none" {
	run -0 prof-fold --lines "$V8"
	assert_output "$(prof-fold "$V8")"
}

@test "V8: a clock that runs backwards moves no change of stack, and loses no sample" {
	jq '.samples = [6, 6, 7, 8, 6, 5] | .timeDeltas = [0, 20, -5, -10, 25.5, 1]' "$V8" >in.json
	assert_equal "$(prof-decode --json in.json | jq -sc 'map(.weight)')" '[15000,0,0,15500,1000,0]'
}

@test "V8: a profile without samples has its counts of hits" {
	run -0 prof-fold < <(jq 'del(.samples, .timeDeltas)' "$V8")
	assert_line '<anonymous:1>;größe 2'
	assert_equal "$(folded_count - <<<"$output")" 9
}

@test "V8: a trace of Chrome has a profile in chunks for each thread" {
	jq '([.nodes[] | { key: (.children[]? | tostring), value: .id }] | from_entries) as $parents |
		[.nodes[] | .parent = $parents["\(.id)"] | del(.children)] as $nodes |
		def chunk(nodes; from; to): { args: { data: { cpuProfile: { nodes: nodes, samples: .samples[from:to] },
			timeDeltas: .timeDeltas[from:to] } }, name: "ProfileChunk", id: "0x1", tid: 99 };
		[{ name: "Profile", id: "0x1", tid: 8, args: { data: { startTime } } }, chunk($nodes[:6]; 0; 4),
			{ name: "Paint", id: 3, args: { data: "other", name: 5 } }, chunk($nodes[6:]; 4; 9),
			{ name: "thread_name", tid: 8, args: { name: "CrRendererMain" } }] |
		[.[] | .pid = (1, 2)]' "$V8" >array.json
	jq '{ metadata: { source: "DevTools" }, traceEvents: . }' array.json >object.json
	for file in array.json object.json; do
		diff <(prof-fold --weight --by-tid $file) \
			<(for pid in 1 2; do prof-fold --weight "$V8" | sed "s|^|CrRendererMain-$pid/8;|"; done)
	done
}

@test "speedscope: the profiles of one unit are threads, sampled or evented, and --event chooses one" {
	run -0 --separate-stderr prof-fold --weight "$SPEEDSCOPE"
	assert_output 'timers;main 20000000
timers;main;work 20000000
timers;tick 40000000
worker;main;work 50000000'
	assert_regex "$stderr" 'taking the profiles in nanoseconds; --event can choose: memory$'
	run -0 prof-fold --by-tid --lines --event 'Process 5 Thread 7 "worker"' "$SPEEDSCOPE"
	assert_output $'worker-5/7;main (app.py:3);work (app.py:8) 2\nworker-5/7;main (app.py:3);work (app.py:9) 3'
	assert_equal "$(prof-decode --json --event memory "$SPEEDSCOPE" | jq -c '[.weight, .unit]')" '[4096,"bytes"]'
	assert_equal "$(prof-decode --json --event timers "$SPEEDSCOPE" | jq -sc 'map(.time_ns / 1e6)')" '[0,20,30,90]'
	run -2 prof-fold --event other "$SPEEDSCOPE"
	assert_line --index 1 --partial 'memory, timers'
}

@test "speedscope: fractions are rounded so that their sum holds" {
	run -0 prof-fold < <(jq '.profiles |= [.[0] | .unit = "none" | .weights = [0.4, 0.4, 2.2] | .samples[2] = [3]]' "$SPEEDSCOPE")
	assert_output $'worker;main;work 1\nworker;tick 2'
}

@test "JSON as people and other programs save it gives the same result" {
	for file in "$V8" "$SPEEDSCOPE"; do
		prof-decode -q --json "$file" >expected
		for command in 'jq -c .' 'jq -S --tab .' 'jq -a .' 'jq to_entries|reverse|from_entries' \
			'sed s/$/\r/' 'sed 1s/^/\xef\xbb\xbf\n/' gzip zstd; do
			$command <"$file" | prof-decode -q --json | cmp - expected || fail "after $command"
		done
	done
}

@test "every filter reads them" {
	for file in "$V8" "$SPEEDSCOPE"; do
		prof-fold -q --weight "$file" >expected
		for command in prof-{filter,merge,symbolize,pprof}; do
			$command -q "$file" | prof-fold -q --weight | diff expected - || fail "after $command"
		done
		for command in prof-{top,flame,html,callgrind,firefox,trace}; do
			$command -q -o out "$file"
			assert [ -s out ]
		done
	done
}

@test "damaged JSON is refused with the cause" {
	run -2 prof-fold < <(head -c 300 "$V8")
	assert_line --index 0 --partial 'it is cut: the JSON ends at offset 300'
	run -2 prof-fold < <(cat "$V8" "$V8")
	assert_line --index 0 --partial 'bad JSON: trailing garbage'
	run -2 prof-fold < <(sed 's/\[500/[1e999/' "$V8")
	assert_line --index 0 --partial 'a number is too large'
	is_refused "$V8" '.samples[1] = 99' 'it refers to a node 99 that it lacks'
	is_refused "$V8" '.samples[1] = "6"' 'an element of "samples" is not a number'
	is_refused "$V8" '.samples += [5]' 'it has 10 samples, but 9 timeDeltas'
	is_refused "$V8" '.nodes += [.nodes[1]]' 'two nodes have the id 2'
	is_refused "$V8" '.nodes[5].children = [5]' 'a stack passes the limit of 16384 frames'
	is_refused "$V8" '.nodes[5].callFrame.functionName = "a\u0000"' 'a name has a zero byte'
	is_refused "$SPEEDSCOPE" '.profiles[0].samples[0] = [4]' 'it refers to a frame 4 that it lacks'
	is_refused "$SPEEDSCOPE" '.profiles[0].weights[0] = -1' 'a weight is negative'
	is_refused "$SPEEDSCOPE" '.profiles[0].weights += [1]' 'a profile has 3 samples, but 4 weights'
	is_refused "$SPEEDSCOPE" '.profiles[0].unit = "hours"' "none of speedscope's units"
	is_refused "$SPEEDSCOPE" '.profiles[2].events[2].frame = 0' 'closes a frame that is not the latest open'
	is_refused "$SPEEDSCOPE" '.profiles[2].events[2].at = 5' 'an event at 5 follows one at 10'
}

@test "other JSON is named" {
	is_refused "$V8" '{ head: .nodes[0], samples: [{ size: 8 }] }' 'a heap profile of V8'
	for command in prof-firefox 'prof-trace -q'; do
		run -2 prof-fold < <($command "$V8")
		assert_line --index 0 --partial 'this JSON holds no CPU profile of V8, and none of speedscope'
	done
}
