#!/bin/bash
# An ordinary user on Linux 5.10.

pipeline() {
	prof-record "${@:2}" | prof-symbolize -q --no-cache | prof-fold --weight >"$1.folded"
}
export -f pipeline

# The emulator runs one CPU at a time, for up to 100 ms. From the other one, polls would be late.
step fallback as_user taskset -c 0 bash -o pipefail -c 'pipeline fallback -F 199 -- ./app 8'
echo 2 >/proc/sys/kernel/perf_event_paranoid
step cpu as_user pipeline cpu -F 199 -- ./app 4
step wall as_user pipeline wall --mode wall -F 199 -- ./waits duty
step privileged pipeline privileged --wakers -F 199 -- ./waits duty
