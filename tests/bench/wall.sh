#!/usr/bin/env bash
# How long ptrace pauses a thread, and what a thousand idle threads cost in wall mode.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

for program in pauses bare_loop waits; do
	cc -O2 -pthread -o $program "$FIXTURES/record/$program.c"
done

# The target times its own pauses. There are other causes, so the samples are taken to be the longest.
for _ in 1 2 3 4 5; do
	prof-record -q --backend ptrace -F 999 -o paused.samples -- ./pauses 999 | median
done >medians
row "ptrace: median pause of a thread, µs" "$(median <medians)" - - "ours <= 100"

ulimit -Sn hard
./waits idle &
target=$!
trap 'kill $target; rm -rf "$SCRATCH"' EXIT
until [[ -e ready ]]; do sleep 0.1; done
for _ in 1 2 3; do
	measure ./bare_loop /proc/$target/task/*/schedstat
	echo "$CPU" >>bare
	measure prof-record --mode wall -F 99 -d 5 -p $target -o idle.samples
	echo "$CPU" >>ours
done
samples=$(prof-fold -q idle.samples | awk '{ sum += $NF } END { print sum }')
row "wall mode, 1,000 idle threads, 5 s at 99 Hz: CPU s" "$(median <ours)" "$(median <bare)" \
	"reading schedstat" "ratio <= 0.2"
row "wall mode, 1,000 idle threads: bytes a sample" "$(calculate "$(stat -c %s idle.samples) / $samples")" \
	- - "ours < 1"
