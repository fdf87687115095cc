#!/usr/bin/env bats
# Profiles of memory in the filters and the gate, on streams that are written by hand.

load helpers
load stream
load views

# memory EVENT PARSE PRINT [DATE [PID]]: a stream in which those functions have so many samples of 512 KiB.
memory() {
	printf '%s\n' "main|/app;parse|/app $2 pid=${5:-1}" "main|/app;print|/app $3 pid=${5:-1}" | stream_of "$1" app "${4:-}"
}

@test "a budget may be a size" {
	memory alloc 200 400 >new
	run -0 prof-diff --budget '^parse=110MB' new
	assert_line --regexp '^within .* 100 MiB +budget +\^parse=110MB$'
	run -1 prof-diff --format json --budget '^parse=10MB' --budget '^print=.25GiB' --budget 'main=1000000kb' new
	assert_equal "$(jq -r '.budgets[] | "\(.verdict) \(.unit) \(.limit) \(.value)"' <<<"$output")" \
		$'regression bytes 10485760 104857600\npass bytes 268435456 209715200\npass bytes 1024000000 314572800'
}

@test "a budget in another unit than the profile's, or in none, is refused" {
	memory alloc 200 400 >new
	run -2 prof-diff --budget 'parse=10ms' new
	assert_line --partial 'the budget parse=10ms is in nanoseconds, but the profile measures bytes'
	run -2 prof-diff --budget 'parse=10MB' <(memory cpu 200 400)
	assert_line --partial 'is in bytes, but the profile measures nanoseconds'
	run -2 prof-diff --budget 'parse=10M' new
	assert_line --partial 'the limit needs a unit'
	run -2 prof-diff --budget 'parse=10XB' new
	assert_line --partial "'10XB' is not a size"
}

@test "a few samples settle a budget that is far off, and show a large growth" {
	memory alloc 60 2 >new
	run -1 prof-diff --budget '^parse=10MB' new
	run -0 prof-diff --budget '^print=10MB' new
	run -1 prof-diff <(memory alloc 5 2) new
	assert_line --index 0 'regression: the total is larger, 1 function is larger'
	run -3 prof-diff new new
	assert_line --regexp 'has 62 samples and needs 400 .* a smaller --period\.$'
}

@test "the filters show bytes as bytes" {
	memory heap-peak 3 1 >in.samples
	run -0 prof-top in.samples
	assert_line --regexp '^4 samples, 2\.00 MiB held at the peak'
	assert_line --regexp '^ 75\.0% +1\.50 MiB .* parse$'
	assert_equal "$(prof-fold in.samples)" $'app;main;parse 1572864\napp;main;print 524288'
	prof-flame in.samples | grep -F '2.00 MiB held at the peak'
	prof-callgrind in.samples | grep -x 'summary: 2097152 4'
	assert_equal "$(prof-firefox in.samples | jq -c '.threads[0].samples | [.weightType, (.weight | add)]')" '["bytes",2097152]'
	run -0 prof-report -o report in.samples
	assert_line --partial 'own functions with the most bytes held at the peak'
	assert_line --regexp '75\.0% +1\.50 MiB +parse'
}

@test "pprof gets its usual sample types, and the event comes back from its file" {
	need go
	for pair in alloc:alloc_space heap:inuse_space heap-peak:inuse_space; do
		memory "${pair%:*}" 3 1 >in.samples
		prof-pprof in.samples >in.pb.gz
		run -0 go tool pprof -top "-${pair#*:}" in.pb.gz
		assert_line --regexp '^ +1536kB 75\.00% .* parse$'
		assert_equal "$(prof-top -q in.pb.gz)" "$(prof-top in.samples)"
	done
}

@test "the heaps of one process at two times are not added up, but those of two processes are" {
	for event in heap heap-peak; do
		memory $event 3 1 5000000000 >early
		memory $event 9 1 5000001000 >late
		prof-symbolize -q early late >both
		for command in prof-top prof-fold prof-flame prof-html prof-pprof prof-merge 'prof-diff --budget main=1GB'; do
			# shellcheck disable=SC2086
			run -2 $command -o out both
			assert_line --partial 'cannot add up the heaps of process 1 at different times'
		done
		run -2 prof-merge -o out early late
		memory $event 9 1 5000001000 2 >other
		assert_equal "$(prof-merge early other | prof-fold --no-comm)" $'main;parse 6291456\nmain;print 1048576'
	done
	prof-merge -o out <(memory alloc 3 1 5000000000) <(memory alloc 9 1 5000001000)
}

@test "the page of two heaps shows the leak" {
	memory heap 20 100 5000000000 >early
	memory heap 220 100 9000000000 | prof-html -q --diff early -o page.html
	browse page.html <<-'EOF'
		text '#total'
		text '#verdict'
		text '#name'
		text '#functions .row:first-child :is(.growth.self, .function)'
		script 'timeline.hidden'
	EOF
	assert_output - <<-'EOF'
		60.0 MiB → 160 MiB, 320 samples
		regression: the total is larger, 1 function is larger
		parse
		+100 MiB | parse
		True
	EOF
}

@test "an error about folded stacks calls them samples, and gives advice that applies" {
	memory alloc 200 400 >new
	prof-fold new >folded
	run -2 prof-diff --budget parse=100MB folded
	assert_output - <<-'EOF'
		prof-diff: the budget parse=100MB is in bytes, but folded holds only numbers of samples
		  Give the limit as a percentage, or use the recording itself.
	EOF
	run -2 prof-diff --share --budget parse=1s folded folded
	assert_output - <<-'EOF'
		prof-diff: the budget parse=1s is in nanoseconds, but folded holds only numbers of samples
		  Give the limit as a percentage, or the sampling rate with --rate.
	EOF
	run -2 prof-diff --share new folded
	assert_line 'prof-diff: folded: cannot compare bytes with the numbers of samples in folded'
	run -2 prof-diff --share folded new
	assert_line 'prof-diff: new: cannot compare bytes with the numbers of samples in folded'
}
