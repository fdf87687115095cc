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
	record "$program" -- "./$program" 6
done &
for program in graph-*; do
	record "$program" -F 499 -- "./$program" 6000
done
record lazy -F 499 -- env LD_BIND_NOT=1 ./graph-3 12000
wait
record ptrace --backend ptrace -- ./app-gcc 6
record cycles -e cycles -- ./app-gcc 2
record deep --deep --stack-size 8192 -- ./scenes large-frame
record wall --mode wall -- ./waits duty
record wall-ptrace --mode wall --backend ptrace -- ./waits duty
step wall-user as_user prof-record -F 199 --mode wall -o wall-user.samples -- ./waits duty
record python -- python3 "$FIXTURES/record/mixed.py" 6
python3 "$FIXTURES/runtimes/work.py" split &
until [[ -e ready ]]; do sleep 0.1; done
record script --lang auto -F 499 --max-samples 4000 -p $!
kill $!
step perf perf record -q -N --no-bpf-event -e cpu-clock:u -F 199 --call-graph dwarf -o perf.data -- ./app-gcc 6
step foreign sh -c 'prof-import --sysroot x86 x86.data | prof-symbolize --sysroot x86 -o foreign.samples &&
	prof-top --asm "^parse$" --sysroot x86 foreign.samples'
