#!/bin/bash
# An ordinary user on Linux 5.10.

pipeline() {
	prof-record "${@:2}" | prof-symbolize -q --no-cache | prof-fold --weight >"$1.folded"
}
export -f pipeline

step fallback as_user pipeline fallback -F 199 -- ./app 10
echo 2 >/proc/sys/kernel/perf_event_paranoid
step cpu as_user pipeline cpu -F 199 -- ./app 4
step wall as_user pipeline wall --mode wall -F 199 -- ./waits duty
step privileged pipeline privileged --wakers -F 199 -- ./waits duty
