#!/bin/bash
# dump.sh SCENE...: runs ./threads in that scene, and leaves live.samples and a core file in a folder
# of the scene's name.
set -e
mkdir "$1" && cd "$1"
(ulimit -s 256 -c unlimited && exec ../threads "$@") &
until [[ -e ready ]]; do sleep 0.1; done
if [[ $1 == spin ]]; then
	until awk '{ ran += $1 } END { exit ran < 5e8 }' "/proc/$!"/task/*/schedstat; do sleep 0.1; done
else
	while grep -q '^State:.[^S]' "/proc/$!"/task/*/{status,status}; do sleep 0.1; done
fi
prof-dump -p $! -o live.samples
kill -ABRT $!
wait
prof-dump -o core.samples core
