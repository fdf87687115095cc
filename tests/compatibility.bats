#!/usr/bin/env bats
# Version 1 of the stream is released: its readers read what we write, and its recordings open.

load helpers
load stream

RELEASED=$GOLDEN/1.0.0

@test "the example reader is still the released one, so it can stand for the readers of others" {
	run -0 sha256sum <"$ROOT/examples/read_samples.py"
	assert_output 'e315de2e43e4f682f5d0c517f6d81376597641286ad99031001f3222e570c883  -'
}

@test "recordings of the release fold as they did then" {
	for file in "$RELEASED"/*.samples; do
		prof-fold -q --weight --lines --by-tid "$file" | diff - "${file%.samples}.folded"
		assert_readers_agree "$file"
	done
}

@test "the released reader reads what the recorder and each filter write" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	for mode in cpu wall; do
		prof-record -q --mode $mode -o $mode.samples -- sh -c './app 0.1; sleep 0.05'
		assert_readers_agree $mode.samples
		for filter in prof-symbolize prof-decode 'prof-filter --comm app' "prof-merge $RELEASED/$mode.samples"; do
			$filter -q $mode.samples -o filtered.samples
			assert_readers_agree filtered.samples
		done
	done
}

# family FILE RECORDING: a shell with pid 1 whose child, 2, is killed.
family() {
	assemble "${PRELUDE//=0100000000000000/$2}" \
		"PROCESS $2 +1 -1 +5 +0 0 0 \"/bin/sh\" \"sh job\"" 'SAMPLES 1 0 0 0 0 0 1 1 +0' \
		"PROCESS $2 +2 +1 +6 +9 2 9 \"/bin/cc\" \"cc a.c\"" "STOP $2 +1 1 3 \"exit\" \"\"" \
		'END 0 0 1 1000 0 0 0 0' >"$1"
}

lifecycle_records() {
	prof-decode --records | sed -nE 's/^[ 0-9]*(PROCESS|STOP) +/\1 /p'
}

@test "processes and the end of a recording are listed, and pass through the filters" {
	family a.samples =0100000000000000
	assert_readers_agree a.samples
	run -0 lifecycle_records <a.samples
	assert_output - <<-'END'
		PROCESS recording=0000000000000001 pid=1 parent=-1 start=5 end=0 ended=0 status=0 program="/bin/sh" command="sh job"
		PROCESS recording=0000000000000001 pid=2 parent=1 start=6 end=9 ended=2 status=9 program="/bin/cc" command="cc a.c"
		STOP recording=0000000000000001 pid=1 ended=1 status=3 reason="exit" detail=""
	END
	for filter in prof-symbolize prof-decode prof-filter prof-merge; do
		assert_equal "$($filter -q a.samples | lifecycle_records)" "$output"
	done
	assert_equal "$(prof-filter --pid 1 a.samples | lifecycle_records)" "$(grep -v pid=2 <<<"$output")"
}

@test "a merge keeps each process with the recording of its threads, even an unknown one" {
	family a.samples =0000000000000000
	prof-merge a.samples a.samples -o merged.samples
	run -0 jq -r .recording <(prof-decode --json merged.samples)
	assert_not_equal "${lines[0]}" "${lines[1]}"
	for recording in "${lines[@]}"; do
		assert_equal "$(lifecycle_records <merged.samples | grep -c "recording=$recording")" 3
	done
}

@test "a process record that a newer writer has lengthened passes through as it is" {
	assemble "$PRELUDE" 'PROCESS =0100000000000000 +1 -1 +5 +0 0 0 "a" "b" 77' 'END 0 0 0 0 0 0 0 0' >a.samples
	run -0 prof-decode --records <(prof-filter --pid 9 a.samples)
	assert_line --regexp ' 19 UNKNOWN type=144$'
}

@test "every converter keeps the unit of an event, and hints at missing symbols" {
	assemble "${PRELUDE/'1 1 "nanoseconds" ""'/'0 1 "faults" "page-faults"'}" 'SAMPLES 1 0 0 0 0 0 1 1 +0 +1' \
		'END 0 0 2 2000 0 0 0 0' >faults.samples
	assert_readers_agree faults.samples
	for command in prof-top prof-flame prof-callgrind 'prof-decode --text' 'prof-decode --json'; do
		run -0 bash -c "$command faults.samples"
		assert_output --partial faults
		refute_output --regexp 'CPU time|Nanoseconds|task-clock'
	done
	prof-pprof faults.samples -o faults.pb.gz
	run -0 prof-top -q faults.pb.gz
	assert_line --index 0 --partial '2,000 page-faults'
	for command in prof-pprof prof-callgrind; do
		run -0 $command "$RELEASED/raw.samples" -o converted
		assert_output --partial prof-symbolize
		run -0 $command "$RELEASED/cpu.samples" -o converted
		refute_output
	done
}
