#!/bin/bash
# Dumps ./threads in several scenes, alive and from its core file, each in a folder of its own.

is_in_place() {
	[[ -e ready ]] || return
	if [[ $1 == spin ]]; then
		awk '{ ran += $1 } END { exit ran < 5e8 }' "/proc/$!"/task/*/schedstat &&
			grep -q '^State:.S' "/proc/$!/status"
	else
		! grep -q '^State:.[^S]' "/proc/$!"/task/*/{status,status}
	fi
}

dump_scene() (
	mkdir "$1" && cd "$1" || exit
	(ulimit -s 256 -c unlimited && exec ../threads "$1") &
	until is_in_place "$1"; do sleep 0.1; done
	prof-dump -p $! -o live.samples
	kill -ABRT $!
	wait
	prof-dump -o core.samples core
)

for scene in join idle spin; do
	step $scene dump_scene $scene
done
