#!/bin/bash
# Records the whole of an x86-64 guest.
# shellcheck disable=SC2016

# It visits every CPU, but few at a time, since the emulator runs them in turn.
job() {
	for ((i = 0; i < 16; i++)); do
		echo "$i ./app 0.5"
	done | xargs -P 2 -L 1 taskset -c
}

in_cgroup() {
	sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$@"
}

# Its program lies where no process outside can find it, and is over before long.
contained() {
	in_cgroup "$container" unshare --mount sh -c \
		'mount -t tmpfs none hidden; cp app hidden/brief; sleep 1; hidden/brief 0.5; sleep 2; true'
}

# The outsider does not reap its child. Reaped while it still runs, that would have no id or cgroup.
inside_and_outside() {
	sh -c 'echo $$ >/sys/fs/cgroup/inside/below/cgroup.procs; exec ./app 1' &
	exec ./outsider 2
}

late_cpu() {
	echo 1 >/sys/devices/system/cpu/cpu5/online
	sleep "$1"
	taskset -c 5 ./app 1
	echo 0 >/sys/devices/system/cpu/cpu5/online
}

container=/sys/fs/cgroup/docker-$(printf '0123456789abcdef%.0s' 1 2 3 4).scope
export container
export -f job in_cgroup contained inside_and_outside late_cpu
mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p hidden "$container" /sys/fs/cgroup/inside/below
cp app outsider

step job prof-record -a -F 19 -o job.samples -- bash -c job
step contained prof-record -a -F 49 --rotate 1 -o rotated -- bash -c contained
step cgroup prof-record --cgroup /inside -F 49 -o cgroup.samples -- bash -c inside_and_outside
step wall prof-record -a --mode wall -F 19 -o wall.samples -- sleep 1
step perf perf record -q -N --no-bpf-event -a -F 29 --call-graph dwarf -o machine.data -- ./app 1
step import prof-import -o imported.samples machine.data
step denied as_user prof-record -a -o denied.samples -- true
echo 0 >/sys/devices/system/cpu/cpu5/online
step late-machine prof-record -a -F 49 -o late-machine.samples -- bash -c 'late_cpu 2'
step late-process prof-record -F 49 -o late-process.samples -- bash -c 'late_cpu 0'
