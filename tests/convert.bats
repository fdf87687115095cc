#!/usr/bin/env bats
# prof-pprof and prof-callgrind, judged by pprof and by callgrind_annotate.

load helpers
load stream
load views

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	record_tangle
	export TANGLE=$BATS_FILE_TMPDIR/tangle.samples
}

# pprof STREAM OPTION...
pprof() {
	need go
	prof-pprof -o out.pb.gz "$1"
	go tool pprof "${@:2}" out.pb.gz
}

# annotate FILE OPTION...: fails on any warning.
annotate() {
	need callgrind_annotate
	callgrind_annotate --threshold=100 --auto=no --show-percs=no "${@:2}" "$1" 2>warnings
	assert_equal "$(<warnings)" ''
}

# Each costs_by_* STREAM prints "function self total" for each name, in samples, in any order.

costs_by_fold() {
	prof-fold --no-comm "$1" | sed 's/ (/(/g' | awk '{
		depth = split($1, names, ";")
		self[names[depth]] += $2
		for (i = 1; i <= depth; i++)
			if (counted[names[i]] != NR) { total[names[i]] += $2; counted[names[i]] = NR }
	} END { for (name in total) if (total[name]) print name, self[name] + 0, total[name] }'
}

costs_by_top() {
	prof-top --json "$1" | jq -r '.[] | select(.total > 0) | "\(.name) \(.self) \(.total)"' | sed 's/ (/(/'
}

costs_by_pprof() {
	pprof "$1" -top -nodefraction=0 -sample_index=samples | sed 's/ (inline)$//; s/ (partial-inline)$//; s/ (/(/' |
		awk '$5 ~ /[0-9]%$/ && $1 ~ /^[0-9]+$/ { print $6, $1, $4 }'
}

# callgrind tells the two helpers apart by their files.
costs_by_callgrind() {
	prof-callgrind -o callgrind.out "$1"
	annotate callgrind.out --show=Samples >self
	annotate callgrind.out --show=Samples --inclusive=yes >total
	awk '/^ *[0-9,]+ +[^ ]+:/ { gsub(",", "", $1)
			if ($2 ~ /:helper$/) { sub(/.*\//, "", $2); $2 = ":helper(" substr($2, 1, index($2, ":") - 1) ")" }
			sub(/^[^:]*:/, "", $2); cost[FILENAME, $2] += $1; names[$2] }
		END { for (name in names) if (name != "[all]" && cost["total", name])
			print name, cost["self", name] + 0, cost["total", name] }' self total
}

# assert_all_agree STREAM: leaves the costs in the file `costs`.
assert_all_agree() {
	costs_by_fold "$1" >costs
	for judge in top pprof callgrind; do
		"costs_by_$judge" "$1" >"by-$judge"
		diff <(sort costs) <(sort "by-$judge") || fail "$judge differs from prof-fold"
	done
}

@test "pprof, callgrind_annotate, prof-top and prof-fold agree on a real recording" {
	# The tools differ by design on one name in two modules, as _start and clock_gettime are.
	twins=$(prof-top --json "$TANGLE" | jq -r '[group_by(.name)[] | select(length > 1)[0].name] | join("|")')
	prof-filter --hide "^(${twins:-none})\$" -o a.samples "$TANGLE"
	assert_all_agree a.samples
	for function in churn 'helper(tangle.c)' 'helper(twin.c)' descend ping pong worker '[truncated]'; do
		grep -qF "$function " costs
	done
}

@test "they agree under heavy recursion, where no function passes 100%" {
	synthesize --functions 6 --depth 30 --stacks 200 --samples 900 -o a.samples
	assert_all_agree a.samples
	assert_equal "$(sort -nk3 costs | tail -1 | cut -d' ' -f3)" 900
}

@test "stream to pprof to folded equals stream to folded" {
	synthesize --mixed --wall --threads 6 --processes 3 --labels 4 --segments 2 -o mixed.samples
	hostile -o hostile.samples
	for stream in "$TANGLE" "$TOUR" mixed.samples hostile.samples; do
		prof-pprof -o a.pb.gz "$stream"
		for option in --no-comm --by-tid --lines --annotate --weight; do
			diff <(prof-fold "$option" "$stream") <(prof-fold "$option" a.pb.gz)
		done
	done
}

@test "pprof: mappings, build ids, inlined lines, start lines and linkage names" {
	run -0 pprof "$TOUR" -raw
	assert_line '1: 0x1000/0x1800/0x1000 /usr/bin/app 01234567 [FN][FL][LN][IN]'
	assert_line --regexp '^.: 0x4000/0x4100/0x3000 /lib/libfoo.so '
	assert_output --regexp '0x1140 M=1 next_token src/lexer.h:7(:0)? s=5\(\)
 +parse\(char const\*\) src/main.cc:31(:0)? s=28\(_Z5parsePKc\)'
	assert_line --partial '0x1024 M=1 main src/main.cc:12'
}

@test "pprof: a real program comes first, with its build id, and can be listed and disassembled" {
	run -0 pprof "$TANGLE" -top
	assert_line 'File: tangle'
	assert_line "Build ID: $(readelf -n "$BATS_FILE_TMPDIR/tangle" | sed -n 's/.*Build ID: //p')"
	assert_line --regexp ' churn \(inline\)$'
	run -0 pprof "$TANGLE" -list '^ping$'
	assert_line --regexp '[0-9]m?s +[0-9]+:\s+pong\(depth - 1\);'
	run -0 pprof "$TANGLE" -disasm 'ping\b'
	assert_line --regexp '[0-9]m?s +[0-9a-f]+: (call|CALL)'
}

@test "pprof: types, time, duration and period" {
	synthesize --rate 250 --samples 500 --segments 2 -o a.samples
	TZ=UTC run -0 pprof a.samples -raw
	assert_line 'samples/count cpu/nanoseconds'
	assert_line 'PeriodType: cpu nanoseconds'
	assert_line 'Period: 4000000'
	assert_line 'Time: 2023-11-14 22:13:20 +0000 UTC'
	assert_line 'Duration: 2s'
	echo 'main;work 5' >a.folded
	run -0 pprof a.folded -raw
	assert_line 'samples/count'
}

@test "pprof: thread, state and user labels select samples" {
	selected() {
		pprof "$1" -top -nodefraction=0 -sample_index=samples "-tagfocus=$2" |
			sed -nE 's/^Showing nodes accounting for ([0-9]+),.*/\1/p'
	}
	assert_equal "$(selected "$TOUR" 'comm=worker 7')" 2
	assert_equal "$(selected "$TOUR" 'request=GET /')" 3
	assert_equal "$(selected "$TOUR" pid=200pid)" 5
	assert_equal "$(selected "$TOUR" tid=101tid)" 2
	assert_equal "$(selected "$TOUR" state=runnable)" 1
	assert_equal "$(selected "$TOUR" syscall=futex)" 2
	assert_equal "$(selected "$TOUR" stitched=true)" 1
}

@test "pprof: a user's label cannot pass for one of ours" {
	prof-record -q --max-samples 5 --label comm=mine --label pprof::base=true -o a.samples -- "$BATS_FILE_TMPDIR/tangle"
	run -0 pprof a.samples -raw
	assert_line --partial 'comm:[tangle] label:comm:[mine] label:pprof::base:[true]'
	assert_equal "$(prof-decode --json out.pb.gz | jq -cS .labels | sort -u)" '{"comm":"mine","pprof::base":"true"}'
}

@test "pprof: sums that it cannot hold are refused" {
	run -2 prof-pprof -o a.pb.gz <<<'main 9223372036854775808'
	assert_output --partial '63 bits'
	assert [ ! -e a.pb.gz ]
}

@test "callgrind: costs stand by instruction and line, and the totals are the samples'" {
	run -0 prof-callgrind "$TOUR"
	assert_line --index 0 '# callgrind format'
	assert_line 'positions: instr line'
	assert_line 'events: Nanoseconds Samples'
	assert_output --partial $'fl=(3) src/lexer.h\nfn=(11) next_token\n0x1140 7 3000000 3'
	assert_output --partial $'cfn=(7) parse(char const*)\ncalls=3 0x1100 28\n0x1025 12 3000000 3'
	assert_line 'summary: 15334572 2015'
	assert_equal "${lines[-1]}" 'totals: 15334572 2015'
	run -0 prof-callgrind <<<'main;work 5'
	assert_line 'events: Samples'
}

@test "callgrind: static functions of one name stay apart, and source is annotated" {
	prof-callgrind -o callgrind.out "$TANGLE"
	run -0 annotate callgrind.out --inclusive=yes --auto=yes
	assert_line --partial '/tangle.c:helper ['
	assert_line --partial '/twin.c:helper ['
	assert_line --regexp '^ *[0-9,]+ +[0-9,]+\s+state = state \* '
	assert_output --regexp $'pong\\(depth - 1\\);\n *[0-9,]+ +[0-9,]+ +=> [^ ]*tangle.c:pong '
}

@test "callgrind: --threads gives each thread a column of its weight" {
	prof-callgrind --threads -o callgrind.out "$TOUR"
	run -0 annotate callgrind.out --inclusive=yes
	assert_line --regexp '^Events recorded: +Nanoseconds Samples T1_app_100_100 T2_app_200_200 T3_worker_7_100_101 '
	assert_line --regexp '^ *15,334,572 +2,015 +7,334,567 +5,000,000 +3,000,000 +5 +PROGRAM TOTALS'
	assert_line --regexp '^ *8,000,000 +8 +4,000,000 +2,000,000 +2,000,000 +[.0] +src/main.cc:main '
}

@test "callgrind: the totals are prof-top's when the calls are written in several batches" {
	synthesize --depth 400 --functions 5000 --stacks 6500 --samples 6500 -o a.samples
	prof-callgrind a.samples | awk -F '[= ]' '
		$1 ~ /^c?fn$/ { id = $2; if (NF > 2) name[id] = $3 }
		$1 == "calls" { getline; total[name[id]] += $3 / 1e6 }
		END { for (callee in total) print callee, total[callee] }' | sort >theirs
	prof-top --json a.samples | jq -r '.[] | "\(.function) \(.total_weight / 1e6)"' | sort | diff - theirs
}

@test "callgrind: threads past the hundredth column share it" {
	synthesize --threads 250 --samples 5000 | prof-callgrind --threads >callgrind.out
	annotate callgrind.out >/dev/null
	assert_equal "$(awk '/^events:/ { print NF - 3, $NF }' callgrind.out)" '100 T100_other_threads'
	assert_equal "$(awk '/^totals:/ { for (i = 4; i <= NF; i++) ms += $i / 1e6; print ms }' callgrind.out)" 5000
}

@test "hostile names stay text, and the readers take them" {
	hostile -o a.samples
	prof-callgrind --threads -o callgrind.out a.samples
	assert_printable callgrind.out
	annotate callgrind.out --inclusive=yes >annotated
	pprof a.samples -raw >raw
	assert_printable raw
	for name in '<script>alert(1)</script>&amp;]]>function0' 'semi;colon;' 'line\x0abreak' '\x1b[31m' '\xff\xfe' 'größe_関数_🔥'; do
		grep -qF "$name" annotated
		grep -qF "$name" raw
	done
}

@test "hostile names, commands and units stay text in all that every command prints" {
	need xmllint
	text='"<b>]]>&\"\x27;\n\x1b[5m\xff"'
	hostile -o names.samples
	hostile --seed 2 -o names.other
	for side in samples:1 other:900; do
		assemble "HEADER =0100000000000000 +0 +0 0 1 1 1 $text $text $text $text $text $text 1 $text $text" \
			"STRING $text" 'MODULE 1 1 "" 0 +0 0' 'THREAD +1 +1 1 1 =0100000000000000' 'FRAME 0 1 1 16' \
			'SYMBOLS 1 1 1 1 1 1 1' 'LABELS 1 1 1' "SAMPLES 1 3 16 1 1 0 1 1 +1 ${side#*:}000" \
			"END 9 0 ${side#*:}000 ${side#*:}000 0 0 0 0" >"header.${side%:*}"
	done
	for input in names header; do
		for command in 'decode --text' 'decode --json' 'decode --records' 'fold --lines' top 'top --source .' \
			'callgrind --threads' flame 'symbolize -o out' 'merge -o out' 'filter -o out' 'pprof -o out' \
			'report -o report' "diff $input.other --format "{text,markdown,json,junit}; do
			# shellcheck disable=SC2086 # the words are the options
			{ prof-$command "$input.samples" 2>messages || (($? != 2)); } >printed
			echo "$command" | cat - printed messages >both
			assert_printable both
			[[ $command != *json ]] || jq -e . printed >/dev/null
			[[ $command != *junit && $command != flame ]] || xmllint --noout printed
		done
		assert_printable report/index.html
		run -1 grep -F '<b>' report/index.html
	done
}

@test "callgrind: a name cannot pass for a reference to another" {
	printf '%s\n' 'main;(1) 3' 'main;(2) x 4' 'main; y 5' | prof-callgrind >callgrind.out
	run -0 annotate callgrind.out
	assert_line --regexp '^ *3 +\?\?\?:\(1\) '
	assert_line --regexp '^ *4 +\?\?\?:\(2\) x '
	assert_line --regexp '^ *5 +\?\?\?:\\x20y '
}

@test "partial input is marked in both formats, and no samples make valid files" {
	synthesize --partial -o a.samples
	run -3 prof-callgrind a.samples
	assert_line --regexp '^desc: Warning: \[partial\]'
	run -3 prof-pprof -o a.pb.gz a.samples
	run -3 prof-fold a.pb.gz
	synthesize --samples 0 -o empty.samples
	run -0 pprof empty.samples -raw
	assert_line 'samples/count cpu/nanoseconds'
	prof-callgrind --threads -o callgrind.out empty.samples
	annotate callgrind.out | grep -q 'PROGRAM TOTALS'
}
