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

# has_recorded FOLDER: whether the report that is being made there has samples yet.
has_recorded() {
	[[ $(prof-fold "$1"/.draft-*/recording.samples 2>/dev/null) == *app* ]]
}

@test "a command becomes a private folder whose files agree" {
	run -0 prof-report -o out -- "$APP" 0.5
	assert_line "prof-report: the report is in $(realpath out)/index.html"
	assert_equal "$(listing out)" "$FILES"
	assert_equal "$(find out -perm /077)" ''
	assert_between "$(folded_share out/profile.folded ';main;parse' ';main;')" 50 70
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
	run -1 grep compute by-pid/profile.folded
	grep -q 'of wall-clock time' by-name/index.html
	grep -q compute by-name/profile.folded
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
	grep -q parse out/index.html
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
	run -125 bin/prof-report -o out -- "$APP" 0.1
	assert_output --regexp 'cannot run .*/bin/prof-fold'
	assert_output --partial 'the recording is kept'
	prof-report -q -o out out/.draft-*/recording.samples
	grep -q parse out/index.html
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

@test "a short run ends with the hottest functions and the page" {
	run -0 prof-report -o out "$TOUR"
	assert_line --regexp '19.6% .*next_token  in app'
	assert_line --index -1 --partial 'out/index.html'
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
