#!/usr/bin/env bats
# prof-filter. What the tour holds is written out in golden/tour.listing.

load helpers
load stream

TOUR=$GOLDEN/tour.samples

# selects JQ_CONDITION OPTION...: the filter keeps just the samples that jq does, and some but not all.
selects() {
	[[ -e all.json ]] || {
		synthesize --samples 400 --depth 4 --functions 40 --threads 6 --processes 3 --labels 4 \
			--segments 2 --wall --mixed -o all.samples
		prof-decode --json all.samples | jq -c . >all.json
	}
	jq -c "def calls(re): any(.frames[]; .function | test(re)); select($1)" all.json >expected
	assert [ "$(wc -l <expected)" -ge 1 ]
	assert [ "$(wc -l <expected)" -le 399 ]
	prof-filter "${@:2}" all.samples | prof-decode --json | jq -c . | cmp - expected
}

@test "with no condition everything passes, into a private file" {
	prof-filter "$TOUR" -o out.samples
	prof-decode --json out.samples | cmp - "$GOLDEN/tour.json"
	assert_equal "$(stat -c %a out.samples)" 600
}

@test "--pid, --tid and --comm" {
	selects '.pid == 1001' --pid 1001
	selects '.pid == 1000 or .pid == 1002' --pid 1000,1002
	selects '.tid == 1003 or .tid == 1004' --tid 1003 --tid 1004
	selects '.comm == "thread1" or .comm == "thread5"' --comm thread1 --comm thread5 --comm thread
	selects '.tid == 1004' --pid 1001 --tid 1003,1004
}

@test "--pid takes the one number that perf script prints by default" {
	printf 'a 7 1.0: cycles:\n\t1 f (/m)\nb 8 1.1: cycles:\n\t1 f (/m)\n' >perf.txt
	assert_equal "$(prof-filter --pid 8 perf.txt | prof-fold)" 'b;f 1'
}

@test "--time is half-open, and either end may be left out" {
	selects '.time_ns >= 100e6 and .time_ns < 250e6' --time 100ms..0.25
	selects '.time_ns >= 300e6' --time 0.3s..
	selects '.time_ns < 10e6' --time ..10ms
	head -c 852 "$TOUR" >first.samples
	run -0 jq -sc 'map(.time_ns)' <(prof-filter --time 2ms..4ms first.samples | prof-decode --json)
	assert_output '[2000000,2000000,3000000]'
}

@test "--time cuts a long wait to the part that lies in the range" {
	assemble "$PRELUDE" 'SYMBOLS 1 1 1 0 0 0 0' 'SAMPLES 1 3 48 0 0 0 1 1 +2000000000 1999 1999000007' \
		'END 2000000000 0 1999 1999000007 0 0 0 0' >sleep.samples
	for range in 1350ms..1400ms 1400ms..1450ms; do
		run -0 bash -c "prof-filter --time $range sleep.samples | prof-decode --json | jq -s 'map(.weight) | add'"
		assert_output 50000000
	done
	prof-filter --time ..1.3 sleep.samples >first.samples
	prof-filter --time 1.3.. sleep.samples >second.samples
	for unit in --weight --no-comm; do
		cmp <(prof-fold $unit sleep.samples) <(prof-fold $unit first.samples second.samples)
	done
}

@test "--time on samples without times is an error" {
	run -2 prof-filter --time 1..2 -o out.samples <<<'main 1'
	assert_line --partial 'cannot select by time'
	refute [ -e out.samples ]
}

@test "--state" {
	selects '.state == "blocked"' --state blocked
	selects '.state != "blocked"' --state running,runnable
}

@test "--label" {
	selects '.labels.request == "r1"' --label request=r1
	selects '.labels | has("request")' --label request
	selects '.labels.request == "r1" or .labels.request == "r2"' --label request=r1 --label request=r2
	selects '.labels.request == "r2"' --label request=r1 --label request=r2 --label parity=even
	assert_equal "$(prof-filter --label empty= --label 'request=GET /' "$TOUR" | prof-fold | folded_count -)" 3
}

@test "--focus and --ignore see every function, inlined or not" {
	selects 'calls("function1")' --focus function1
	selects 'calls("^middle")' --focus '^middle'
	selects 'calls("^inner|2$") | not' --ignore '^inner|2$'
	selects 'calls("function1") and (calls("function2") | not)' --focus function1 --ignore function2
}

@test "--hide takes functions out and drops no sample" {
	run -0 prof-fold <(prof-filter --hide '^parse|libfoo' "$TOUR")
	assert_line 'app;main;next_token 3'
	assert_line 'worker 7;main;schedule 2'
	run -0 prof-fold <(prof-filter --hide next_token --focus next_token "$TOUR")
	assert_output 'app;[truncated];JS:*fib a:b;Object#each;[unknown] 1
app;main;parse(char const*) 3'
	run -0 prof-fold <(prof-filter --hide . "$TOUR")
	assert_output '[unknown] 2000
app 11
app;[truncated] 1
worker_7 3'
}

@test "unknown records pass even if no sample does, which is said" {
	run -0 prof-filter --pid 1 "$TOUR" -o out.samples
	assert_output --partial 'no sample meets the conditions'
	run -0 prof-decode --records out.samples
	assert_line --partial 'UNKNOWN type=200'
	refute_line --partial SAMPLES
}

@test "partial input gives partial output" {
	synthesize | head -c -20 >cut.samples
	run -3 prof-filter --focus function cut.samples -o out.samples
	run -3 prof-fold out.samples
}

@test "bad values are named" {
	for bad in '--pid 1,x' '--tid 1,' '--state asleep' '--time 5' '--time 2..1' '--time 1..x' \
		'--time ..1 --time 2..' '--focus (' '--hide a --hide b'; do
		read -ra words <<<"$bad"
		run -2 prof-filter "${words[@]}" "$TOUR"
		assert_line --index 0 --partial "bad ${words[0]}: "
	done
}
