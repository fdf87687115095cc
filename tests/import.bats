#!/usr/bin/env bats
# prof-import, on what perf records of programs of known behaviour.
# shellcheck disable=SC2016,SC2154

load helpers
load record

setup_file() {
	build_programs
	export HOME=$BATS_FILE_TMPDIR # where perf keeps copies of binaries
}

perf_record() {
	need perf
	perf record -q --no-bpf-event -e cpu-clock:u -F 999 "$@"
}

import() {
	prof-import -o out.samples "$@" 2>summary || fail "status $?: $(<summary)"
	to_folded out.samples
}

@test "60/30/10 from DWARF stacks, with as many samples as perf reads" {
	perf_record --call-graph dwarf -- app 1
	import perf.data
	assert_split
	assert_equal "$(folded_count out.folded)" "$(perf script -F tid -G | wc -l)"
	assert_equal "$(prof-fold --weight out.samples | awk '{ sum += $NF } END { printf "%.0f", sum }')" \
		"$(perf script -F period -G | awk '{ sum += $1 } END { printf "%.0f", sum }')"
}

@test "the same when compressed, through perf's pipe, or both" {
	perf_record -z --call-graph dwarf -- app 1
	import perf.data
	assert_split
	perf_record -o - --call-graph dwarf -- app 1 | import
	assert_split
	perf_record -z -o - --call-graph dwarf -- app 1 | import
	assert_split
}

@test "a file gives the same through a pipe" {
	perf_record --call-graph dwarf -- app 0.2
	import perf.data
	mv out.folded expected
	import <(cat perf.data)
	diff expected out.folded
}

@test "frame pointers, and no stacks at all" {
	cc -O2 -g -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -o framed "$ROOT/examples/workload.c"
	perf_record -g -- ./framed 1
	import perf.data
	assert_between "$(folded_share out.folded '^framed;[^;[]*;main;parse')" 57 63
	perf_record -g -- app 0.3
	import perf.data
	assert_between "$(folded_share out.folded '^app;\[truncated\]')" 90 100
	perf_record -- app 1
	import perf.data
	assert_between "$(folded_share out.folded '^app;parse')" 57 63
}

@test "a process that was running, with its threads and children" {
	start scenes family
	wait_until test -e ready
	mkfifo control answer
	start perf_record --call-graph dwarf -p "$PID" --control fifo:control,answer
	echo ping >control && read -r <answer
	touch go
	wait "$PID"
	import perf.data
	assert_count '^early;.*;early_thread;early_work' 200 15
	assert_count '^late;.*;late_thread;late_work' 200 15
}

@test "python's stacks are perf's wherever those reach the root, and at least as many reach it" {
	need /usr/bin/python3
	perf_record --call-graph dwarf,32768 -- /usr/bin/python3 "$FIXTURES/record/mixed.py" 1
	prof-import -q perf.data | prof-decode --json >ours.json
	perf script --no-inline -F ip,dso >theirs.txt
	run -0 /usr/bin/python3 "$ROOT/tests/support/judge_import.py" ours.json theirs.txt
}

@test "a file with another build id is never used, and perf's copy is" {
	cc -O2 -g -o rebuilt "$ROOT/examples/workload.c"
	perf_record --call-graph dwarf -- ./rebuilt 1
	mkdir -p "root$PWD" && mv rebuilt "root$PWD"
	cc -O0 -g -o rebuilt "$ROOT/examples/workload.c"
	import perf.data
	assert_between "$(folded_share out.folded ';main;parse')" 57 63

	HOME=$PWD import perf.data
	assert_regex "$(<summary)" 'rebuilt is not the file that was recorded.*--sysroot'
	assert_equal "$(folded_count out.folded ';(main|parse)[; ]')" 0

	HOME=$PWD prof-import --sysroot root perf.data | prof-symbolize --sysroot root | prof-fold >out.folded
	assert_split
}

@test "--event chooses, and the unit is the event's" {
	perf_record -e page-faults:u -- app 0.2
	import perf.data
	assert_regex "$(<summary)" 'took cpu-clock.*--event chooses among.*page-faults'
	import --event page-faults perf.data
	run -0 prof-decode --records out.samples
	assert_line --regexp 'unit="faults" event="page-faults"'
	run -2 prof-import --event cycles -o out.samples perf.data
	assert_line --index 1 --regexp 'It has: cpu-clock.*page-faults'
}

@test "what precedes a cut or damage is kept, with status 3" {
	perf_record --call-graph dwarf -- app 1
	head -c $(($(stat -c %s perf.data) / 2)) perf.data >cut.data
	run -3 prof-import -o out.samples cut.data
	assert_output --regexp 'cut.data: it is cut'
	run -3 prof-fold -o out.folded out.samples
	assert_between "$(folded_count out.folded)" 400 600

	dd if=/dev/zero of=perf.data bs=64K seek=64 count=1 conv=notrunc status=none
	run -3 prof-import -o out.samples perf.data
	assert_output --regexp 'perf.data: it is damaged'
}

@test "a round may end before the first record of the kernel" {
	printf 'PERFILE2\x10\0\0\0\0\0\0\0\x44\0\0\0\0\0\x08\0' >round.data
	run -2 prof-import -o out.samples round.data
	assert_line --index 0 --partial 'it has no event that takes samples'
}

@test "other input is refused by name" {
	run -2 prof-import -o out.samples <<<'2ELIFREP and the rest'
	assert_line --index 0 --partial big-endian
	run -2 prof-import -o out.samples <<<'main;work 1'
	assert_line --index 0 'prof-import: standard input: it is no perf.data'
	run -2 prof-import -o out.samples </dev/null
	assert [ ! -e out.samples ]
}

@test "prof-report runs it, and the filters name it" {
	perf_record --call-graph dwarf -- app 1
	prof-report -q -o report perf.data
	prof-fold report/*.samples >out.folded
	assert_split
	run -2 prof-fold perf.data
	assert_line --index 1 --partial 'prof-import perf.data'
}

@test "on a pipe, it outlasts one Ctrl-C and finishes the stream" {
	perf_record --call-graph dwarf -o - -- app 0.2 >piped.data
	mkfifo pipe
	start env --default-signal=INT prof-import -q -o out.samples pipe
	exec {writer}>pipe
	kill -INT "$PID"
	cat piped.data >&$writer
	exec {writer}>&-
	wait "$PID"
	prof-import -q piped.data | prof-fold >expected
	prof-fold out.samples | cmp expected -
}
