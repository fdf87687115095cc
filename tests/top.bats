#!/usr/bin/env bats
# prof-top. That its costs are those of other tools is shown in convert.bats.

load helpers
load stream
load views

small() {
	printf '%s\n' 'main;parse;lex 400' 'main;parse;parse;parse 200' 'main;run;lex 100' 'main;run 300'
}

# rows FILTER ARGUMENT...: leaves in $output what jq makes of each row.
rows() {
	prof-top --json -o rows.json "${@:2}"
	run -0 jq -c ".[] | $1" rows.json
}

# in_file PATH: a stream with 3 samples on line 5 of that file, and 1 on line 20, in work() of line 4.
in_file() {
	assemble "$PRELUDE" "STRING \"$1\"" 'STRING "work"' 'FRAME 0 0 0' \
		'SYMBOLS 1 1 3 0 2 5 4' 'SYMBOLS 2 1 3 0 2 20 4' \
		'SAMPLES 1 1 0 0 0 0 1 1 +1 +1 +1' 'SAMPLES 1 1 0 0 0 1 1 2 +1' 'END 9 0 4 4000 0 0 0 0'
}

# on_terminal COMMAND: runs it on one of 70 columns and 20 rows.
on_terminal() {
	need script
	TERM=xterm SHELL=/bin/sh run -0 script -qec "stty cols 70 rows 20 -onlcr; $1" /dev/null </dev/null
}

@test "the table has self and total costs, and recursion counts once" {
	run -0 prof-top <(small)
	assert_output '1,000 samples

  self         total        function
 50.0%   500   50.0%   500  lex
 30.0%   300   40.0%   400  run
 20.0%   200   60.0%   600  parse
              100.0% 1,000  main'
}

@test "--sort orders the rows, and --limit says what it left out" {
	rows .function --sort total -n 3 <(small)
	assert_output $'"main"\n"parse"\n"lex"'
	run -0 prof-top --limit 1 <(small)
	assert_equal "${lines[-1]}" ' 50.0%   500  in 3 more; see --limit'
}

@test "the heading tells of the recording and its gaps, and rows of modules and inlining" {
	run -0 prof-top "$TOUR"
	assert_line --index 0 '2,015 samples, 15.3 ms of wall-clock time, recorded in 12.0 ms'
	assert_line --index 1 --regexp '^3 samples lost .* 1 stack truncated .* 1 stack stitched'
	assert_line --regexp '^ 19.6% 3.00 ms   19.6% 3.00 ms +app +next_token \(inlined\)$'
}

@test "--json has counts, weights and shares" {
	rows 'select(.function == "libfoo.so+0x1a20") | (.self_percent, .total_percent) |= round' "$TOUR"
	assert_output '{"function":"libfoo.so+0x1a20","name":"libfoo.so+0x1a20","module":"/lib/libfoo.so","file":null,"start_line":null,"self":1,"self_weight":1000000,"self_percent":7,"total":3,"total_weight":3000000,"total_percent":20,"waits":1,"longest_wait":2000000,"unit":"nanoseconds"}'
}

@test "--by groups by line, module or thread, and the self costs always make the whole" {
	rows '[.file, .line, .self, .total]' --by line "$TOUR"
	assert_line '["src/lexer.h",7,3,3]'
	assert_line '["src/main.cc",12,0,8]'
	rows '[.module, .self, .total]' --by module "$TOUR"
	assert_line '["/usr/bin/app",3,8]'
	assert_line '["[jit]",0,1]'
	rows '[.thread, .comm, .pid, .tid, .total]' --by thread "$TOUR"
	assert_line '["worker 7-100/101","worker 7",100,101,3]'
	assert_line '["[unknown]",null,null,null,2000]'
	for grouping in function line module thread; do
		assert_equal "$(prof-top --json --by $grouping "$TOUR" | jq 'map(.self) | add')" 2015
	done
}

@test "--callers shows who calls a function, and whom it calls" {
	run -0 prof-top --callers '^parse$' <(small)
	assert_output '1,000 samples

  self         total        function
               60.0%   600    called by main
 20.0%   200   20.0%   200    called by parse
 20.0%   200   60.0%   600  parse
 40.0%   400   40.0%   400    calls lex
 20.0%   200   20.0%   200    calls parse'
	rows '[.callers[] | .function, .total], .callees' --callers lex <(small)
	assert_output $'["parse",400,"run",100]\n[]'
}

@test "--source shows the costly lines of a real program" {
	record_tangle
	run -0 prof-top --source '^(churn|ping)$' tangle.samples
	assert_line "$(realpath tangle.h)"
	assert_line --regexp '% +[0-9.]+ m?s +[0-9]+ +state = state \* '
	assert_line --regexp '% +[0-9.]+ m?s +[0-9]+ +pong\(depth - 1\);'
	refute_output --partial newer
	touch -d tomorrow tangle.c
	run -0 prof-top --source '^ping$' tangle.samples
	assert_line --partial 'This file is newer than the recording'
}

@test "--source gives context, skips the rest, and finds moved files through --source-dir" {
	mkdir -p moved/src && seq -f $'line %g\r' 30 >moved/src/a.c
	in_file /gone/src/a.c >a.samples
	run -0 prof-top --source work --source-dir nowhere --source-dir moved a.samples
	assert_line moved/src/a.c
	assert_line --regexp '^ 75.0% +3.00 us +75.0% +3.00 us +5  line 5$'
	assert_equal "$(awk '/line|:$/ { print $NF }' <<<"$output" | paste -sd' ')" '4 5 6 7 8 : 17 18 19 20 21 22 23'
	run -0 prof-top --source work a.samples
	assert_line --partial 'cannot read /gone/src/a.c'
	assert_line --partial --source-dir
	assert_line --regexp '^ 25.0% .* 20$'
	rows '[.lines[] | .line, .self]' --source work a.samples
	assert_output '[5,3,20,1]'
}

@test "--source reads only regular files of a sane size, and prints them as text" {
	mkfifo pipe.c
	truncate -s 17M huge.c
	printf '\n\n\n\n\e[31m\0\377\tx' >odd.c
	run -0 prof-top --source work <(in_file pipe.c)
	assert_line 'cannot read pipe.c: it is not a regular file'
	run -0 prof-top --source work <(in_file huge.c)
	assert_line 'cannot read huge.c: it is over 16 MiB'
	run -0 prof-top --source work <(in_file odd.c)
	assert_line --partial '5  \x1b[31m\x00\xff'
	assert_line --partial '20  (past the end of the file)'
}

@test "no match is a notice, and a bad expression or two views an error" {
	run -0 prof-top --callers absent "$TOUR"
	assert_line "prof-top: no function in the profile matches 'absent'"
	run -2 prof-top --source '(' "$TOUR"
	assert_line --partial 'bad --source'
	run -2 prof-top --by line --callers main "$TOUR"
	assert_line --partial 'are different views'
}

@test "partial input is marked and gives status 3; no samples give no rows" {
	run -3 prof-top <(synthesize --partial)
	assert_line '[partial]: the input ended early'
	run -3 prof-top --json -o rows.json <(synthesize --partial)
	assert_equal "$(jq -c '.[-1] | [.function, .total]' rows.json)" '["[partial]",0]'
	assert_equal "$(synthesize --samples 0 | prof-top --json | jq length)" 0
}

@test "a terminal gets colour unless NO_COLOR is set, a screenful, and cut lines" {
	unset NO_COLOR
	{ printf 'long%0200d 900\n' 0 && seq -f 'function%g 1' 50; } >a.folded
	on_terminal 'prof-top a.folded'
	assert_output --partial $'\e[1;31m 94.7%'
	on_terminal 'NO_COLOR=1 prof-top a.folded'
	refute_output --partial $'\e'
	assert_line --regexp '^.{30}0{37}\.\.\.$'
	assert [ "$(wc -l <<<"$output")" -ge 12 ]
	assert [ "$(wc -l <<<"$output")" -le 19 ]
	assert_line --partial 'more; see --limit'
}

@test "hostile names stay text in every view" {
	hostile -o a.samples
	for view in --by={function,line,module,thread} --callers=. --source=.; do
		prof-top "$view" -o text a.samples
		assert_printable text
		grep -qF "\"double\" 'single' back\\slash" text
		prof-top "$view" --json -o json a.samples
		assert_printable json
		jq -e 'any(.. | strings; contains("<script>alert(1)</script>&amp;]]>"))' json
	done
}

@test "--by state, syscall and label agree with the samples, one by one" {
	synthesize --wall --labels 3 --threads 4 -o a.samples
	prof-decode --json a.samples >samples.json
	while read -r grouping key value; do
		rows "[.$key, .total_weight]" --by "$grouping" a.samples
		assert_equal "$(sort <<<"$output")" "$(jq -sc "group_by($value)[] |
			[(.[0] | $value), (map(.weight) | add)]" samples.json | sort)"
		assert [ "${#lines[@]}" -gt 1 ]
	done <<-'EOF'
		state state .state
		syscall syscall .syscall // "[\(.state)]"
		label:request label .labels.request
	EOF
	run -0 prof-top --by label:absent a.samples
	assert_line "prof-top: no sample has the label 'absent'"
	assert_line --regexp '^100.0% .* \[no absent\]$'
	run -2 prof-top --by label: a.samples
}

@test "--by-label gives the view of each value's samples" {
	synthesize --labels 4 -o a.samples
	for view in --by=function --callers=function1; do
		rows 'select(.label == "odd") | [.function, .self, .total, [.callers[]?.total]]' \
			--by-label parity "$view" a.samples
		split=$output
		rows '[.function, .self, .total, [.callers[]?.total]]' "$view" \
			<(prof-filter --label parity=odd a.samples)
		assert_output "$split"
	done
	run -0 prof-top --by-label parity -n 2 a.samples
	assert_line --regexp '% +[0-9]+ ms  parity=odd$'
	assert_line --regexp '% +[0-9]+ ms  parity=even$'
}

@test "--by process totals by program, through an exec and the reuse of a pid" {
	local process='144 =0100000000000000'
	assemble "$PRELUDE" 'THREAD +2 +2 1 0 =0100000000000000' 'THREAD +3 +3 1 0 =0100000000000000' \
		"$process +1 +0 +1 +0 0 0 \"/bin/sh\" \"sh\"" "$process +1 +0 +1 +0 0 0 \"/bin/cc\" \"cc a.c\"" \
		"$process +2 +0 +1 +0 0 0 \"/bin/cc\" \"cc b.c\"" "$process +1 +0 +50 +0 0 0 \"/bin/ld\" \"ld a.o\"" \
		'SAMPLES 1 1 0 0 0 0 0 +10 +10 +10 +30 +1' 'SAMPLES 2 1 0 0 0 0 0 +10' \
		'SAMPLES 3 1 0 0 0 0 0 +10' 'END 99 0 7 7000 0 0 0 0' >a.samples
	rows '[.program, .processes, .pid, .command, .total]' --by process a.samples
	assert_output '["/bin/cc",2,null,null,4]
["/bin/ld",1,1,"ld a.o",2]
["name",1,3,null,1]'
	run -0 prof-top --by process a.samples
	assert_line ' 57.1% 4.00 us          2  cc'
	assert_line ' 28.6% 2.00 us          1  ld  (ld a.o)'
}

@test "names are short on a terminal or with --short, and stay distinct" {
	printf '%s\n' 'int List<int>::sum<2>(int) const 3' 'add(int) 2' 'add(double) 1' >a.folded
	rows .function --short a.folded
	assert_output $'"List::sum"\n"add(int)"\n"add(double)"'
	rows .total --short --callers '^List::sum$' a.folded
	assert_output 3
	on_terminal 'prof-top a.folded'
	assert_line --regexp ' List::sum$'
	for command in 'prof-top --no-short a.folded' 'prof-top --json a.folded' 'prof-top a.folded | cat'; do
		on_terminal "$command"
		assert_output --regexp 'int List.*\(int\) const'
	done
}

@test "a name that is cut keeps what tells it apart" {
	printf 'start%0400d%s%0400d 1\n' 0 apple 0 0 cherry 0 >a.folded
	printf 'outer%0800d::%s 1\n' 0 method >>a.folded
	on_terminal 'NO_COLOR=1 prof-top a.folded'
	assert_line --regexp ' start0+\.\.\.0+apple0+\.\.\.$'
	assert_line --regexp ' start0+\.\.\.0+cherry0+\.\.\.$'
	assert_line --regexp ' outer0+\.\.\.0+::method$'
	refute_line --regexp '.{71}'
}

@test "--source shows the lines of script frames" {
	seq -f 'step(%g)' 9 >app.py
	assemble "$PRELUDE" 'STRING "app.py"' 'STRING "Job.run"' 'FRAME 3 0 0' 'SYMBOLS 2 1 3 0 2 5 4' \
		'SAMPLES 1 1 0 0 0 0 2 2 1 +1' 'END 9 0 1 1000 0 0 0 0' >a.samples
	run -0 prof-top --source Job.run a.samples
	assert_line --regexp '^ +100.0% 1.00 us +5  step\(5\)$'
}

@test "a stream that has not been symbolized gets a hint" {
	for command in prof-top prof-fold; do
		run -0 "$command" "$ROOT/tests/golden/1.0.0/raw.samples"
		assert_line --regexp "^$command: .* prof-symbolize\$"
		run -0 "$command" "$ROOT/tests/golden/1.0.0/cpu.samples"
		refute_output --partial prof-symbolize
	done
}

@test "amounts are in the unit of the event" {
	assemble "${PRELUDE/\"nanoseconds\" \"\"/\"faults\" \"page-faults\"}" \
		'SAMPLES 1 1 0 0 0 0 1 1 +1 +1' 'END 9 0 2 2000 0 0 0 0' >a.samples
	run -0 prof-top a.samples
	assert_line --regexp '^2 samples, 2,000 page-faults,'
	assert_line --regexp '^100.0% 2,000 '
}

@test "--by process shows only the start of a long command, on one line" {
	scenario >in.samples <<-EOF
		process 1 /bin/sh 0 5 'sh -c   $(printf 'x%.0s' {1..600})'
		thread 1 1 sh
		running 5 main
	EOF
	run -0 prof-top --by process in.samples
	assert_line --regexp ' sh  \(sh -c x{74}\.\.\.\)$'
}

@test "a command or a host that the inputs do not share is left out" {
	for name in first second; do
		assemble "${PRELUDE/\"\" \"\" 0/\"$name-host\" \"$name-command\" 0}" \
			'SAMPLES 1 1 0 0 0 0 1 1 +1 +1' 'END 9 0 2 2000 0 0 0 0' >$name
	done
	named() { grep -aoE '(first|second)-(host|command)' | sort -u | xargs; }
	assert_equal "$(prof-top first first | named)" first-command
	assert_equal "$(prof-pprof first first | zcat | named)" 'first-command first-host'
	for view in prof-top prof-pprof prof-callgrind prof-flame prof-html prof-trace; do
		assert_equal "$view: $($view first second first | zcat -f | named)" "$view: "
	done
}

@test "name and module together identify a function in JSON" {
	scenario >in.samples <<-'EOF'
		thread 1 1 app
		running 3 wait|/lib/libc.so.6;wait|[kernel]
		running 2 wait||a.py|1
		running 1 wait||b.py|1
	EOF
	assert_equal "$(prof-top --json in.samples | jq -c 'map([.name, .module]) | sort')" \
		'[["wait","/lib/libc.so.6"],["wait","[kernel]"],["wait (a.py)",null],["wait (b.py)",null]]'
}
