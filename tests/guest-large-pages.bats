#!/usr/bin/env bats
# An aarch64 kernel with 16 KB pages.

load helpers
load record
load guest

@test "with 16 KB pages, both back ends give the example's stacks" {
	need_guest aarch64-16k
	aarch64-linux-gnu-gcc -O2 -g "$COUNTED_CLOCK" -o app "$ROOT/examples/workload.c"
	cat >script <<-'EOF'
		set -e
		getconf PAGESIZE >page-size
		prof-record -F 199 -o perf.samples -- ./app 1
		prof-record -F 199 --backend ptrace -o ptrace.samples -- ./app 1
	EOF
	guest_run aarch64-16k script
	assert_equal "$(<page-size)" 16384
	for name in perf ptrace; do
		prof-symbolize -q --sysroot "$AARCH64_ROOT" "$name.samples" | prof-fold >out.folded
		assert_example app
	done
}
