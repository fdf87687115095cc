#!/usr/bin/env bats
# prof-flame: the still picture as xmllint reads it, and the living one in Chromium.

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
	prof-flame -o a.svg "$TOUR"
	heading a.svg
	assert_line --index 0 './app --serve'
	assert_line --index 1 '2,015 samples, 15.3 ms of wall-clock time'
	assert_line --index 2 --regexp '3 samples lost .*1 stack truncated .*1 stack stitched'
	small | prof-flame --title 'Night run' >a.svg
	heading a.svg
	assert_output $'Night run\n1,000 samples'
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
	browse a.svg <<-'EOF'
		script "[...document.querySelectorAll('#boxes rect')].map(box => box.classList[0]).join()"
		hover shrunk
		text '#tooltip'
		type /vanished
		text '#matched'
	EOF
	assert_line --index 0 'same,new,more3,less2,same,gone'
	assert_line --index 1 --partial 'Before: 200 samples, 40.0% / After: 150 samples, 30.0% / Change: −25.0%'
	assert_line --index 2 'Matched 20.0% (100 samples) → 0.0% (0 samples)'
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

@test "in Chromium: point, zoom, search, reload and reset" {
	small | prof-flame >a.svg
	browse a.svg <<-'EOF'
		widths
		hover parse
		text '#tooltip'
		zoom parse
		widths
		type /lex
		text '#matched'
		reload
		widths
		text '#matched'
		zoom main
		script "document.querySelectorAll('.match').length"
		click '#reset'
		widths
		script "document.querySelectorAll('.match').length"
		zoom run
		type '/^(main|LEX|eval)$'
		text '#matched'
		escape
		widths
		type '/nothing('
		text '#matched'
	EOF
	whole='all=100 idle=10 main=90 parse=60 run=30 lex=40 eval=20 lex=10'
	assert_output "$whole
parse600 samples, 60.0% of all / Self: 200 samples, 20.0% / user
all=100 main=100 parse=100 lex=67
Matched 50.0% (500 samples), 66.7% of this view
all=100 main=100 parse=100 lex=67
Matched 50.0% (500 samples), 66.7% of this view
2
$whole
0
Matched 90.0% (900 samples), 100.0% of this view
$whole
No match"
}

@test "in Chromium: what is too narrow to draw is still found, and can be zoomed to" {
	{ echo 'main;wide 1000000' && printf 'main;narrow%02d;needle 500\n' {1..20}; } | prof-flame >a.svg
	browse a.svg <<-'EOF'
		widths
		type /needle
		text '#matched'
		click .crowd.hides-match
		widths
		open a.svg#zoom=9.3.1
		widths
	EOF
	assert_line --index 0 'all=100 main=100 wide=99'
	assert_line --index 1 'Matched 1.0% (10,000 samples)'
	assert_line --index 2 --regexp '^all=100 main=100( narrow[^ ]*=5){20}( needle=5){20}$'
	assert_line --index 3 'all=100 main=100 wide=99'
}

@test "in Chromium: a tall graph keeps its root and its heading in sight" {
	synthesize --depth 200 --stacks 3 | prof-flame >a.svg
	in_sight="['#boxes rect', '#title'].map(it => document.querySelector(it).getBoundingClientRect())"
	in_sight+=".every(it => it.top >= 0 && it.bottom <= innerHeight && it.right <= innerWidth)"
	browse a.svg <<-EOF
		settle
		script "$in_sight"
		resize 700 500
		settle
		script "$in_sight"
	EOF
	assert_output $'True\nTrue'
}

@test "a graph of many stacks stays valid, with a bounded number of boxes" {
	need xmllint
	synthesize --stacks 30000 --samples 30000 --depth 25 | prof-flame >a.svg
	xmllint --noout a.svg
	assert_between "$(boxes a.svg | wc -l)" 500 10000
	browse 'a.svg#search=^function0$' <<<"text '#matched'"
	assert_output 'Matched 100.0% (30.0 s)'
}

@test "hostile names stay text, with and without script" {
	need xmllint
	hostile -o a.samples
	for option in --reverse --diff=a.samples --by-tid; do
		prof-flame "$option" --title $'</title><script>alert(1)</script>\e\xff' -o a.svg a.samples
		assert_printable a.svg
		assert_equal "$(xmllint --xpath 'count(//*[local-name()="script"])' a.svg)" 1
	done
	printf '%s 1\n' '<img src=x onerror=alert(1)>]]></script>' $'"\e[31m\xff' | prof-flame >b.svg
	browse a.svg <<-'EOF'
		text '#title'
		open b.svg
		hover '<img src=x onerror=alert(1)>]]></script>'
		text '#tooltip b, #boxes text'
		type '/<img'
		text '#matched'
	EOF
	assert_line --index 0 '</title><script>alert(1)</script>\x1b\xff'
	assert_line --index 1 'all | "\x1b[31m\xff | <img src=x onerror=alert(1)>]]></script> | <img src=x onerror=alert(1)>]]></script>'
	assert_line --index 2 'Matched 50.0% (1 sample)'
}

@test "--diff says so if the base has no names" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q -o raw.samples -- ./app 0.1
	prof-symbolize -q -o named.samples raw.samples
	run -0 prof-flame --diff raw.samples -o out.svg named.samples
	assert_output --regexp 'raw.samples: .*through prof-symbolize'
}
