#!/usr/bin/env bats
# Profiles of memory in the filters and the gate, on streams that are written by hand.

load helpers
load stream
load views

# memory EVENT PARSE PRINT: a stream in which those functions have so many samples of 512 KiB.
memory() {
	printf '%s\n' "main|/app;parse|/app $2" "main|/app;print|/app $3" | stream_of "$1"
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
