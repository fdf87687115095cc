#!/usr/bin/env bats
# prof-decode. What the tour holds is written out in golden/tour.listing.

load helpers
load stream
load views

TOUR=$GOLDEN/tour.samples

@test "the default is a plain, private stream with a whole record for each sample" {
	synthesize --threads 3 --depth 5 --stacks 2 --labels 1 --wall -o a.samples
	prof-decode a.samples -o plain.samples
	assert_equal "$(head -c 5 plain.samples | tail -c 4)" PROF
	assert_equal "$(stat -c %a plain.samples)" 600
	prof-decode --records plain.samples >records
	assert_equal "$(grep -cE 'SAMPLES .* entered=5( frame=[0-9]+){5} step=[0-9]+$' records)" 1000
	cmp <(prof-decode --json a.samples) <(prof-decode --json plain.samples)
	prof-decode plain.samples | cmp - plain.samples
}

@test "unknown records pass through" {
	prof-decode "$TOUR" >plain.samples
	grep -qaF 'from a newer writer' plain.samples
	run -0 prof-decode --records plain.samples
	assert_line --regexp ' 20 UNKNOWN type=200$'
}

@test "on a terminal the default is text" {
	need script
	run -0 script -qec "prof-decode '$TOUR'" /dev/null
	assert_equal "$(tr -d '\r' <<<"$output")" "$(prof-decode --text "$TOUR")"
}

@test "--text prints as perf script does" {
	run -0 prof-decode --text "$TOUR"
	assert_equal "$(head -n 9 <<<"$output")" 'app 100/100 5000.001000:    1000000 wall-clock:
	            1140 next_token+0x40 (inlined)
	            1140 parse(char const*)+0x40 (/usr/bin/app)
	            1025 main+0x25 (/usr/bin/app)

worker 7 100/101 5000.001500:    1000000 wall-clock:
	ffffffff81000010 schedule+0x0 ([kernel.kallsyms])
	            1a34 libfoo.so+0x1a20+0x14 (/lib/libfoo.so)
	            1025 main+0x25 (/usr/bin/app)'
	assert_equal "$(grep -cF '[lost]' <<<"$output")" 3
	assert_line '# samples: 0'
	assert_line '# samples: 2000'
}

@test "--json has the fixed keys, with null for what is unknown" {
	prof-decode --json "$TOUR" >tour.json
	run -0 jq -c 'select(.state == "blocked") | [.time_ns, .pid, .tid, .comm, .syscall, .count,
		.weight, .unit, .labels, .truncated, .stitched, (.frames | map(.function))]' tour.json
	assert_line --index 0 '[1500000,100,101,"worker 7","futex",1,1000000,"nanoseconds",{"empty":"","request":"GET /"},false,false,["schedule","libfoo.so+0x1a20","main"]]'
	run -0 jq -cs '.[0].frames[0] | [.function, .file, .line, .module, .build_id, .address, .kind, .inlined]' tour.json
	assert_output '["next_token","src/lexer.h",7,"/usr/bin/app","01234567","0x1140","native",true]'
	run -0 jq -cs '.[-1] | [.time_ns, .pid, .comm, .state, .frames[0].address, .count]' tour.json
	assert_output '[null,null,null,null,null,2000]'
}

@test "samples come in time order, across threads and segments" {
	synthesize --samples 3000 --threads 20 --stacks 2 --segments 3 | prof-decode --json >a.json
	jq '.time_ns / 1000000 | floor' a.json | cmp - <(seq 0 2999)
}

@test "--records lists each record with its offset, size and fields" {
	run -0 prof-decode --records "$TOUR"
	assert_equal "${#lines[@]}" "$(grep -cvE '^(#|$)' "$GOLDEN/tour.listing")"
	assert_line --index 0 --regexp '^ +10 +109 HEADER  recording=0123456789abcdef .* host="alpha"'
	assert_line '     380     6 FRAME   kind=0 flags=7 module=1 address=0x1025 distance=37 id=1'
}

@test "the forms exclude each other" {
	run -2 prof-decode --json --text "$TOUR"
	assert_line --partial 'exclude each other'
}

@test "hostile names stay text in every form" {
	synthesize --hostile --mixed --threads 9 --labels 9 --samples 200 -o a.samples
	for form in --text --json --records; do
		prof-decode $form a.samples >out
		iconv -f UTF-8 -t UTF-8 out >/dev/null
		run -1 env LC_ALL=C.UTF-8 grep -P '[\x00-\x08\x0b-\x1f\x7f-\x9f]|.\t' out
	done
	run -0 jq -s 'map(select(.comm == "line\nbreak\r\n\ttabthread3")) | length > 0' \
		<(prof-decode --json a.samples)
	assert_output true
}

@test "samples are printed while the input is still open" {
	mkfifo pipe
	start bash -c 'exec prof-decode --json pipe >out.json'
	exec {writer}>pipe
	synthesize --samples 260 | head -c -20 >&"$writer"
	wait_until grep -qsE '^\{"time_ns":249[0-9]{6},' out.json
	exec {writer}>&-
	wait "$PID" || status=$?
	assert_equal "$status" 3
}

@test "--backtrace prints each distinct stack once, with its threads" {
	run -0 prof-decode --backtrace "$ROOT/tests/golden/tour.samples"
	assert_equal "$(head -n 13 <<<"$output")" "$(
		cat <<-'END'
			Process 100

			Thread 100 "app"
			  running, 3 samples
			  #0  next_token at src/lexer.h:7 (inlined)
			  #1  parse(char const*) at src/main.cc:31
			  #2  main at src/main.cc:12

			Thread 101 "worker 7"
			  blocked in futex, 2 samples, empty=, request=GET /
			  #0  schedule from [kernel.kallsyms]
			  #1  libfoo.so+0x1a20 from /lib/libfoo.so
			  #2  main at src/main.cc:12
		END
	)"
}

@test "--backtrace spells out control characters" {
	run -0 prof-decode --backtrace <<<$'main;\e[2J 1'
	assert_line '  #0  \x1b[2J'
}

@test "the manual's example counts every sample of a wait" {
	printf '%s\n' 'thread 1 1 app' 'blocked:read 200 main;query' 'running 1 main' 'blocked:read 50 main;query' |
		scenario >app.samples
	run -0 bash -c "$(sed -n '/^\$ prof-decode --json/ { N; s/^\$ //; s/\\e\n//p }' "$ROOT/man/prof-decode.1")"
	assert_equal "$(jq -c . <<<"$output")" '{"query":250,"main":1}'
}
