#!/usr/bin/env bats
# What prof-firefox and prof-trace write. Their real readers judge them in browser-exports.bats.
# shellcheck disable=SC2016 # the dollars are jq's

load helpers
load stream
load views

# main() runs on lines 5, 6 and 6, waits 40 us in read() under a label, and after a gap runs on.
waiting() {
	assemble "${PRELUDE/1000 1 1/1000 2 1}" 'STRING "a.c"' 'STRING "main"' 'STRING "read"' \
		'STRING "job"' 'LABELS 1 5 1' 'FRAME 0 0 0' 'SYMBOLS 1 1 3 0 2 5 4' 'SYMBOLS 2 1 3 0 2 6 4' \
		'SAMPLES 1 1 0 0 0 0 1 1 +1000' 'SAMPLES 1 1 0 0 0 1 1 2 +1010 +990' \
		'SAMPLES 1 3 48 4 1 1 1 1 +40000 40 40000' 'SAMPLES 1 1 0 0 0 0 0 +7000' \
		'END 50000 0 44 44000 0 0 0 0'
}

# events ARGUMENT...: leaves in $output the phase, time, name and line of each event of the trace.
events() {
	prof-trace -q -o trace.json "$@"
	run -0 jq -r '.traceEvents[] | select(.ph != "M") | [.ph, .ts, .name, .args.line // empty] | join(" ")' trace.json
}

@test "trace: slices follow the stacks, with waits, labels and lines" {
	events <(waiting)
	assert_output 'B 0 main
b 3 job=name
B 3 [blocked in read]
E 43 [blocked in read]
E 43 main 5
e 43 job=name
B 49 main
E 50 main 5'
	assert_equal "$(jq -r '[.traceEvents[] | select(.cat) | .ph + ":" + .cat] | join(" ")' trace.json)" \
		'B:native b:label B:blocked e:label B:native'
	events <(waiting | prof-filter --state running)
	assert_line --index 1 'E 3 main 6'
}

@test "trace: a sample that settles earlier time moves nothing after it, and no time is negative" {
	events <(assemble "$PRELUDE" 'STRING "late"' 'SYMBOLS 1 1 1 0 0 0 0' 'FRAME 4 0 0' 'SYMBOLS 2 1 2 0 0 0 0' \
		'SAMPLES 1 1 0 0 0 0 1 1 +3000' 'SAMPLES 1 1 32 0 0 1 1 2 +1000 5000' \
		'SAMPLES 1 1 0 0 0 1 1 1 +1000' 'END 9000 0 3 7000 0 0 0 0')
	assert_equal "${lines[*]}" 'B 0 name E 1 name B 1 late E 6 late B 6 name E 7 name'
}

@test "trace: what is not time stands end to end, and a notice says so" {
	printf '%s\n' 'main;f<int>(int) 3' 'main;g 2' >a.folded
	events --short a.folded
	assert_equal "${lines[*]}" 'B 0 main B 0 f E 3 f B 3 g E 5 g E 5 main'
	assemble "${PRELUDE/\"nanoseconds\"/\"faults\"}" 'SAMPLES 1 1 0 0 0 0 0 +1' 'END 9 0 1 1000 0 0 0 0' >a.samples
	run -0 prof-trace -o trace.json a.samples
	assert_output 'prof-trace: samples stand end to end, with a microsecond for 1 fault'
}

@test "firefox: a wait is a marker, and is cut into samples of its own category" {
	waiting | prof-firefox >profile.json
	run -0 jq -c '.shared as $shared | .threads[0].markers |
		[(.name | map($shared.stringArray[.])), .startTime, .endTime]' profile.json
	assert_output '[["blocked in read","job=name"],[0.003,0.003],[0.043,0.043]]'
	run -0 jq -c '. as $all | .threads[0].samples | [.stack, .weight] | transpose | map(select(.[0]) |
			.[0] |= ($all.shared.stackTable.frame[.] as $frame | $all.shared.frameTable |
				"\($all.meta.categories[.category[$frame]].name):\(.line[$frame])")) |
		group_by(.[0]) | map([.[0][0], length, (map(.[1]) | add * 1000 | round)])' profile.json
	assert_output '[["Blocked:5",40,40],["Native:5",2,2],["Native:6",2,2]]'
}

@test "firefox: a weight that is not time keeps its unit and its moment" {
	for unit in bytes:bytes faults:samples; do
		assemble "${PRELUDE/nanoseconds/${unit%:*}}" 'SAMPLES 1 1 0 0 0 0 1 1 +5000000' \
			'END 9000000 0 1 1000 0 0 0 0' | prof-firefox >profile.json
		run -0 jq -r '.threads[0].samples | "\(.weightType) \(.weight[0]) \(.time[0])"' profile.json
		assert_output "${unit#*:} 1000 5"
		assert_equal "$(jq -r '.meta.extra[0].entries[1].value' profile.json)" "${unit%:*}"
	done
}

@test "threads of two recordings get ids of their own" {
	synthesize --threads 2 --seed 1 -o a.samples
	synthesize --threads 2 --seed 2 -o b.samples
	run -0 jq -c '.threads | [(map(.pid), map(.tid), map(.name)) | unique | length]' <(prof-firefox a.samples b.samples)
	assert_output '[2,4,4]'
}

@test "hostile names stay text, partial input is marked, and no samples make valid files" {
	hostile -o hostile.samples
	for command in prof-firefox prof-trace; do
		"$command" -o out.json hostile.samples
		assert_printable out.json
		jq -e 'any(.. | strings; contains("<script>alert(1)</script>&amp;]]>"))' out.json
		run -3 "$command" -o out.json <(synthesize --partial)
		jq -e 'any(.. | strings; startswith("[partial]"))' out.json
		synthesize --samples 0 | "$command" | jq -e '.threads // .traceEvents | length == 0'
	done
}

@test "the largest times and weights give valid files" {
	local most=4611686018427387903
	assemble "$PRELUDE" "SAMPLES 1 3 32 0 0 0 1 1 -$most $most +$most $most +$most $((2 * most))" \
		"END $most 0 3 18446744073709551612 0 0 0 0" >a.samples
	prof-firefox a.samples | jq -e '.threads[0].samples.length < 2100'
	prof-trace a.samples | jq -e 'all(.traceEvents[]; .ts // 0 | . >= 0)'
}
