#!/usr/bin/env bats
# prof-report.

load helpers
load views

FILES='callgrind.out flame.svg index.html profile.folded profile.pb.gz profile.samples reverse.svg'

setup_file() {
	export APP=$BATS_FILE_TMPDIR/app
	cc -O2 -g -o "$APP" "$ROOT/examples/workload.c"
}

# listing FOLDER
listing() {
	find "$1" -mindepth 1 -printf '%P\n' | LC_ALL=C sort | paste -sd' '
}

# has_recorded FOLDER: whether the report that is being made there has a sample in parse() yet.
has_recorded() {
	[[ $(prof-symbolize -q "$1"/.draft-*/recording.samples 2>/dev/null | prof-fold 2>/dev/null) == *';main;parse'* ]]
}

# assert_page_has FUNCTION: in the data of out/index.html, whose script has many words of its own.
assert_page_has() {
	grep '^"functions":' out/index.html | grep -qF ",\"$1\"]"
}

@test "a command becomes a private folder whose files agree" {
	run -0 prof-report -o out -- "$APP" 0.2
	assert_line "prof-report: the report is in $(realpath out)/index.html"
	assert_equal "$(listing out)" "$FILES"
	assert_equal "$(find out -perm /077)" ''
	grep -q ';main;parse' out/profile.folded
	prof-fold out/profile.samples | cmp - out/profile.folded
	prof-fold out/profile.pb.gz | cmp - out/profile.folded
	prof-callgrind out/profile.samples | cmp - out/callgrind.out
}

@test "a command keeps its input, output and status" {
	run -7 --separate-stderr prof-report -q -- sh -c 'cat; exit 7' <<<hello
	assert_output hello
	assert_equal "${stderr-}" ''
	grep -q 'Exit status</dt><dd>7<' profile-report/index.html
	run -127 prof-report -o out -- ./missing
	assert_output --partial missing
	assert [ ! -e out ]
}

@test "-p and -n attach, and options reach the recorder and the symbolizer" {
	cp "$APP" "app$$"
	start "./app$$" 300
	prof-report -q -o by-pid -p "$PID" --max-samples 50 -F 499 --label tier=web --no-inline
	prof-report -q -o by-name -n "app$$" --max-samples 50 --mode wall
	grep -q '499 Hz' by-pid/index.html
	assert_equal "$(prof-decode --json by-pid/profile.samples | jq -r .labels.tier | sort -u)" web
	run -1 grep -w compute by-pid/profile.folded
	grep -q 'of wall-clock time' by-name/index.html
	grep -qw compute by-name/profile.folded
	run -2 prof-report -o bad -p "$PID" --mode quick
	assert_output --partial "bad --mode"
	assert [ ! -e bad ]
}

@test "a signal ends the recording, and the report is still made" {
	start "$APP" 300
	start prof-report -q -o out -p "$PID"
	wait_until has_recorded out
	kill -TERM "$PID"
	wait "$PID"
	assert_equal "$(listing out)" "$FILES"
	assert_page_has parse
}

@test "the signal that timeout sends to the whole group, a moment later, loses no report" {
	start "$APP" 300
	start setsid prof-report -q -o out -p "$PID"
	wait_until has_recorded out
	kill -TERM "$PID"
	for _ in {1..10}; do
		sleep 0.003
		kill -TERM -- "-$PID" 2>/dev/null || break
	done
	wait "$PID" || (($? == 3))
	assert_equal "$(listing out)" "$FILES"
}

@test "recordings are taken from files or a pipe, in any format, and symbolized" {
	prof-record -q -o raw.samples -- "$APP" 0.1
	prof-report -q -o out raw.samples raw.samples
	prof-symbolize -q raw.samples raw.samples | prof-fold | cmp - out/profile.folded
	echo 'main;work 5' | prof-report -q -o out
	assert_equal "$(<out/profile.folded)" 'main;work 5'
	synthesize --samples 0 | prof-report -q -o out
	grep -q '0 samples' out/index.html
}

@test "partial input gives a report that says so, and status 3" {
	run -3 prof-report -o out <(synthesize --partial)
	grep -qF '[partial]' out/index.html
}

@test "each process gets a graph, and the next report replaces them and nothing else" {
	mkdir out && echo mine >out/notes.txt
	synthesize --threads 2 --processes 2 | prof-report -q -o out
	assert_equal "$(cd out && echo process*)" 'process-1000.svg process-1001.svg processes.svg'
	run -1 grep thread0 out/process-1001.svg
	grep -q thread1 out/process-1001.svg
	prof-filter --pid 1001 out/profile.samples | prof-report -q -o out
	assert_equal "$(<out/notes.txt)" mine
	rm out/notes.txt
	assert_equal "$(listing out)" "$FILES"
}

@test "a failure leaves the earlier report as it was" {
	prof-report -q -o out "$TOUR"
	cp -r out before
	run -2 prof-report -o out missing.samples
	assert_output --partial missing.samples
	diff -r before out
}

@test "a recording of which no report can be made is kept" {
	mkdir bin && cp "$BUILD"/bin/prof-{report,record,symbolize} bin
	# shellcheck disable=SC2016
	start bin/prof-report -o out -- sh -c '"$0" 300 & echo $! >pid; wait' "$APP" &>said
	wait_until test -s pid
	STARTED+=("$(<pid)")
	wait_until has_recorded out
	kill "$(<pid)"
	wait "$PID" || local ended=$?
	assert_equal "$ended" 125
	run cat said
	assert_output --regexp 'cannot run .*/bin/prof-fold'
	assert_output --partial 'the recording is kept'
	prof-report -q -o out out/.draft-*/recording.samples
	assert_page_has parse
}

@test "a converter that fails is quoted by its error, and not by a notice before that" {
	mkdir bin && cp "$BUILD"/bin/prof-{report,symbolize} bin
	printf '#!/bin/sh\nexec prof-fold "$@" --by-label absent -o /dev/full\n' >bin/prof-fold
	chmod +x bin/prof-fold
	run -2 bin/prof-report -o out "$TOUR"
	assert_output --partial 'No space left on device'
	refute_output --partial absent
}

@test "a file that belongs to no report is never replaced" {
	mkdir site && echo mine >site/index.html
	run -125 prof-report -o site -- touch ran
	assert_output --partial 'site/index.html would be lost'
	assert_equal "$(<site/index.html) $(listing site)" 'mine index.html'
	assert [ ! -e ran ]
}

@test "bad usage is named" {
	run -2 prof-report --
	assert_line 'prof-report: no command follows --'
	run -125 prof-report "$TOUR" -- true
	assert_line --partial 'and launch a command'
	run -2 prof-report -p $$ "$TOUR"
	assert_line --partial 'cannot both attach'
	run -2 prof-report -F 99 "$TOUR"
	assert_line --partial '--rate=99 is for recording'
	run -2 prof-report -o - "$TOUR"
	assert_line --partial 'cannot go to standard output'
}

@test "--archive packs the report, and nothing else of its folder" {
	mkdir -- '-my report' unpacked && touch -- '-my report/private'
	prof-report -q --archive --output='-my report/' "$TOUR"
	tar -xzf './-my report.tar.gz' -C unpacked
	run -1 diff -r './-my report' 'unpacked/-my report'
	assert_output 'Only in ./-my report: private'
}

@test "--open and --kcachegrind start a viewer, and one that is missing is only a warning" {
	mkdir bin
	run -0 env PATH="$PWD/bin" "$BUILD/bin/prof-report" -o out --open "$TOUR"
	assert_output --partial 'warning: cannot run xdg-open'
	for viewer in xdg-open kcachegrind; do
		printf '#!/bin/sh\necho "$@" >%s.shown\n' "$viewer" >"bin/$viewer"
		chmod +x "bin/$viewer"
	done
	PATH=$PWD/bin:$PATH prof-report -q -o out --open "$TOUR"
	PATH=$PWD/bin:$PATH prof-report -q -o out --kcachegrind "$TOUR"
	wait_until test -s xdg-open.shown -a -s kcachegrind.shown
	assert_equal "$(cat ./*.shown)" "$(realpath out/callgrind.out out/index.html)"
}

@test "--archive replaces no file" {
	echo precious >out.tar.gz
	run -0 prof-report --archive -o out "$TOUR"
	assert_line --partial 'out-2.tar.gz'
	assert_equal "$(<out.tar.gz)" precious
	tar -tzf out-2.tar.gz out/index.html
}

# summary [OPTION]...: what prof-report says of in.samples, between the symbolizer and the last line.
summary() {
	prof-report -o out "$@" in.samples 2>&1 | sed -n 's/^prof-report: //p' | sed '$d'
}

@test "the summary opens on own functions, with their lines and what they spend their time in" {
	stream_of >in.samples <<-'END'
		main|/app|m.c:1:2;save|/app|s.c:10:14;write|/lib/libc.so.6;schedule|kernel 45
		main|/app|m.c:1:2;save|/app|s.c:10:11 15
		main|/app|m.c:1:2;parse|/app|p.c:20:22 25
		start_thread|/lib/libc.so.6;deflate|/lib/libz.so.1 15
	END
	diff <(summary) - <<-'END'
		the program's own hottest functions, with the libraries that they call:
		 60.0%   60.0 ms  save  at s.c:14
		                    75% in write, 25% in itself
		 25.0%   25.0 ms  parse  at p.c:22
		the hottest functions in stacks without the program's own code:
		 15.0%   15.0 ms  deflate  in libz.so.1
	END
	diff <(summary --hide-module 's\.c$' --own-module libz) - <<-'END'
		the program's own hottest functions, with the libraries that they call:
		 60.0%   60.0 ms  main  at m.c:2
		                    100% in save
		 25.0%   25.0 ms  parse  at p.c:22
		 15.0%   15.0 ms  deflate  in libz.so.1
	END
}

@test "idle threads do not crowd the summary out, but a program that only waits is shown" {
	idle='pool|/app|p.c:1:2;pthread_cond_wait|/lib/libc.so.6 100 state=blocked'
	stream_of wall >in.samples <<-END
		fetch|/app|f.c:1:3;read|/lib/libc.so.6 80 state=blocked
		fetch|/app|f.c:1:4 20
		$idle tid=2
		$idle tid=3
		gc|/lib/libjvm.so;sem_wait|/lib/libc.so.6 50 state=blocked tid=4
		gc|/lib/libjvm.so;poll|/lib/libc.so.6 50 state=blocked tid=4
	END
	diff <(summary) - <<-'END'
		the program's own hottest functions, with the libraries that they call:
		100.0%    100 ms  fetch  at f.c:3
		                    80% waiting in read, 20% in itself
		that leaves out 300 ms of waiting by 3 idle threads
	END
	stream_of wall >in.samples <<<"$idle"
	run -0 summary
	assert_line --index 2 --partial '100% waiting in pthread_cond_wait'
}

@test "no file of a report has a password, unless it is asked for" {
	stream_of cpu 'app --password=hunter2' <<<'main|/app 5' >in.samples
	prof-report -q -o out in.samples
	run -1 grep -a hunter2 <(zstd -dcf out/*)
	prof-report -q -o out --keep-secrets in.samples
	grep -q hunter2 out/index.html
}

@test "in Chromium: the index is the page of prof-html, and links to every other file" {
	synthesize --threads 30 --processes 30 | prof-report -q -o out --title 'The tour'
	assert_equal "$(find out -name 'process-*' | wc -l)" 24
	browse out/index.html <<-'EOF'
		text h1
		script "[...document.querySelectorAll('a[href]')].map(link => link.getAttribute('href')).join(' ')"
	EOF
	assert_line --index 0 'The tour'
	for file in out/*; do
		[[ $file == out/index.html ]] || assert_line --index 1 --partial "${file#out/}"
	done
}

@test "in Chromium: hostile names stay text" {
	hostile | prof-report -q -o out --title $'</title><img src=x onerror=alert(1)>\e'
	assert_printable out/index.html
	browse out/index.html <<-'EOF'
		text h1
		script "document.querySelectorAll('img, i:not([class]), script:not(body > script)').length"
		press / f u n c t i o n 0 ENTER
		text '#matched'
		text '#functions .function'
	EOF
	assert_line --index 0 '</title><img src=x onerror=alert(1)>\x1b'
	assert_line --index 1 0
	assert_line --index 2 --regexp '[1-9]'
	assert_line --index 3 --partial '<script>alert(1)</script>&amp;]]>function0'
}
