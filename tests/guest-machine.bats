#!/usr/bin/env bats
# prof-record -a and --cgroup, in a guest with 16 CPUs. No test records the host as a whole.
# shellcheck disable=SC2154

load helpers
load record
load guest

run_in_guest() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -O2 -g -static -o app "$ROOT/examples/workload.c"
	guest_run x86_64 "$ROOT/tests/guests/machine.sh" -smp 16
}

setup_file() {
	prepare run_in_guest
}

@test "a parallel job of short processes adds up to the machine's busy time, and keeps its names" {
	guest_step job
	to_folded job.samples --weight
	local before after
	read -ra before <<<"$(cat before)"
	read -ra after <<<"$(cat after)"
	local busy=$((after[0] - before[0])) not_idle=$((after[1] - before[1]))
	echo "# busy $busy ticks, not idle $not_idle, recorded $(folded_count out.folded .) ns" >&3
	assert_between "$(folded_count out.folded .)" $((busy * 9500000)) $((not_idle * 10500000))
	assert_between "$(folded_share out.folded '^app;_start;.*;main;' '^app;')" 70 100
}

@test "a brief program in a container keeps its names, and has the labels" {
	guest_step contained
	prof-symbolize -q rotated/*.samples | prof-fold --by-label container >out.folded
	assert_between "$(folded_share out.folded '^container=0123456789ab;brief;.*;main;' ';brief;')" 30 100
	prof-fold -q --by-label cgroup rotated/*.samples | grep -q '^cgroup=/docker-0123456789abcdef.*scope;brief;'
}

@test "--cgroup has no sample from outside" {
	guest_step cgroup
	to_folded cgroup.samples --by-label cgroup
	assert_count '^cgroup=/inside/below;app;' 100 40
	assert_equal "$(folded_count out.folded outsider)" 0
	assert_equal "$(folded_share out.folded '^cgroup=/inside')" 100.00
}

@test "wall mode follows every thread, the kernel's too" {
	guest_step wall
	to_folded wall.samples --weight
	assert_between "$(folded_count out.folded '^sleep;.*nanosleep')" 2.9e9 4e9
	assert_between "$(folded_count out.folded '^rcu_[^;]*;ret_from_fork;kthread;')" 1 1e12
}

@test "perf's recording of the whole machine is imported, with the kernel's names" {
	guest_step import
	to_folded imported.samples
	assert_between "$(folded_share out.folded '^app;_start;.*;main;parse' '^app;_start;.*;main;')" 40 80
	assert_between "$(folded_count out.folded '^swapper;.*idle')" 1 1e9
}

@test "an ordinary user is told what -a needs" {
	guest_step denied 125
	assert_regex "$stderr" CAP_PERFMON
}

@test "a CPU that comes online is sampled" {
	for name in late-machine late-process; do
		guest_step $name
		to_folded $name.samples
		assert_count '^app;_start;.*;main;' 100 40
	done
}
