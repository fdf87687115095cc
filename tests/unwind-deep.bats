#!/usr/bin/env bats
# Stacks that go on beyond what the kernel copies.

load helpers
load record

# Stitching needs a recorder that keeps up. ASan would give it fresh pages for each large copy.
export ASAN_OPTIONS=quarantine_size_mb=1

setup_file() {
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/stacks" "$FIXTURES/unwind/stacks.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# assert_descents ROOT DEPTH SAMPLES: 99% of the samples in the leaf have exactly so many frames to ROOT.
assert_descents() {
	awk -v root="$1" -v depth="$2" -v expected="$3" '
		/first_leaf/ {
			all += $NF
			if ($0 ~ root && !/truncated/ && gsub(/descend;/, "&") == depth) whole += $NF
		}
		END { print whole + 0, all + 0; exit !(all > 0.75 * expected && whole >= 0.99 * all) }' out.folded
}

@test "a stack that runs past the copy is cut, and the summary suggests --deep" {
	profile -- stacks deep
	assert_between "$(folded_share out.folded '^stacks;\[truncated\];descend;.*first_leaf' first_leaf)" 100 100
	assert_regex "$(<summary)" 'stacks were cut .* --deep'
	refute_regex "$(<summary)" stitched
}

@test "--deep completes 1,000 frames on 256 KB, and flags and counts them" {
	need jq
	profile --deep -F 499 -- stacks deep
	assert_descents ';_start;.*;main;.*first_root;' 1000 499
	prof-decode --json out.samples | jq -r '[.stitched, (.frames | length) > 1000] | @tsv' >flags
	refute grep -q $'false\ttrue' flags
	assert_regex "$(<summary)" " $(grep -c ^true flags) stitched"
}

@test "--deep completes 5,000 frames in a thread" {
	profile --deep -F 99 -- stacks deep-thread 5000
	assert_descents ';start_thread;first_root;' 5000 99
}

@test "--deep flags no stack that fits the copy" {
	profile --deep -- stacks deep 100
	assert_descents ';_start;' 100 999
	refute_regex "$(<summary)" stitched
}

# A hypervisor can hold the recorder still while the target turns, so the median of three counts.
@test "--deep gives under 1% of samples the wrong one of two roots" {
	for _ in 1 2 3; do
		profile --deep -F 499 -- stacks turns
		folded_share out.folded 'first_root.*second_leaf|second_root.*first_leaf' _leaf >>wrong
		folded_share out.folded 'first_root.*first_leaf|second_root.*second_leaf' _leaf >>right
	done
	assert_between "$(sort -n wrong | sed -n 2p)" 0 0.99
	assert_between "$(sort -n right | sed -n 2p)" 98 100
}

@test "--deep marks stacks whose roots change faster than it can read them" {
	profile --deep -F 499 -- stacks quick-turns
	assert_between "$(folded_count out.folded _leaf)" 200 600
	assert_between "$(folded_count out.folded 'first_root.*second_leaf|second_root.*first_leaf')" 0 20
}

@test "ptrace completes 1,000 frames on 256 KB, and stitches none" {
	profile --backend ptrace -F 499 -- stacks deep
	assert_descents ';_start;.*;main;.*first_root;' 1000 499
	refute_regex "$(<summary)" stitched
}

@test "ptrace gives no sample the wrong one of two roots" {
	profile --backend ptrace -F 499 -- stacks turns
	assert_equal "$(folded_count out.folded 'first_root.*second_leaf|second_root.*first_leaf')" 0
	assert_between "$(folded_share out.folded 'first_root.*first_leaf|second_root.*second_leaf' _leaf)" 99 100
}

@test "a handler on an alternate stack is cut at the code that it interrupted, but with --deep" {
	profile -- stacks alternate
	assert_count '^stacks;\[truncated\];[^;]*;[^;]*;on_signal;second_leaf' 500
	profile --deep -- stacks alternate
	assert_count '^stacks;_start;.*;main;alternate;raise;.*;on_signal;second_leaf' 500
}
