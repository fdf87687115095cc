#!/usr/bin/env bats
# prof-record -a and --cgroup, in a guest with 16 CPUs. No test records the host as a whole.
# shellcheck disable=SC2154

load helpers
load record
load guest

run_in_guest() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -O2 -g "$COUNTED_CLOCK" -static -o app "$ROOT/examples/workload.c"
	guest_run x86_64 "$ROOT/tests/guests/machine.sh" -smp 16
}

setup_file() {
	prepare run_in_guest
}

@test "a job of short processes is seen on every CPU, and keeps its names" {
	guest_step job
	to_folded job.samples --by-pid
	assert_equal "$(grep -E '^app-[0-9]+;_start;.*;main;' out.folded | cut -d';' -f1 | sort -u | wc -l)" 16
}

@test "a brief program in a container keeps its names, and has the labels" {
	guest_step contained
	prof-symbolize -q rotated/*.samples | prof-fold --by-label container >out.folded
	grep '^container=0123456789ab;brief;.*;main;' out.folded
	prof-fold -q --by-label cgroup rotated/*.samples | grep -q '^cgroup=/docker-0123456789abcdef.*scope;brief;'
}

@test "--cgroup has no sample from outside" {
	guest_step cgroup
	to_folded cgroup.samples --by-label cgroup
	grep '^cgroup=/inside/below;app;_start;.*;main;' out.folded
	assert_equal "$(folded_count out.folded outsider)" 0
	assert_equal "$(grep -v '^cgroup=/inside' out.folded)" ''
}

@test "wall mode follows every thread, the kernel's too" {
	guest_step wall
	to_folded wall.samples --weight
	grep '^sleep;.*nanosleep' out.folded
	grep '^rcu_[^;]*;ret_from_fork;kthread;' out.folded
}

@test "perf's recording of the whole machine is imported, with the kernel's names" {
	guest_step import
	to_folded imported.samples
	grep '^app;_start;.*;main;parse' out.folded
	grep '^swapper;.*idle' out.folded
}

@test "an ordinary user is told what -a needs" {
	guest_step denied 125
	assert_regex "$stderr" CAP_PERFMON
}

@test "a CPU that comes online is sampled" {
	for name in late-machine late-process; do
		guest_step $name
		to_folded $name.samples
		grep '^app;_start;.*;main;' out.folded
	done
}
