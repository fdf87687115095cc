#!/usr/bin/env bats
# Stacks that go on beyond what the kernel copies.

load helpers
load record

setup_file() {
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/stacks" "$FIXTURES/unwind/stacks.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# record_scene 'SCENE [DEPTH]' OPTION...: attaches to that scene, which goes on for ever.
record_scene() {
	# shellcheck disable=SC2086
	start stacks $1
	attach -F 199 "${@:2}" -p "$PID"
}

# assert_descents DEPTH: each whole stack in the leaf has exactly so many frames of descend().
assert_descents() {
	assert_equal "$(awk '/first_leaf/ && !/truncated/ { print gsub(/descend;/, "") }' out.folded | sort -u)" "$1"
}

@test "a stack that runs past the copy is cut, and the summary suggests --deep" {
	record_scene deep
	record_until 'stacks;[truncated];descend;first_leaf'
	assert_regex "$(<summary)" '% of the profile is cut .* --deep'
	refute_regex "$(<summary)" stitched
}

@test "--deep completes 1,000 frames on 256 KB, and counts those that it flags" {
	need jq
	record_scene deep --deep
	record_until 'stacks;_start;main;first_root;descend;first_leaf'
	assert_descents 1000
	assert_equal "$(record_field END stitched)" \
		"$(prof-decode --json out.samples | jq -s 'map(select(.stitched).count) | add // 0')"
}

@test "--deep completes 5,000 frames in a thread" {
	record_scene 'deep-thread 5000' --deep
	record_until 'stacks;start_thread;first_root;descend;first_leaf'
	assert_descents 5000
}

@test "--deep flags no stack that fits the copy" {
	record_scene 'deep 100' --deep
	record_until 'stacks;_start;main;first_root;descend;first_leaf'
	assert_descents 100
	refute_regex "$(<summary)" stitched
}

@test "--deep gives the wrong one of two roots to no sample that it does not flag" {
	need jq
	for scene in turns quick-turns; do
		profile --deep -F 199 -- stacks $scene
		grep -q _leaf out.folded
		prof-decode --json symbolized.samples | jq -r '"\(.stitched) \([.frames[].function] | unique)"' >stacks
		refute grep -E '^false .*(first_leaf.*second_root|first_root.*second_leaf)' stacks
	done
}

@test "ptrace completes 1,000 frames on 256 KB, and stitches none" {
	record_scene deep --backend ptrace
	record_until 'stacks;_start;main;first_root;descend;first_leaf'
	assert_descents 1000
	refute_regex "$(<summary)" stitched
}

@test "ptrace gives no sample the wrong one of two roots" {
	record_scene 'turns 1000 600' --backend ptrace
	record_until 'stacks;_start;main;'{'first_root;descend;first_leaf','second_root;descend;second_leaf'}
}

@test "a handler on an alternate stack is cut at the code that it interrupted, but with --deep" {
	start stacks alternate
	local target=$PID
	attach -p "$target"
	record_until 'stacks;[truncated];on_signal;second_leaf'
	attach --deep -p "$target"
	record_until 'stacks;_start;main;alternate;raise;on_signal;second_leaf'
}
