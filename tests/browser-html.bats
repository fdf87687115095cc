#!/usr/bin/env bats
# prof-html in Chromium, by real clicks and keys. prof-top and prof-filter judge the numbers.
# shellcheck disable=SC2016,SC2154

load helpers
load views

@test "a CPU profile: every view agrees, as a range, threads and functions are chosen" {
	record_tangle
	prof-html -o page.html tangle.samples
	judge page.html <<-'EOF'
		agree tangle.samples
		agree_on_graph tangle.samples
		press 2
		agree_on_graph tangle.samples
		press 1 l DOWN DOWN
		agree tangle.samples
		drag '#ruler' 0.2 0.6
		agree tangle.samples --time
		agree_on_graph tangle.samples --time
		script "location.hash"
		reload
		agree tangle.samples --time
		back
		agree tangle.samples
	EOF
	assert_line --index 0 --regexp '^[1-9][0-9]* functions, [1-9][0-9]* threads, [0-9]+ calls, [1-9][0-9]* lines'
	assert_line --index 1 --regexp '^[2-6] boxes'
	assert_line --index 6 --partial 'range='
}

@test "a wall profile: states, labels and threads narrow every view" {
	synthesize --wall --threads 6 --processes 2 --labels 3 --stacks 200 --samples 5000 --functions 40 >wall.samples
	prof-html -o page.html wall.samples
	label=$(prof-decode --json wall.samples | jq -r '.labels | to_entries[0] | select(.) | "\(.key)=\(.value)"' | sed -n 1p)
	tid=$(prof-top --json --by thread wall.samples | jq '.[0].tid')
	judge page.html <<-EOF
		agree wall.samples
		click '[data-key=blocked]'
		agree wall.samples --state=blocked
		escape
		open 'page.html#label=$label'
		agree wall.samples '--label=$label'
		escape
		click '#tracks .level1 .id' $tid
		agree wall.samples --tid=$tid
	EOF
	assert_line --index 3 --partial ' 1 threads'
}

@test "a range takes only its own part of a long wait" {
	prof-record -q --mode wall -- sleep 2 | prof-symbolize -q -o sleep.samples
	prof-html -o page.html sleep.samples
	judge page.html <<-'EOF'
		drag '#ruler' 0.52 0.55
		agree sleep.samples --time
	EOF
	assert_line --index 0 --regexp '^[1-9][0-9]* functions'
}

@test "imported, differential and empty profiles" {
	printf 'main;parse 6000\nmain;print 4000\n' >base.folded
	printf 'main;parse 19000\nmain;print 4000\nmain;check 500\n' >new.folded
	prof-pprof "$TOUR" >tour.pb.gz
	prof-html -o folded.html new.folded
	prof-html -q -o pprof.html tour.pb.gz
	prof-html --share --diff base.folded -o diff.html new.folded
	prof-filter --pid 1 -o empty.samples "$TOUR"
	prof-html -o empty.html empty.samples
	judge folded.html <<-'EOF'
		agree new.folded
		open pprof.html
		agree tour.pb.gz
		open diff.html
		agree_on_change base.folded new.folded
		text '#findings'
		open empty.html
		agree empty.samples
	EOF
	assert_line --index 3 --partial parse
	assert_line --index 4 '0 functions, 0 threads'
}

@test "focus, hide, search and copy work by keyboard, and at 390 pixels nothing overflows" {
	printf 'main;parse;lex 60\nmain;print;lex 30\nmain;print 10\n' >in.folded
	prof-html -o page.html in.folded
	judge page.html <<-'EOF'
		press / p r i n t ENTER
		text '#matched'
		press DOWN c / END
		paste
		script "document.querySelector('#search').value"
		escape
		click '#functions .function' print
		press f
		script "document.querySelector('#total').dataset.weight"
		escape
		click '#functions .function' lex
		press h
		text '#functions .function'
		emulate 390 800
		script "document.documentElement.scrollWidth"
	EOF
	assert_line --index 0 --partial 40.0%
	assert_line --index 1 printprint
	assert_line --index 2 40
	assert_line --index 3 'parse | print | main'
	assert_between "${lines[4]}" 300 390
}

@test "hostile names and source stay text, and the page makes no request" {
	printf '%s\n' '// </script><img src=x onerror=alert(1)>' \
		'int main(void) { for (volatile long i = 0; i < 2e8; i++); } // <i>' >'<b>.c'
	cc -g -o program '<b>.c'
	prof-record -q -- ./program | prof-symbolize -q | prof-html -o source.html
	hostile | prof-html -o page.html
	assert_printable page.html
	judge page.html <<-'EOF'
		press l DOWN DOWN 2 3
		script "document.querySelectorAll('img, i:not([class]), script:not(body > script)').length"
		script "performance.getEntriesByType('resource').length"
		open source.html
		script "document.querySelectorAll('img, i:not([class])').length"
		text '#source'
	EOF
	assert_equal "${lines[*]:0:3}" '0 0 0'
	assert_line --index 3 --partial 'i++); } // <i>'
}

@test "only the source of sampled functions goes in, and only from where source is expected" {
	mkdir project elsewhere
	{
		echo 'int main(void) { for (volatile long i = 0; i < 2e8; i++); } // sampled'
		printf '\n%.0s' {1..99}
		echo '// far away'
	} >elsewhere/work.c
	cc -g -o program "$PWD/elsewhere/work.c"
	prof-record -q -- ./program | prof-symbolize -q -o project/in.samples
	cd project
	prof-html -q -o refused.html in.samples
	prof-html -q --source-dir ../elsewhere -o allowed.html in.samples
	prof-html -q --source-dir ../elsewhere --no-source -o none.html in.samples
	judge allowed.html <<-'EOF'
		text '#source'
		open refused.html
		text '#source'
		open none.html
		text '#source'
	EOF
	assert_line --index 0 --partial '// sampled'
	refute_output --partial 'far away'
	assert_line --index 1 --partial "outside the project's folder"
	refute_line --index 2 --partial '// sampled'
}
