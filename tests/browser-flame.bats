#!/usr/bin/env bats
# The picture of prof-flame in a browser, by real clicks and keys.

load helpers
load views

small() {
	printf '%s\n' 'main;parse;lex 400' 'main;parse 200' 'main;run;lex 100' 'main;run;eval 200' 'idle 100'
}

@test "point, zoom, search, reload and reset" {
	small | prof-flame >a.svg
	browse a.svg <<-'EOF'
		widths
		hover parse
		text '#tooltip'
		zoom parse
		widths
		type /lex
		text '#matched'
		wait "location.hash.endsWith('lex')"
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

@test "what is too narrow to draw is still found, and can be zoomed to" {
	{ echo 'main;wide 1000000' && printf 'main;narrow%02d;needle 500\n' {1..20} && echo 'main;wide;speck 1'; } | prof-flame >a.svg
	browse a.svg <<-'EOF'
		widths
		type /needle
		text '#matched'
		click .crowd.hides-match
		widths
		open a.svg#zoom=99.3-1
		widths
		type /speck
		script "document.querySelectorAll('.hides-match').length"
	EOF
	assert_line --index 0 'all=100 main=100 wide=99'
	assert_line --index 1 'Matched 1.0% (10,000 samples)'
	assert_line --index 2 --regexp '^all=100 main=100( narrow[^ ]*=5){20}( needle=5){20}$'
	assert_line --index 3 'all=100 main=100 wide=99'
	assert_line --index 4 1
}

@test "the root, a box that is zoomed to and a deep match all stay in sight, and Back undoes a zoom" {
	echo "$(seq -s ';' -f 'f%g' 200) 1" | prof-flame --title "$(seq -s ' ' 30)" >a.svg
	browse a.svg <<-'EOF'
		legible '#boxes text'
		type /f150
		legible '#boxes text'
		zoom f150
		resize 700 300
		settle
		legible '#boxes text'
		press BACKSPACE
		script "location.hash.split('.').length"
		back
		back
		script location.hash
		escape
		resize 390 700
		legible '#title'
	EOF
	assert_line --index 0 --regexp '^all \| f1 \| '
	assert_line --index 1 --partial ' f150 '
	assert_line --index 2 --partial ' f150 '
	assert_line --index 3 149
	assert_line --index 4 '#search=f150'
	assert_line --index 5 "$(seq -s ' ' 30)"
}

@test "the script draws the boxes of the still picture, and what is nearly always blocked has the colour of waiting" {
	{
		printf '%s\n' 'thread 1 1 app' 'blocked:read 999 main;wait' 'running 1 main;wait' 'blocked:read 50 main;half' 'running 50 main;half'
		printf 'running 0.5 main;many;f%s\n' {1..400}
	} | scenario | prof-flame -q --no-comm >a.svg
	sed '/<script>/,/<\/script>/d' a.svg >still.svg
	shapes="[...document.querySelectorAll('#boxes :is(rect, path)')].map(it => (it.classList[0] ?? 'bar') + Math.round(it.getBBox().width / 4)).join(' ')"
	browse a.svg <<-EOF
		resize 1200 800
		script "$shapes"
		open still.svg
		script "$shapes"
	EOF
	assert_line --index 0 'thread294 bar237 user294 bar237 user22 bar11 user45 blocked226 blocked11 crowd15 crowd15 crowd15 blocked226'
	assert_line --index 1 "${lines[0]}"
}

@test "a graph of many stacks stays valid, with a bounded number of boxes" {
	need xmllint
	synthesize --stacks 30000 --samples 30000 --depth 25 | prof-flame >a.svg
	xmllint --noout a.svg
	assert [ "$(grep -c '^<rect' a.svg)" -ge 500 ]
	assert [ "$(grep -c '^<rect' a.svg)" -le 10000 ]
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

@test "a comparison has its colours, and both sides in tooltips and searches" {
	printf '%s\n' 'grown 100' 'shrunk 200' 'steady.isra.0 100' 'vanished 100' >base
	printf '%s\n' 'grown 200' 'shrunk 150' 'steady 100' 'come 50' | prof-flame --diff base >a.svg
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
