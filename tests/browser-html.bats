#!/usr/bin/env bats
# The page of prof-html in a browser, by real clicks and keys. browser-sums.bats judges its numbers.
# shellcheck disable=SC2016,SC2154

load helpers
load views

@test "focus, hide, search and copy work by keyboard, and at 390 pixels nothing overflows" {
	printf 'main;parse;lex 60\nmain;print;lex 30\nmain;print 10\n' >in.folded
	prof-html -o page.html in.folded
	browse page.html <<-'EOF'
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
		resize 390 800
		script "document.documentElement.scrollWidth"
	EOF
	assert_line --index 0 --partial 40.0%
	assert_line --index 1 printprint
	assert_line --index 2 40
	assert_line --index 3 'parse | print | main'
	assert [ "${lines[4]}" -ge 300 ]
	assert [ "${lines[4]}" -le 390 ]
}

@test "hostile names and source stay text, and the page makes no request" {
	printf '%s\n' '// </script><img src=x onerror=alert(1)>' 'int main(void) { i++; } // <i>' >'<b>.c'
	printf '%s\n' 'thread 1 1 app' "running 1 'main|/app|$PWD/<b>.c|2'" | scenario | prof-html -o source.html
	hostile | prof-html -o page.html
	assert_printable page.html
	browse page.html <<-'EOF'
		press l DOWN DOWN 2 3
		script "document.querySelectorAll('img, i:not([class]), script:not(body > script)').length"
		script "performance.getEntriesByType('resource').length"
		open source.html
		script "document.querySelectorAll('img, i:not([class])').length"
		text '#source'
	EOF
	assert_equal "${lines[*]:0:3}" '0 0 0'
	assert_line --index 3 --partial 'i++; } // <i>'
}

@test "only the source of sampled functions goes in, and only from where source is expected" {
	mkdir project elsewhere
	{
		echo 'int main(void) {} // sampled'
		printf '\n%.0s' {1..99}
		echo '// far away'
	} >elsewhere/work.c
	printf '%s\n' 'thread 1 1 app' "running 1 main|/app|$PWD/elsewhere/work.c|1" | scenario >project/in.samples
	cd project
	prof-html -q -o refused.html in.samples
	prof-html -q --source-dir ../elsewhere -o allowed.html in.samples
	prof-html -q --source-dir ../elsewhere --no-source -o none.html in.samples
	browse allowed.html <<-'EOF'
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

@test "a search takes brackets as text, finds modules and files, and brings a deep function into view" {
	scenario <<-EOF | prof-html -q -o page.html
		thread 1 1 app
		running 1 main|/app;[kernel]
		running 2 [truncated];parse|/app|src/parse.c|3
		running 4 'main|/app;name[abi:cxx11]()|/app|src/parse.c|9'
		running 8 main|/app;copy|/usr/lib/libc.so.6
		running 85 $(seq -s ';' -f 'f%g' 90)
	EOF
	for query in '[kernel]' '[truncated]' '[abi:cxx11]' '[lost]' 'operator||' 'copy|[kernel]' '^(copy|parse)$' \
		parse parse.c file:parse libc module:app; do
		printf '%s\n' "type '/$query'" "text '#matched'" escape
	done >steps
	printf '%s\n' 'type /f80' "script \"Math.round((graph.scrollTop + graph.clientHeight / 2) / 20)\"" >>steps
	browse page.html <steps
	assert_equal "$(cut -d' ' -f1 <<<"$output" | paste -sd' ')" '1.0% 2.0% 4.0% No No 9.0% 10.0% 2.0% 6.0% 6.0% 8.0% 15.0% 80'
}

@test "the page opens on an own function of a thread that works, and tells namesakes apart" {
	scenario <<-'EOF' | prof-html -q -o page.html
		thread 1 1 app
		running 30 'process||orders.py|1;dumps||/usr/lib/python3.11/json/__init__.py|1'
		running 20 process||emails.py|1
		thread 1 2 idler
		blocked:futex 50 idle||pool.py|1
	EOF
	browse page.html <<-'EOF'
		text '#name'
		press m
		text '#functions .function'
		choose '#modules' pool.py
		text .condition
	EOF
	assert_output 'process (orders.py)
idle | process (orders.py) | process (emails.py)
hidden: pool.py'
}

@test "what the user calls own code or hides, prof-report's page does too" {
	printf '%s\n' 'thread 1 1 app' 'running 1 main|/app;glue|/app|glue.c|1;zip|/usr/lib/libz.so;copy|/usr/lib/libc.so' |
		scenario | prof-report -q -o out --own-module libz --hide-module glue
	browse out/index.html <<-'EOF'
		text '#functions .function'
		press m
		text '#functions .function'
	EOF
	assert_output $'copy | main | zip\nzip | main'
}

@test "long names keep what tells them apart, in a table of page faults at any width and among callers" {
	for caller in __introsort_loop __final_insertion_sort __heap_select; do
		for type in _Iter_less_iter _Iter_comp_iter; do
			echo "main;void std::__detail::$caller<$(printf 'std::allocator<long>, %.0s' {1..4})$type>(int*);leaf 1234567"
		done
	done >new.folded
	printf '%s\n' 'HEADER =0100000000000000 +0 +0 0 1234567 1 0 "faults" "" "" "" "" "" 0' 'STRING "allocate_the_arena"' \
		'THREAD +1 +1 0 0 =0100000000000000' 'FRAME 0 0 0' 'SYMBOLS 1 1 1 0 0 0 0' 'SAMPLES 1 1 0 0 0 0 1 1 +0' \
		'END 0 0 1 1234567 0 0 0 0' | "$ROOT/tests/assemble.py" >faults.samples
	prof-html --diff faults.samples -o faults.html faults.samples
	prof-html -o page.html new.folded
	browse faults.html <<-'EOF'
		legible '#functions .function'
		resize 960 800
		legible '#functions .function'
		resize 390 1600
		legible '#functions .function'
		resize 1280 1200
		open page.html#select=leaf
		legible '#callers .function'
		resize 390 1600
		legible '#functions .core'
	EOF
	assert_equal "$(head -n 3 <<<"$output" | uniq)" allocate_the_arena
	assert_equal "$(tr '|' '\n' <<<"${lines[3]}" | grep -oE '__[a-z_]+<\.\._Iter_[a-z_]+\.\.>' | sort -u | wc -l)" 6
	assert_line --index 4 --partial '__final_insertion_sort | __final_insertion_sort'
}

@test "the source has bars in proportion, keeps its margin and its file's name in sight, and can be widened" {
	{
		printf 'int cool; // %0300d\nint hot;\n' 0
		printf 'int more;\n%.0s' {1..99}
	} >work.c
	{
		printf '%s\n' 'thread 1 1 app' 'running 13 main|/app|work.c|1' 'running 18 main|/app|work.c|2'
		printf 'running 0.01 main|/app|work.c|%s\n' {3..100}
	} | scenario | prof-html -q -o page.html
	bars="[...document.querySelectorAll('.line .margin')].slice(0, 2).map(it => Math.round(it.offsetWidth * parseFloat(it.parentNode.style.getPropertyValue('--heat')) / 100))"
	browse page.html <<-EOF
		script "(bars => Math.round(18 * bars[0] / bars[1]))($bars)"
		script "void source.scrollTo(400, 0)"
		legible '.hottest .margin'
		script "void source.scrollTo(400, 900)"
		legible '.file h3'
		script side.offsetWidth
		pull '[data-pane=side]' -200 0
		script side.offsetWidth
	EOF
	assert_line --index 0 13
	assert_line --index 2 '56.3% 56.3% 2'
	assert_line --index 4 work.c
	assert_line --index 6 $((lines[5] + 200))
}

@test "what has no lines or no times says why" {
	printf 'main;kept 5\nmain;vanished 5\n' >base.folded
	printf 'main;kept 9\n' >new.folded
	prof-html --diff base.folded -o diff.html new.folded
	printf '%s\n' 'thread 1 1 app' 'running 1 main|/bin/app;read|[kernel.kallsyms]' | scenario | prof-html -q -o page.html
	browse diff.html <<-'EOF'
		text '#gaps'
		text '#source'
		go '#select=vanished'
		text '#source'
		open page.html#select=main
		text '#source'
		go '#select=read'
		text '#source'
	EOF
	assert_output 'The profile has no timeline: it was read from folded stacks, without times.
The profile was read from folded stacks, with no source lines for it.
It has vanished: only the base has samples of it.
No source lines for it were found in app. Build that with -g, or install its debug symbols.
The kernel names its functions, but not their lines.'
}

@test "Downloads offers only the files that are there, from disk and from a server, and Esc closes just that" {
	mkdir site && echo 'main 1' >'site/a b.folded'
	prof-html --link 'a b.folded=stacks' --link gone.svg=picture -o site/page.html 'site/a b.folded'
	start python3 -u -m http.server --bind 127.0.0.1 --directory site 0 >server.log 2>&1
	wait_until grep -q 'port [0-9]' server.log
	# Each has a browser of its own. Firefox can fail a click just after it has gone from one to the other.
	for page in site/page.html "http://127.0.0.1:$(grep -oP 'port \K\d+' server.log)/page.html"; do
		browse "$page#focus=main" <<-'EOF'
			click summary
			wait "!document.querySelector('#files a:not(.checked)')"
			text '#files a'
			text '#files s'
			escape
			script "files.open + location.hash"
		EOF
		assert_output $'a b.folded\ngone.svg\nfalse#focus=main'
	done
}

@test "at 390 pixels and by keyboard, the title, a command line and the advice on a gap can be read" {
	command="app $(seq -s ' ' -f '--option-%g' 12)"
	printf '%s\n' "process 1 /bin/app 0 100 '$command'" 'thread 1 1 app' 'running 99 main' 'running 1 [unsampled]' |
		scenario | prof-html -q --title "$command" -o page.html
	browse page.html <<-'EOF'
		resize 390 800
		legible h1
		press t DOWN
		legible '#row-status'
		script "document.querySelector('#gaps summary').focus()"
		press ENTER
		legible '#gaps details'
	EOF
	assert_line --index 0 "$command"
	assert_line --index 1 --partial "$command"
	assert_line --index 3 '1.0% not sampled. Raise -F if threads live for less than a period.'
}
