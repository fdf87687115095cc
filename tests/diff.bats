#!/usr/bin/env bats
# prof-diff. Its error rates are in unit/gate.c.

load helpers
load stream
load views

# profile FILE LINE...
profile() {
	printf '%s\n' "${@:2}" >"$1"
}

# A base of 10,000 samples, and a new side in which only the lines given differ.
sides() {
	local usual=('main;run;parse 3000' 'main;run;evaluate 5000' 'main;print 2000')
	profile base "${usual[@]}"
	printf '%s\n' "${usual[@]}" "$@" |
		awk '{ count = $NF; sub(/ [0-9]+$/, ""); line[$0] = count }
			END { for (stack in line) if (line[stack]) print stack, line[stack] }' >new
}

# gate STATUS ARGUMENT...: leaves the JSON in result, and a line for each change in $output.
gate() {
	run "-$1" prof-diff --format json -o result "${@:2}"
	run -0 jq -r '.changes[] | "\(.finding) \(.metric) \(.path | join(";"))"' result
}

# runs FOLDER COUNT...: a run for each, in which parse has that many samples.
runs() {
	local count number=0
	mkdir "$1"
	for count in "${@:2}"; do
		profile "$1/$((++number))" "main;parse $count" 'main;print 20000'
	done
}

# ended FILE COUNT FIELDS: a run of that many samples, with those last fields in its STOP record.
ended() {
	assemble "$PRELUDE" 'SYMBOLS 1 1 1 0 0 0 0' "SAMPLES 1 0 16 0 0 0 1 1 +0 $2" \
		"STOP =0100000000000000 $3" "END 0 0 $2 ${2}000 0 0 0 0" >"$1"
}


@test "the same profile passes, and the assumed noise is stated" {
	sides
	run -0 prof-diff --rate 1000 base new
	assert_line --index 0 'pass: no significant change'
	assert_line --partial 'a run-to-run noise of 3% is assumed'
}

@test "a slowdown is blamed on its function and path, and on no ancestor" {
	sides 'main;run;parse 6000'
	gate 1 --rate 1000 base new
	assert_output 'slower self main;run;parse'
	run -0 jq -c '[.verdict, (.changes[0] | .function, .base, .new, .percent, .low < 100, .high > 100)]' result
	assert_output '["regression","parse",3000000000,6000000000,100,true,true]'
	assert_equal "$(jq .total.percent result)" 30
}

@test "of a function's callers, the one that brought the change is named" {
	profile base 'main;load;copy 3000' 'main;save;copy 500' 'main;idle 5000'
	profile new 'main;load;copy 3000' 'main;save;copy 2500' 'main;idle 5000'
	gate 1 --rate 1000 base new
	assert_output 'slower self main;save;copy'
}

@test "a slowdown spread over many small functions is blamed on their caller" {
	{ printf 'main;run;check;rule%d 20\n' {1..100} && echo 'main;run;work 8000'; } >base
	{ printf 'main;run;check;rule%d 40\n' {1..100} && echo 'main;run;work 8000'; } >new
	gate 1 --rate 1000 base new
	assert_output 'slower inclusive main;run;check'
}

@test "a slowdown is found beside a speed-up that hides it in the total" {
	sides 'main;run;parse 5000' 'main;run;evaluate 3000'
	gate 1 --rate 1000 base new
	assert_output $'slower self main;run;parse\nfaster self main;run;evaluate'
}

@test "recursion is counted once" {
	profile base 'main;even;odd;even;odd 4000' 'main;rest 6000'
	profile new 'main;even;odd;even;odd 8000' 'main;rest 6000'
	gate 1 --rate 1000 --budget 'even=9s' base new
	assert_output 'slower self main;even;odd;even;odd'
	assert_equal "$(jq '.budgets[0].value' result)" 8000000000
}

@test "new and vanished functions show" {
	sides 'main;run;validate 1500' 'main;print 0'
	gate 1 --rate 1000 base new
	assert_output $'slower self main;run;validate\nfaster self main;print'
	assert_equal "$(jq -c '[.changes[].percent]' result)" '[null,-100]'
}

@test "a renamed function shows, and raises no alarm unless it is slower too" {
	sides 'main;print 0' 'main;show 2000'
	gate 0 --rate 1000 base new
	assert_output $'new self main;show\nvanished self main;print'
	sides 'main;print 0' 'main;show 4000'
	gate 1 --rate 1000 base new
	assert_line --index 0 'slower self main;show'
}

@test "suffixes, hashes, addresses and line numbers raise no alarm" {
	profile base 'main;parse.isra.0 3000' 'main;app::run::h0123456789abcdef 3000' \
		'main;zip;libz.so+0x100 1000' 'main;emit (a.c:10) 3000'
	profile new 'main;parse 2000' 'main;parse;parse.cold 1000' 'main;emit (a.c:12) 3000' \
		'main;app::run::hfedcba9876543210 3000' 'main;zip;libz.so+0x180 1000'
	gate 0 --rate 1000 base new
	refute_output
}

@test "changed inlining raises no alarm, either way" {
	profile base 'main;run 500' 'main;run;step 2000' 'main;run;step;add 1000' \
		'main;run;step;copy 1500' 'main;setup;step 500' 'main;setup;step;add 500' 'main;rest 4000'
	profile new 'main;run 3500' 'main;run;copy 1500' \
		'main;setup;step 500' 'main;setup;step;add 500' 'main;rest 4000'
	gate 0 --rate 1000 base new
	refute_output --partial slower
	gate 0 --rate 1000 new base
	refute_output --partial slower
}

@test "changed inlining is seen among more distinct calls than are weighed at once" {
	synthesize --depth 400 --functions 5000 --stacks 3500 --samples 3500 | prof-fold | tee base >new
	printf '%s\n' 'main;run'{1..8}' 500' 'main;run'{1..8}';step 2000' >>base
	printf '%s\n' 'main;run'{1..8}' 2500' >>new
	gate 0 --rate 1000 base new
	assert_output --regexp '^vanished self main;run[1-8];step$'
}

@test "changed inlining and a renamed program hide no slowdown" {
	profile base 'old;run 1000' 'old;run;step 2000' 'old;parse 3000' 'old;rest 40000'
	profile new 'app;run 5000' 'app;parse 4500' 'app;rest 40000'
	gate 1 --rate 1000 base new
	assert_line --index 0 'slower self app;run'
	assert_line --index 1 'slower self app;parse'
}

@test "--threshold, --floor and --noise each move the line" {
	sides 'main;run;parse 3900'
	gate 1 --rate 1000 base new
	gate 0 --rate 1000 --threshold 35 base new
	gate 0 --rate 1000 --floor 40 base new
	gate 0 --rate 1000 --noise 10 base new
}

@test "several runs are judged by how they vary" {
	runs steady 10000 10100 9900 10050 9950
	runs slower 11000 11100 10900 11050 10950
	runs erratic 8000 14000 9000 13000 11000
	touch steady/.hidden
	gate 1 --rate 1000 steady slower
	assert_output 'slower self main;parse'
	assert_equal "$(jq -c '[.runs, .notes]' result)" '[{"base":5,"new":5},[]]'
	gate 0 --rate 1000 steady erratic
}

@test "a doubling fails with any number of runs" {
	mkdir base new
	for run in 1 2 3 4 5; do
		profile "base/$run" "main;parse $((300 + 9 * run))" 'main;print 200'
		profile "new/$run" "main;parse $((640 - 9 * run))" 'main;print 400'
		gate 1 --rate 1000 base new
	done
}

@test "runs that vary wildly are inconclusive" {
	runs base 10000 90000 20000 80000 50000
	runs new 90000 20000 150000 30000 70000
	run -3 prof-diff --rate 1000 base new
	assert_line --regexp 'known only to within [0-9]+%: record [0-9]+ times as many'
}

@test "one noisy run among ten is left out, but three are not" {
	runs base 10000 10100 9900 10050 9950 10000 10100 9900 10050 9950
	runs new 10000 10100 9900 10050 9950 10000 10100 9900 10050 200000
	run -0 prof-diff --rate 1000 base new
	assert_line --partial 'new/10 is left out: its total is 7.3 times'
	run -0 prof-diff --rate 1000 new base
	profile new/10 'main;parse 10000' 'main;print 20000' '[unsampled] 5000'
	run -0 prof-diff --rate 1000 base new
	assert_line --regexp '^new/10 has 14% of its time .* That run is left out'
	for run in 8 9 10; do
		profile "new/$run" 'main;parse 200000' 'main;print 20000'
	done
	run -3 prof-diff --rate 1000 base new
}

@test "a noisy run hides no slowdown" {
	runs base 10000 10100 9900 10050 9950 10000 10100 9900 10050 200000
	runs new 12000 12100 11900 12050 11950 12000 12100 11900 12050 11950
	gate 1 --rate 1000 base new
	assert_output 'slower self main;parse'
}

@test "with one run a side, what most functions share is noise, up to a point" {
	sides 'main;run;parse 3600' 'main;run;evaluate 6000' 'main;print 2400'
	run -0 prof-diff --rate 1000 base new
	assert_line --partial 'a run-to-run noise of 16% is assumed'
	sides 'main;run;parse 4200' 'main;run;evaluate 7000' 'main;print 2800'
	gate 3 --rate 1000 base new
	sides 'main;run;parse 6000' 'main;run;evaluate 10000' 'main;print 4000'
	gate 1 --rate 1000 base new
}

@test "a small function that grows by 2% of the total takes five runs to find, and by 5% one" {
	runs base 20000 20000 20000 20000 20000
	runs new 20000 20000 20000 20000 20000
	for name in {1..5}; do
		echo 'main;pad 400' >>"base/$name"
		echo 'main;pad 1200' >>"new/$name"
	done
	gate 0 --rate 1000 base/1 new/1
	gate 1 --rate 1000 base new
	assert_output 'slower self main;pad'
	echo 'main;pad 1200' >>new/1
	gate 1 --rate 1000 base/1 new/1
	assert_output 'slower self main;pad'
}

@test "--detect passes only once such a slowdown is ruled out" {
	runs steady 10000 10100 9900 10050 9950
	runs erratic 8000 12000 9000 11000 10000
	run -0 prof-diff --rate 1000 --detect 10 steady steady
	run -0 prof-diff --rate 1000 steady erratic
	run -3 prof-diff --rate 1000 --detect 10 steady erratic
	assert_line --regexp '^parse may be up to 1.% slower: record more runs, to rule out 10%'
}

@test "a run that was killed, or ended otherwise than the rest, is inconclusive" {
	ended ok 1000 '+7 1 0 "exit" ""'
	ended failed 500 '+7 1 1 "exit" ""'
	ended crashed 500 '+7 2 11 "exit" ""'
	ended cut 500 '+7 0 0 "duration" ""'
	run -0 prof-diff ok ok
	run -0 prof-diff failed failed
	run -3 prof-diff ok crashed
	assert_line --regexp 'crashed.* was killed by signal 11'
	run -3 prof-diff crashed ok
	run -3 prof-diff crashed crashed
	run -3 prof-diff ok failed
	assert_line --regexp 'failed.* exited with status 1'
	run -3 prof-diff ok cut
	run -0 prof-diff cut cut
}

@test "--share compares shares, and needs no rate" {
	sides 'main;run;parse 6000' 'main;run;evaluate 10000' 'main;print 4000'
	gate 0 --share base new
	gate 1 --rate 1000 base new
	sides 'main;run;parse 5000' 'main;run;evaluate 3000'
	gate 1 --share base new
	assert_equal "$(jq -c '[.unit, .changes[0].base, .changes[0].new]' result)" '["percent",30,50]'
}

@test "folded stacks need --rate or --share" {
	sides
	run -2 prof-diff base new
	assert_line 'prof-diff: base: it holds numbers of samples, and no times'
	assert_line --partial 'with --rate, or compare with --share'
}

@test "too few samples are inconclusive, with how many more are needed" {
	profile few 'main;parse 200'
	run -3 prof-diff --rate 1000 few few
	assert_line --partial 'The base side has 200 samples and needs 400: record 2.0 times as much'
	profile handful 'main;parse 3'
	profile plenty 'main;parse 3000'
	gate 3 --rate 1000 plenty handful
	gate 3 --rate 1000 handful plenty
	assert_equal "$(jq -r .verdict result)" inconclusive
}

@test "a speed-up is not short of samples for being one" {
	profile base 'main;parse 1000'
	profile new 'main;parse 150'
	run -0 prof-diff --rate 1000 base new
	assert_line --index 0 'pass: the total is faster, 1 function is faster'
}

@test "an empty, partial or lossy run is inconclusive on either side" {
	synthesize --samples 5000 >whole
	synthesize --samples 5000 --partial >partial
	synthesize --samples 0 >sampleless
	profile lossy 'main;parse 5000' '[lost] 5000'
	touch empty
	mkdir folder
	for bad in partial sampleless lossy empty folder; do
		run -3 prof-diff --rate 999 whole $bad
		assert_line --index 1 --regexp "^$bad (is partial|has no samples|lost 50%|holds no run)"
		run -3 prof-diff --rate 999 $bad whole
	done
}

@test "a large growth that is not significant is inconclusive, and a small one is noted" {
	mkdir base new
	for count in 800 1200 1000 900 1100; do
		profile "base/$count" "main;parse $count"
		profile "new/$count" "main;parse $((count * 13 / 10))"
	done
	run -3 prof-diff --rate 1000 base new
	assert_line --regexp 'known only to within [0-9]+%: record 2 times as many'
	profile more 'main;parse 1100'
	run -0 prof-diff --rate 1000 base/1000 more
	assert_line --regexp '^The total is 10% higher, which may be chance: [2-9] times as many runs'
}

@test "time without whole stacks rules out a pass, but not a regression" {
	profile base 'main;parse 5000'
	for marker in '[unsampled]' '[truncated];parse'; do
		profile hidden 'main;parse 2500' "$marker 2500"
		run -3 prof-diff --rate 1000 base hidden
		assert_line --regexp '^hidden has 50% of its (time|stacks) '
		run -3 prof-diff --budget 'main=60%' hidden
		profile hidden 'main;parse 5000' "$marker 5000"
		run -1 prof-diff --rate 1000 base hidden
	done
}

@test "runs that show system time in different ways are inconclusive, if it matters" {
	profile root 'main;parse 5000' 'main;read;sys_read_[k] 5000'
	profile user 'main;parse 5000' '[kernel] 5000'
	run -3 prof-diff --rate 1000 root user
	assert_line --partial 'root and user show system time in different ways'
	profile user 'main;parse 15000' '[kernel] 5000'
	run -1 prof-diff --rate 1000 root user
	profile root 'main;parse 5000' 'main;read;sys_read_[k] 20'
	profile user 'main;parse 5000' '[kernel] 20'
	run -0 prof-diff --rate 1000 root user
}

@test "CPU time against wall time, and profiles without symbols, are refused" {
	synthesize --samples 5000 >cpu
	synthesize --samples 5000 --wall >wall
	run -2 prof-diff cpu wall
	assert_line --regexp '^prof-diff: wall: cannot be compared with cpu: .*cpu time and wall time'
	cc -O2 -o app "$ROOT/examples/workload.c"
	prof-record -q -o raw -- ./app 0.2
	run -2 prof-diff raw raw
	assert_line --regexp '^prof-diff: raw: it has no symbols for (9.|100)% of its stacks'
	strip app
	prof-record -q -- ./app 0.2 | prof-symbolize -q -o stripped
	run -2 prof-diff stripped stripped
	assert_line --partial 'do not strip'
}

@test "budgets need no base" {
	sides
	run -0 prof-diff --budget '^(parse|print)$=55%' new
	assert_line --index 0 'pass: 1 budget is kept'
	run -1 prof-diff --budget 'run=70%' <new
	assert_line --regexp '^exceeded .* 80\.0% +budget +run=70%$'
	run -0 prof-diff --rate 10000 --budget 'parse=400ms' new
	run -1 prof-diff --rate 10000 --budget 'parse=200ms' --budget 'print=1s' base new
	assert_line --index 0 'regression: 1 budget is exceeded, 1 budget is kept'
	run -0 prof-diff --budget 'prase=5%' new
	assert_line 'No sampled function matches the budget prase=5%.'
}

@test "a budget that matches nothing warns on stderr, and fails under --strict" {
	sides
	run -0 --separate-stderr prof-diff --format json --budget 'prase=5%' new
	assert_regex "${stderr:?}" 'prase=5%'
	run -1 prof-diff --strict --budget 'prase=5%' new
	run -0 prof-diff --strict --budget 'parse=50%' new
}

@test "a budget that the samples cannot settle is inconclusive" {
	profile new 'main;parse 12' 'main;rest 188'
	run -3 prof-diff --budget 'parse=5%' new
	assert_line --regexp 'has 1 run and needs [0-9]{2} to judge the budget parse=5%'
	run -3 prof-diff --budget 'print=1%' new
	assert_line --partial 'needs 1000 to judge'
	run -3 prof-diff --rate 1000 --budget 'print=5ms' new
	assert_line --partial 'needs 400 to judge the budget print=5ms: record 2.0 times as much, by more runs or a higher rate.'
}

@test "the runs that a budget asks for settle it, at any rate" {
	for case in '1 30 29' '100 18 13' '10000 18 13'; do
		read -r scale noise needed <<<"$case"
		profile one "main;sleeper $((604 * scale))"
		run -3 prof-diff --rate $((1000 * scale)) --budget sleeper=590ms one
		assert_line "The new side has 1 run and needs $needed to judge the budget sleeper=590ms."
		mkdir "$scale"
		for ((i = 0; i < needed; i++)); do
			profile "$scale/$i" "main;sleeper $(((604 + (i % 2 ? -noise : noise)) * scale))"
		done
		run -1 prof-diff --rate $((1000 * scale)) --budget sleeper=590ms "$scale"
	done
}

@test "bad usage is refused" {
	sides
	run -2 prof-diff base
	assert_line --partial 'give BASE and NEW, or --budget'
	run -2 prof-diff base new new
	assert_line --partial 'in a folder'
	run -2 prof-diff --share base missing
	assert_line --partial 'missing: No such file'
	for budget in parse 'parse=5' '(=5%' 'parse=x%'; do
		run -2 prof-diff --budget "$budget" new
		assert_line --partial "bad --budget '$budget': "
	done
	run -2 prof-diff --budget 'parse=1s' new
	assert_line --partial --rate
}

@test "every format gives the effect and its interval" {
	need xmllint
	sides 'main;run;parse 6000'
	gate 1 --rate 1000 base new
	interval=$(jq -r '.changes[0] | "\(.low) \(.high)"' result |
		awk '{ printf "%+.1f%% to %+.1f%%", $1, $2 }')
	for format in text markdown junit; do
		run -1 prof-diff --rate 1000 --format $format -o $format base new
		run -0 grep -F -e "$interval" $format
		assert_line --index 0 --regexp '\+100\.0%'
	done
	assert_equal "$(xmllint --xpath 'string(//testcase[failure][last()]/@name)' junit)" 'parse (self)'
	assert_equal "$(xmllint --xpath '//testsuite/@failures = count(//failure)' junit)" true
	run -3 prof-diff --rate 1000 --format junit -o junit base /dev/null
	assert_equal "$(xmllint --xpath 'count(//error)' junit)" 1
}

@test "hostile names stay text in every format" {
	need xmllint cmark-gfm
	name=$'<b x="\'">&|`` *a* [l](u) \e[31m\xff'
	sides "main;$name 4000"
	for format in text markdown json junit; do
		run -1 prof-diff --rate 1000 --budget '<i>|_x_=1%' --format $format -o $format base new
		run -1 grep -aP '[^\x20-\x7e]' $format
	done
	shown='<b x="'\''">&|`` *a* [l](u) \x1b[31m\xff'
	assert_equal "$(xmllint --xpath 'string(//testcase[2]/@name)' junit)" "$shown (self)"
	assert_equal "$(jq -r '.changes[0].function[:12]' json)" "${shown:0:12}"
	{ echo '<page>' && cmark-gfm --unsafe -e table markdown && echo '</page>'; } >html
	assert_equal "$(xmllint --xpath 'string(//tbody/tr[2]/td[7])' html)" "$shown"
	assert_equal "$(xmllint --xpath 'count(//b | //i | //a | //em)' html)" 0
}

@test "twice as slow fails in any format, and twice as fast passes and is reported" {
	stream_of >once <<<'main|/app;compute|/app 1000'
	stream_of >twice <<<'main|/app;compute|/app 2000'
	gate 1 once twice
	assert_equal "$(jq .total.percent result)" 100
	gate 0 twice once
	assert_output 'faster self main;compute'
	prof-pprof -o once.pb.gz once
	gate 1 once.pb.gz twice
	assert_output 'slower self main;compute'
}

@test "namesakes are matched across checkouts and moved lines, and each answers for itself" {
	stream_of >base <<-'END'
		process|script|/old/orders.py:3 6000
		process|script|/old/emails.py:3 3000
		Cart.add|script|Cart.java:10 3000
		Cart.add|script|Cart.java:20 6000
		main|/old/app;run|/old/a.so.1 6000
		main|/old/app;run|/old/b.so.1 3000
	END
	sed 's/ 3000$/ 6000/; t; s/ 6000$/ 3000/' <<-'END' | stream_of >new
		process|script|/new/orders.py:5 6000
		process|script|/new/emails.py:9 3000
		Cart.add|script|Cart.java:14 3000
		Cart.add|script|Cart.java:27 6000
		main|/new/app2;run|/new/a.so.2 6000
		main|/new/app2;run|/new/b.so.2 3000
	END
	for side in base new; do
		mkdir $side.runs
		tee $side.runs/{1..5} <$side >/dev/null
	done
	gate 1 base.runs new.runs
	assert_equal "$(grep ^slower <<<"$output" | sort)" \
		"$(printf 'slower self %s\n' 'Cart.add (Cart.java:14)' 'main;run (b.so)' 'process (emails.py)' | sort)"
	run -1 prof-diff --budget '^process$=30%' new
	run -0 prof-diff --budget '^process .orders=15%' new
}

@test "namesakes of one file count as one if their order is in doubt" {
	printf '<lambda>|script|a.py:%s\n' '10 5' '20 5000' | stream_of >base
	printf '<lambda>|script|a.py:%s\n' '20 5000' '30 5' | stream_of >new
	gate 0 base new
	assert_output ''
}

@test "a script that was not seen, or only in part, never passes" {
	stream_of >native <<<'Py_RunMain|/usr/bin/python3.11 5000'
	run -3 prof-diff --budget '^render$=5%' native
	assert_output --partial 'record it with --lang auto'
	run -0 prof-diff --budget '^Py_RunMain$=6s' native
	printf '%s\n' 'render|script|a.py:1 4000' '[script frames missed];f|/usr/bin/python3 1000' | stream_of >missed
	run -3 prof-diff missed missed
	assert_output --partial '20% of its stacks under [script frames missed]'
}

@test "interrupts count in the total, and no function is blamed for them" {
	local entry
	for entry in asm_sysvec_reschedule_ipi asm_common_interrupt el0t_64_irq el1_irq; do
		profile base 'main;parse 9000' "main;parse;$entry;irqentry_exit 20" 'main;print 1000'
		profile new 'main;parse 9000' "main;parse;$entry;irqentry_exit 400" 'main;print 1000'
		gate 0 --rate 1000 base new
		assert_output ''
	done
	profile new 'main;parse 9000' "main;parse;$entry;irqentry_exit 10000" 'main;print 1000'
	gate 1 --rate 1000 base new
	assert_output --regexp '^slower total [^[:cntrl:]]*$'
	profile new 'main;parse 9000' 'main;parse;asm_exc_page_fault;irqentry_exit 400' 'main;print 1000'
	gate 1 --rate 1000 base new
	assert_line --regexp '^slower self .*asm_exc_page_fault;irqentry_exit$'
}

@test "the same work at 100 Hz and at 1,000 Hz passes" {
	synthesize --rate 100 --samples 1000 --stacks 1 -o slow
	synthesize --rate 1000 --samples 10000 --stacks 1 -o fast
	gate 0 slow fast
	assert_equal "$(jq .total.percent result)" 0
	gate 0 fast slow
}

# scripted_gate STATUS 'BASE COUNTS' 'NEW COUNTS': examples/gate.sh with a recorder in whose runs
# `work` has those numbers of samples, in turn. The recorder's arguments are left in `arguments`.
scripted_gate() {
	mkdir -p bin
	tr ' ' '\n' <<<"$2" >old.counts
	tr ' ' '\n' <<<"$3" >new.counts
	cat >bin/prof-record <<-'END'
		#!/bin/bash
		echo "$*" >arguments
		echo "main;work $(sed -i -e '1{w /dev/stdout' -e 'd}' "${*: -1}.counts")"
	END
	chmod +x bin/prof-record
	rm -rf gate
	PATH=$PWD/bin:$PATH RUNS=5 run "-$1" "$ROOT/examples/gate.sh" gate old new --rate 1000
}

@test "the example script passes only what it has decided, and records scripts" {
	scripted_gate 0 '1000 1001 999 1000 1000' '1000 1001 999 1000 1000'
	assert_equal "$(<arguments)" '-q -F 999 --mode cpu --lang auto -- sh -c new'
	MODE=wall RUNTIME='' scripted_gate 3 '850 1150 1000 900 1100' '977 1322 1150 1035 1265'
	assert_line --partial 'record more runs'
	grep -q inconclusive gate/diff.md
	assert_equal "$(<arguments)" '-q -F 999 --mode wall -- sh -c new'
}

@test "the example script blames a slowdown, and leaves a differential flame graph" {
	need xmllint
	scripted_gate 1 '1000 1001 999 1000 1000' '2000 2001 1999 2000 2000'
	assert_line --regexp '^slower .* self +work$'
	run -0 xmllint --noout gate/diff.svg gate/diff.xml
	run -0 grep -l work gate/diff.{svg,xml,md}
	assert_equal "${#lines[@]}" 3
	run -2 "$ROOT/examples/gate.sh" failing true false
	assert_line --partial 'run 1 failed: false'
}

@test "neither the gate nor the page compares how the kernel waits" {
	for count in 1000 4000; do
		assemble "$PRELUDE" 'SYMBOLS 1 1 1 0 0 0 0' 'STRING "schedule"' 'STRING "io_schedule"' \
			'FRAME 1 0 0' 'SYMBOLS 2 1 2 0 0 0 0' 'FRAME 1 0 0' 'SYMBOLS 3 1 3 0 0 0 0' \
			"SAMPLES 1 3 16 0 0 0 2 1 2 +1000 $count" "SAMPLES 1 3 16 0 0 1 1 3 +1000 $((5000 - count))" \
			'END 9000000 0 5000 5000000 0 0 0 0' >$count.samples
	done
	run -0 prof-diff 1000.samples 4000.samples
	prof-html --diff 1000.samples -o page.html 4000.samples
	grep -qF "${lines[0]}" page.html
}

@test "a wall recording is equal to its own export, with or without states" {
	scenario >wall <<-'EOF'
		thread 1 1 app
		blocked:futex 3000 main;lock|/lib/libc.so.6;futex|[kernel];schedule|[kernel]
		running 20 main;lock|/lib/libc.so.6;futex|[kernel];schedule|[kernel]
		running 1000 main;parse
	EOF
	for export in prof-fold 'prof-fold --annotate' prof-pprof 'prof-decode --text' cat; do
		$export wall >exported
		gate 0 --rate 1000 wall exported
		assert_output ''
		gate 0 --rate 1000 exported wall
		assert_output ''
	done
}
