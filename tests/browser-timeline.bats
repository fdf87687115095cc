#!/usr/bin/env bats
# The timeline of prof-html's page in a browser: ranges, time order, and programs.

load helpers
load views

sleeper() {
	scenario <<-'EOF' | prof-html -q -o page.html
		thread 1 1 app
		running 5 main;start
		blocked:read 1995 main;fetch;vfs_read|[kernel.kallsyms]
		blocked:futex 2000 main;join
		thread 1 2 helper
		blocked:futex 4000 idle
	EOF
}

build() {
	scenario <<-'EOF' | prof-html -q -o page.html
		process 10 /bin/make 0 100 'make all'
		process 21 /lib/cc1 10 40 'cc1 -O2 -g src/lex.c'
		process 22 /lib/cc1 50 100 'cc1 -O2 -g src/parse.c'
		process 31 /bin/postgres 5 100 'postgres: walwriter'
		process 32 /bin/postgres 2 100 'postgres: checkpointer'
		thread 10 10 make
		running 35 main
		thread 21 21 cc1 10
		running 30 main
		thread 22 22 cc1 69
		running 31 main
		thread 31 31 postgres 5
		running 3 main
		thread 32 32 postgres 2
		running 1 main
	EOF
}

@test "time order has just the part of a long wait that is in the range, and Backspace zooms out" {
	sleeper
	browse 'page.html#graph=time&threads=0&range=1.1..1.2' <<-'EOF'
		hover_at '#boxes' 0.5 10
		text '#tooltip'
		hover_at '#boxes' 0.5 50
		text '#tooltip b'
		press g BACKSPACE
		text .condition
		press BACKSPACE BACKSPACE BACKSPACE
		script location.hash
	EOF
	assert_output 'app 1100.0% (100 ms, 100 samples) / blocked for 100.0% of its time
fetch
0.95 to 1.35 s | app 1
#graph=time'
}

@test "a range can be typed end by end and in any unit, what is no time is said to be none, and Esc leaves only the box" {
	sleeper
	browse 'page.html#range=1..2&state=blocked' <<-'EOF'
		click '#from'
		press END BACKSPACE 2 TAB 3 ENTER
		script location.hash
		retype '#from' 500ms
		retype '#to' 1,5
		script location.hash
		retype '#to' 0m2s500ms
		script location.hash
		retype '#to' 1,500
		text '#range-problem'
		retype '#to' 2x
		text '#range-problem'
		retype '#to' 0.1
		text '#range-problem'
		escape
		script "[location.hash, to.value, document.querySelector('#range-problem').textContent].join()"
	EOF
	assert_output '#range=2..3&state=blocked
#range=0.5..1.5&state=blocked
#range=0.5..2.5&state=blocked
“1,500” is not a time such as 1.5, 500ms or 1m30s.
“2x” is not a time such as 1.5, 500ms or 1m30s.
The end must come after the start.
#range=0.5..2.5&state=blocked,2.5,'
}

@test "a track tells its time, state and call to the pointer, and a click selects it and keeps the range" {
	sleeper
	browse 'page.html#range=0.5..3' <<-'EOF'
		hover_at '#tracks-1 canvas' 0.25 10
		text '#tooltip'
		hover_at '#tracks-0 canvas' 0.75 10
		text '#tooltip'
		click_at '#tracks-1 canvas' 0.25 10
		script location.hash
	EOF
	assert_line --index 0 --regexp '^(0\.99|1\.00)[0-9] sblocked in read / in fetch / from main$'
	assert_line --index 1 --partial ' s2 blocked / app 1: blocked in futex / in join'
	assert_line --index 2 '#range=0.5..3&threads=0&select=fetch'
}

@test "programs total their processes, and rows are told apart, follow the range, and can be sorted, searched and chosen" {
	build
	rows="[...document.querySelectorAll('#tracks .label')].map(it => [...it.children].map(cell => cell.textContent).filter(Boolean).join(' ')).join(' | ')"
	browse page.html <<-EOF
		resize 1920 1300
		script "$rows"
		go '#range=0.02..0.045'
		text '#tracks :is(.program, .process) .name'
		go '#'
		choose '#rank' start
		text '#tracks .process .id'
		click '#tracks .program .name' cc1
		text '#total'
		press o
		text '#tracks .process .id'
		escape
		type pcheckp
		press ENTER
		text '.condition, #row-status'
	EOF
	assert_line --index 0 "5 processes 0.0000 – 0.1000 s 100 ms | cc1 2 processes 0.0100 – 0.1000 s 61.0 ms | \
cc1 22 … parse.c 0.0500 – 0.1000 s 31.0 ms | cc1 21 … lex.c 0.0100 – 0.0400 s 30.0 ms | make 10 all 0.0000 – 0.1000 s 35.0 ms | \
postgres 2 processes 0.0020 – 0.1000 s 4.00 ms | postgres 31 walwriter 0.0050 – 0.1000 s 3.00 ms | \
postgres 32 checkpointer 0.0020 – 0.1000 s 1.00 ms"
	assert_line --index 1 'make | cc1 | cc1 | cc1 | postgres | postgres | postgres'
	assert_line --index 2 '10 | 32 | 31 | 21 | 22'
	assert_line --index 3 '61.0 ms, 61 samples, 61.0% of all'
	assert_line --index 4 '10 | 32 | 31'
	assert_line --index 5 'postgres · pid 32 · 1.00 ms, 1.0% of the whole profile · 0.0020 – 0.1000 s · postgres: checkpointer | postgres 32'
}
