#!/usr/bin/env bats
# prof-flame: the still picture as xmllint reads it. browser-flame.bats has the living one.

load helpers
load views

small() {
	printf '%s\n' 'main;parse;lex 400' 'main;parse 200' 'main;run;lex 100' 'main;run;eval 200' 'idle 100'
}

# boxes FILE: a line for each box, with its colour, width in percent, y and tooltip.
boxes() {
	python3 - "$1" <<-'EOF'
		import sys, xml.etree.ElementTree as tree
		boxes = tree.parse(sys.argv[1]).findall(".//*[@id='boxes']/{*}rect")
		for box in boxes:
		    share = 100 * (float(box.get("width")) + 1) / (float(boxes[0].get("width")) + 1)
		    print(box.get("class").split()[0], round(share), box.get("y"), box[0].text)
	EOF
}

# heading FILE
heading() {
	need xmllint
	run -0 xmllint --xpath '//*[@id="heading"]/*[local-name()="text"]/text()' "$1"
}

@test "without script, each box has its place, its width and a tooltip" {
	small | prof-flame >a.svg
	run -0 boxes a.svg
	assert_output 'thread 100 -18 all (1,000 samples, 100.0%)
user 10 -36 idle (100 samples, 10.0%)
user 90 -36 main (900 samples, 90.0%)
user 60 -54 parse (600 samples, 60.0%)
user 30 -54 run (300 samples, 30.0%)
user 40 -72 lex (400 samples, 40.0%)
user 20 -72 eval (200 samples, 20.0%)
user 10 -72 lex (100 samples, 10.0%)'
	small | tac | prof-flame | cmp - a.svg
}

@test "colours tell the kinds of frame apart" {
	prof-flame -o a.svg "$TOUR"
	run -0 boxes a.svg
	assert_line 'inlined 20 -90 next_token (3 samples, 3.00 ms, 19.6%)'
	assert_line --regexp '^jit .* JS:\*fib a;b '
	assert_line --regexp '^script .* Object#each '
	assert_line --regexp '^marker .* \[lost\] '
	assert_line --regexp '^blocked .* \[blocked in futex\] '
	assert_line --regexp '^blocked .* schedule '
	assert_line --regexp '^runnable .* \[runnable\] '
	echo 'write;vfs_write_[k] 1' | prof-flame -o a.svg
	run -0 boxes a.svg
	assert_line --regexp '^kernel .* vfs_write '
}

@test "the heading has the command or --title, the totals, and what was lost or cut" {
	scenario <<<$'thread 1 1 app\nrunning 5 main' | prof-flame -o a.svg
	heading a.svg
	assert_line --index 0 story
	assert_line --index 1 --regexp '^on stage · 20[0-9-]+ [0-9:]+ '
	prof-flame -o a.svg "$TOUR"
	heading a.svg
	assert_line --index 2 '2,015 samples, 15.3 ms of wall-clock time'
	assert_line --index 3 --regexp '3 samples lost .*1 stack truncated .*1 stack stitched'
	small | prof-flame --title 'Night run' >a.svg
	heading a.svg
	assert_output $'Night run\n1,000 samples'
}

@test "a picture says which process it is of, even under a title, and --by-pid gives each process its command" {
	scenario >a.samples <<-'EOF'
		process 10 /bin/postgres 0 9 'postgres: checkpointer'
		process 20 /bin/postgres 0 9 'postgres: walwriter'
		thread 10 10 postgres
		running 3 main
		thread 20 20 postgres
		running 1 main
	EOF
	prof-filter --pid 20 a.samples | TZ=UTC prof-flame -q --title Callers >a.svg
	heading a.svg
	assert_output 'Callers
postgres: walwriter
pid 20 · on stage · 2023-11-14 22:13:20 UTC
1 sample, 1.00 ms of wall-clock time'
	prof-flame -q --by-pid a.samples >a.svg
	run -0 boxes a.svg
	assert_line 'thread 75 -36 postgres-10 · postgres: checkpointer (3 samples, 3.00 ms, 75.0%)'
}

@test "namesakes have a box each, in a comparison too" {
	printf '%s\n' 'thread 1 1 app' 'running 3 process||orders.py|1' 'running 1 process||emails.py|1' | scenario >a.samples
	prof-flame --diff a.samples a.samples >a.svg
	run -0 boxes a.svg
	assert_line 'same 25 -36 process (emails.py) (1.00 ms → 1.00 ms, 25.0%)'
	assert_line 'same 75 -36 process (orders.py) (3.00 ms → 3.00 ms, 75.0%)'
}

@test "partial input is drawn, marked, and gives status 3" {
	run -3 prof-flame -o a.svg <(synthesize --partial)
	heading a.svg
	assert_output --partial '[partial]'
	run -3 prof-flame -o a.svg --diff <(synthesize --partial) <(synthesize)
	heading a.svg
	assert_output --partial 'Before: [partial]'
}

@test "--reverse gathers a leaf, and hangs its callers below" {
	small | prof-flame --reverse >a.svg
	run -0 boxes a.svg
	assert_line 'user 50 18 lex (500 samples, 50.0%)'
	assert_line 'user 40 36 parse (400 samples, 40.0%)'
	assert_line 'user 10 36 run (100 samples, 10.0%)'
}

@test "--no-comm, --by-pid and --by-tid choose the row of threads" {
	threads() {
		prof-flame -o a.svg "$@" "$TOUR" && boxes a.svg | sed -n 's/^thread .* -36 \(.*\) (.*/\1/p' | paste -sd,
	}
	assert_equal "$(threads)" 'app,worker 7'
	assert_equal "$(threads --no-comm)" ''
	assert_equal "$(threads --by-pid)" 'app-100,app-200,worker 7-100'
	assert_equal "$(threads --by-tid)" 'app-100/100,app-200/200,worker 7-100/101'
}

@test "--diff shows what grew, shrank, came and vanished" {
	printf '%s\n' 'grown 100' 'shrunk 200' 'steady.isra.0 100' 'vanished 100' >base
	printf '%s\n' 'grown 200' 'shrunk 150' 'steady 100' 'come 50' >new
	prof-flame --diff base new >a.svg
	run -0 boxes a.svg
	assert_output 'same 100 -18 all (500 samples → 500 samples, 100.0%)
new 5 -36 come (0 samples → 50 samples, 10.0%)
more3 30 -36 grown (100 samples → 200 samples, 40.0%)
less2 35 -36 shrunk (200 samples → 150 samples, 30.0%)
same 20 -36 steady (100 samples → 100 samples, 20.0%)
gone 10 -36 vanished (100 samples → 0 samples, 0.0%)'
}

@test "--share finds no change in a recording that is only longer" {
	small | awk '{ print $1, 3 * $2 }' >longer
	prof-flame --diff <(small) longer >amounts.svg
	prof-flame --diff <(small) --share longer >shares.svg
	assert_equal "$(boxes amounts.svg | cut -d' ' -f1 | sort -u)" more3
	assert_equal "$(boxes shares.svg | cut -d' ' -f1 | sort -u)" same
}

@test "a comparison that makes no sense is refused" {
	run -2 prof-flame --share "$TOUR"
	assert_line --partial '--share needs --diff'
	run -2 prof-flame --diff "$TOUR" --by-pid "$TOUR"
	assert_line --partial 'cannot match processes'
	run -2 prof-flame --diff <(small) "$TOUR"
	assert_line --partial 'cannot compare with'
	run -2 prof-flame --diff missing "$TOUR"
	assert_line --partial 'missing'
}

@test "no samples, and the deepest stack, give valid pictures" {
	need xmllint
	synthesize --samples 0 | prof-flame >empty.svg
	run -0 xmllint empty.svg
	assert_output --partial 'There is nothing to draw.'
	synthesize --depth 16384 --stacks 1 --samples 1 | prof-flame --no-comm >deep.svg
	assert_equal "$(boxes deep.svg | wc -l)" 16385
}

@test "--diff says so if the base has no names" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q -o raw.samples -- ./app 0.1
	prof-symbolize -q -o named.samples raw.samples
	run -0 prof-flame --diff raw.samples -o out.svg named.samples
	assert_output --regexp 'raw.samples: .*through prof-symbolize'
}
