#!/usr/bin/env bats
# Single waits, which the stream has in pieces: prof-filter --longer, prof-top's columns, the page's list.

load helpers
load stream
load views

# A query that stalls once, in three pieces, among brief ones; and two waits of a thread that a brief run parts.
stalls() {
	scenario <<-'EOF'
		thread 1 1 app
		blocked:read 1 main;query
		running 0.002 main
		blocked:read 15 main;query
		blocked:read 15 main;query
		blocked:read 10 main;query
		running 0.002 main
		blocked:read 2 main;query
		runnable 25 main;query
		thread 1 2 helper
		blocked:futex 12 work;idle
		running 0.002 work
		blocked:futex 12 work;idle
	EOF
}

# waits ARGUMENT...: each function that has waits, with their number and the longest in milliseconds.
waits() {
	prof-top --json --sort total "$@" |
		jq -r '.[] | select(.waits > 0) | "\(.function):\(.waits):\(.longest_wait / 1e6)"' | xargs
}

@test "prof-top counts a wait in pieces once, and gives its whole length" {
	stalls >in.samples
	assert_equal "$(waits in.samples)" 'main:4:40 query:4:40 work:2:12 idle:2:12'
	run -0 prof-top --by thread in.samples
	assert_line --regexp '^ total +waits +longest +thread$'
	assert_line --regexp ' 68\.0 ms +4 +40\.0 ms +app-1/1$'
	run -0 prof-top <(prof-filter --state running in.samples)
	refute_output --partial longest
}

@test "--longer keeps a long wait whole, and does not add up separate ones" {
	stalls >in.samples
	assert_equal "$(prof-filter --longer 20ms in.samples | prof-fold -q --weight)" 'app;main;query 65000000'
	assert_equal "$(prof-filter --longer 20ms in.samples | waits)" 'query:2:40 main:2:40'
	assert_equal "$(prof-filter --longer 39ms in.samples | prof-fold -q)" 'app;main;query 40'
	assert_equal "$(prof-filter --longer 20ms --state blocked --time ..11ms in.samples | prof-fold -q --weight)" \
		'app;main;query 9998000'
	run -0 --separate-stderr prof-filter --longer 40ms in.samples -o none.samples
	assert_regex "${stderr:?}" 'no sample meets the conditions'
}

@test "a wait goes on through flushes and into the next file, but an estimate is none" {
	# piece ORIGIN FLAGS: ten seconds of one thread's wait, in two pieces.
	piece() {
		assemble "HEADER =0100000000000000 +0 +$1 0 5000000000 2 1 \"nanoseconds\" \"\" \"\" \"\" \"\" \"\" 0" \
			'THREAD +1 +1 0 0 =0100000000000000' "SAMPLES 1 3 $2 0 0 0 0 +5000000000" 'FLUSH 5000000000' \
			"SAMPLES 1 3 $2 0 0 0 0 +5000000000" 'FLUSH 10000000000' \
			"END 10000000000 0 2 10000000000 0 0 0 $(($2 / 4))"
	}
	for i in 0 1 2 3; do piece "$((i * 10 ** 10))" 0 >"$i.samples"; done
	assert_equal "$(prof-filter --longer 39s ./?.samples | waits)" '[unknown]:1:40000'
	assert_equal "$(waits 0.samples 2.samples)" '[unknown]:2:10000'
	assert_equal "$(piece 0 8 | waits)" ''
	piece 0 8 >estimates
	run -0 prof-filter --longer 4s -o out estimates
	assert_line --partial 'left out 10.0 s of estimated waiting'
	run -0 prof-filter --longer 4s --time ..2s -o out estimates
	assert_line --partial 'left out 2.00 s of estimated waiting'
	run -0 prof-filter --longer 4s --state runnable -o out estimates
	refute_line --partial 'left out'
	run -0 prof-filter --longer 6s -o out estimates
	refute_line --partial 'left out'
}

@test "--longer refuses samples without times" {
	run -2 prof-filter --longer 1ms -o out.samples <<<'main 1'
	assert_line --partial 'Leave --longer out'
}

@test "time without a waker is told apart by what the thread did" {
	scenario >in.samples <<-'EOF'
		thread 1 1 app
		blocked:epoll_pwait 80 main
		blocked:futex 70 main waker=holder:unlock
		blocked:futex 60 main
		blocked:clock_nanosleep 50 main
		blocked:fdatasync 40 main
		blocked:recvfrom 30 main
		runnable 20 main
		running 10 main
	EOF
	run -0 jq -r '.[] | .label // .cause' <(prof-top --json --by label:waker in.samples)
	assert_output $'I/O or a timeout\nholder:unlock\nnot recorded, or a timeout\ntimer\ndisk I/O\nI/O\nrunnable\nrunning'
	run -0 prof-top --by label:waker in.samples
	assert_line --regexp ' 50\.0 ms +\[no waker\] timer$'
}

@test "the page lists the longest waits, and a click goes to one" {
	stalls | prof-html -q -o page.html
	browse page.html <<-'EOF'
		text '#waits .length'
		text '#waits button:first-child :is(.function, .detail)'
		click '#waits button:nth-child(3)'
		script '[to.value, document.querySelector("#name").textContent].join(" ")'
		text '#tracks .cursor .name'
		go search=idle
		text '#waits .length'
	EOF
	assert_output - <<-'EOF'
		40.0 ms | 25.0 ms | 12.0 ms | 12.0 ms | 2.00 ms
		query | from main, blocked in read, app
		0.012001 idle
		helper
		12.0 ms | 12.0 ms
	EOF
}

@test "tasks share a row of the page that opens, and each has its own track in a trace" {
	{
		printf '%s\n' 'thread 1 1 app' 'running 50 main'
		for task in {1..12}; do
			printf '%s\n' "thread 1 -1 app $task" "blocked:select $((task + 20)) serve task=$task"
		done
	} | scenario >in.samples
	assert_equal "$(prof-trace in.samples | jq -c '[.traceEvents[] | select(.ph == "B" and .name == "serve").ts] | sort')" \
		"[$(seq -s, 1000 1000 12000)]"
	prof-html -q -o page.html in.samples
	browse page.html <<-'EOF'
		text '#tracks :is(.name, .tasks .detail)'
		click '#waits button'
		text '#tracks .cursor .name'
		go 'process=task 7'
		text '#tracks :is(.name, .tasks .detail)'
	EOF
	assert_output - <<-'EOF'
		app | app | tasks | 12
		task 12
		app | tasks | 1 | task 7
	EOF
}

# rotated N LENGTH...: second N of a recording, with a wait of each length in milliseconds, 100 ms apart.
rotated() {
	local length gap=0 samples=() total=0
	for length in "${@:2}"; do
		samples+=("SAMPLES 1 3 32 0 0 0 0 +$((gap + length))000000 ${length}000000")
		gap=100 total=$((total + length))
	done
	assemble "HEADER =0100000000000000 +0 +$(($1 * 10 ** 9)) 0 1000000 2 1 \"nanoseconds\" \"\" \"\" \"\" \"\" \"\" 0" \
		'THREAD +1 +1 0 0 =0100000000000000' "${samples[@]}" "END 1000000000 0 $(($# - 1)) ${total}000000 0 0 0 0"
}

@test "rotated files give the same waits in any order, and a pipe that goes back invents none" {
	rotated 0 300 600 >a
	rotated 1 200 >b
	rotated 2 250 >c
	stalls >other
	for order in 'c b a' 'b a c' 'a c b'; do
		read -ra files <<<"$order"
		assert_equal "$(waits "${files[@]}")" '[unknown]:3:800'
		assert_equal "$(prof-filter --longer 250ms "${files[@]}" | waits)" '[unknown]:2:800'
		cmp <(prof-html -q "${files[@]}") <(prof-html -q a b c)
	done
	assert_equal "$(prof-filter --longer 250ms b other a | waits)" '[unknown]:2:800'
	assert_equal "$(cat b other c | prof-filter --longer 50ms | waits)" '[unknown]:2:250'
	run -2 bash -c 'cat c b a | prof-filter --longer 250ms -o out'
	assert_line --partial 'a recording goes back in time'
	assert_equal "$(cat c b a | waits 2>said)" '[unknown]:4:600'
	assert_equal "$(grep -c 'a recording goes back in time' said)" 1
}
