#!/bin/bash
# Records on aarch64, in every way. The host judges the recordings.
# shellcheck disable=SC2016

record() {
	step "$1" prof-record -F 199 -o "$1.samples" "${@:2}"
}

unit_tests() {
	find "$BUILD/tests/unit" -type f -print0 | xargs -0 -P 2 -n 1 sh -c '"$0" --short'
}

echo 2 >/proc/sys/kernel/perf_event_paranoid
step unit unit_tests
step filters bash ./filters.sh
for program in app-*; do
	record "$program" -- "./$program" 1
done
for program in graph-*; do
	record "$program" -F 499 -- "./$program" 1000
done
record lazy -F 499 -- env LD_BIND_NOT=1 ./graph-3 2000
record ptrace --backend ptrace -- ./app-gcc 2
record cycles -e cycles -- ./app-gcc 1
record deep --deep --stack-size 8192 -- ./scenes large-frame
record wall --mode wall -- ./waits duty 10
record wall-ptrace --mode wall --backend ptrace -- ./waits duty 10
step wall-user as_user prof-record -F 199 --mode wall -o wall-user.samples -- ./waits duty 10
record python -- python3 "$FIXTURES/record/mixed.py" 1
for event in alloc heap heap-peak; do
	rm -f alloc heap heap-peak
	PROFPIPE_HEAP_PATIENCE=300000 step "$event" prof-record -e "$event" --period 1 -o "$event.samples" -- ./counted
	mv "$event" "$event.count"
done
step perf perf record -q -N --no-bpf-event -e cpu-clock:u -F 199 --call-graph dwarf -o perf.data -- ./app-gcc 1
step foreign sh -c 'prof-import --sysroot x86 x86.data | prof-symbolize --sysroot x86 -o foreign.samples &&
	prof-top --asm "^parse$" --sysroot x86 foreign.samples'
