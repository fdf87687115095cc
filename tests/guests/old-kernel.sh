#!/bin/bash
# An ordinary user on Linux 5.10.

pipeline() {
	prof-record "$@" | prof-symbolize -q --no-cache | prof-fold
}
export -f pipeline

# The emulator runs one CPU at a time, for up to 100 ms. From the other one, polls would be late.
step fallback as_user taskset -c 0 bash -o pipefail -c 'pipeline -F 199 -- ./app 2'
echo 2 >/proc/sys/kernel/perf_event_paranoid
step cpu as_user pipeline -F 199 -- ./app 1
step wall as_user pipeline --mode wall -F 199 -- ./waits duty 10
step privileged pipeline --wakers -F 199 -- ./waits duty 10
