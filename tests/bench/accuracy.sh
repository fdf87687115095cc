#!/usr/bin/env bash
# How near live sampling comes to what programs know of themselves. Errors of shares are in points.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

cc -O2 -g -o app "$ROOT/examples/workload.c"
for program in record/{scenes,waits,timed,mishaps} unwind/stacks; do
	cc -O2 -g -pthread -o "${program#*/}" "$FIXTURES/$program.c" -ldl
done
printf '%s\n' 'parse 60' 'evaluate 30' 'print 10' >example.truth

# stolen_ticks: the hundredths of a second that a hypervisor has taken from all CPUs.
stolen_ticks() {
	awk '$1 == "cpu" { print $9 }' /proc/stat
}
stolen_before=$(stolen_ticks)

# record ARGUMENT...: leaves the weights in out.folded, and the command's output in printed.
record() {
	prof-record -q -o out.samples "$@" >printed
	prof-symbolize -q out.samples | prof-fold -q --weight >out.folded
}

# weight RE: of the lines of out.folded that match.
weight() {
	PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' out.folded
}

# share RE [OF]: that as a percentage of all lines, or of those that match OF.
share() {
	calculate "100 * $(weight "$1") / $(weight "${2:-.}")"
}

# worst_error TRUTH [OF]: the file has a function and its true share on each line.
worst_error() {
	local name truth
	while read -r name truth; do
		calculate "$(share "${2:-}.*[;.:#]${name}[; ]" "${2:-}") - $truth"
	done <"$1" | tr -d - | sort -g | tail -n 1
}

# total_error MILLISECONDS: in percent.
total_error() {
	calculate "100 * $(weight .) / ($1 * 1e6) - 100" | tr -d -
}

for backend in perf ptrace; do
	record --backend $backend -- ./app 3
	row "$backend: 60/30/10 of CPU time, worst error" "$(worst_error example.truth)" - - "ours <= 2"
	record --backend $backend --mode wall -- ./waits duty
	row "$backend: 70/30 of wall time, worst error" "$(worst_error printed)" - - "ours <= 3"
	for scene in brief-threads exec-from-thread vfork system-time; do
		record --backend $backend -- ./scenes $scene
		row "$backend: total CPU time of $scene, error in %" "$(total_error "$(<cpu)")" - - "ours <= 5"
	done
	record --backend $backend -- ./mishaps large-exit
	row "$backend: total CPU time with a long exit, error in %" "$(total_error "$(<printed)")" - - "ours <= 5"
done

record --backend ptrace -- taskset -c 0 ./scenes relay
row "ptrace: two threads that wake each other, time at that call, %" \
	"$(calculate "100 - $(share 'take_turn [0-9]+$' take_turn)")" - - "ours <= 20"
for name in first second; do
	cc -O2 -g -shared -fPIC -Dplugin_work=${name}_work -o $name.so "$FIXTURES/record/plugin.c"
done
record --backend ptrace -- ./scenes swapped-plugins
row "ptrace: two libraries in turn at one address, wrong names, %" \
	"$(share 'first_host.*second_work|second_host.*first_work' _work)" - - "ours <= 1"

# cut_stacks NAME COMMAND...
cut_stacks() {
	record -- "${@:2}" 2>/dev/null
	row "$1: truncated stacks, %" "$(share '\[truncated\]')" - - "ours <= 1"
}
cut_stacks Python /usr/bin/python3 "$FIXTURES/record/mixed.py" 2
cut_stacks OpenSSL openssl speed -seconds 1 -bytes 4096 sha512 ecdhp256
cut_stacks "a parallel make" make -s -j2 -C "$ROOT" BUILD="$PWD/build" "$PWD/build/bin/prof-fold"

for scene in turns quick-turns; do
	record --deep -F 499 -- ./stacks $scene 1000 10
	row "--deep, $scene: stacks with the wrong root, %" \
		"$(share 'first_root.*second_leaf|second_root.*first_leaf' _leaf)" - - "ours == 0"
done

if ((EUID == 0)); then
	for microseconds in 20 200 2000; do
		record --mode wall -- ./timed mixed $microseconds 3000
		row "five kinds of wait of $microseconds µs, worst error" "$(worst_error printed '^timed;')" - - "ours <= 3"
	done
	record --mode wall -- taskset -c 0 ./timed ping-pong 0 3000
	row "pipe ping-pong, pooled waits: time without its stack, %" \
		"$(calculate "100 - $(share '^timed;.*;on_pipe' '^timed;')")" - - "ours <= 10"

	chmod a+rwx .
	install -m 4755 mishaps privileged
	install "$BUILD/bin/prof-record" .
	row "ptrace: set-user-ID execs of 600 that lost their privilege" "$(setpriv --reuid 65534 --regid 65534 \
		--clear-groups ./prof-record -q --backend ptrace -o setuid.samples -- ./mishaps set-user-id ./privileged)" \
		- - "ours == 0"
fi

./timed crowd 20000 &
until [[ -e ready ]] || ! kill -0 $!; do sleep 0.1; done
record --mode wall -F 99 -d 10 -p $!
kill $!
row "20,000 idle threads for 10 s: time without its stack, %" "$(calculate "100 - $(share ';idle;')")" - - "ours <= 2"

row "time that a hypervisor stole meanwhile, % of a CPU" \
	"$(calculate "($(stolen_ticks) - $stolen_before) / $SECONDS")" - - -
