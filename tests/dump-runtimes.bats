#!/usr/bin/env bats
# prof-dump on Python, Java and Ruby, beside their own tools.

load helpers
load dump

PYTHON=/usr/bin/python3

@test "Python's threads have their whole names" {
	check_python_names $PYTHON
}

@test "Ruby's threads have their whole names" {
	need ruby
	check_ruby_names ruby
}

@test "a deadlocked Python program, live and from both kinds of core file, is as py-spy sees it" {
	spy=$JUDGES/python/peers/bin/py-spy
	[[ -x $spy ]] || lacking "py-spy is missing: run .ci/judges/python"
	MALLOC_ARENA_MAX=1 start_idle dumping_core $PYTHON "$FIXTURES/dump/deadlock.py" 1
	"$spy" dump --json -p "$PID" |
		jq -c '.[] | [.os_thread_id, .thread_name, (.frames[] | [.name, .filename, .line])]' | sort >expected
	assert_equal "$(wc -l <expected)" 4
	wait_until is_at_rest
	dump_every_way
	for way in live gdb kernel; do
		prof-decode --json $way.samples | jq -c '[.tid, .comm, (.frames[] | select(.kind != "native") |
			[(.function | split(".")[-1]), .file, .line])]' | sort | diff expected -
	done
}

@test "--native puts the interpreter's frames among the script's" {
	start_idle $PYTHON "$FIXTURES/dump/deadlock.py"
	run -0 prof-fold <(prof-dump -p "$PID" | prof-symbolize -q)
	assert_line --regexp '^MainThread;<module>;Thread.join;'
	refute_output --partial _PyEval_EvalFrameDefault
	run -0 prof-fold <(prof-dump --native -p "$PID" | prof-symbolize -q)
	assert_line --regexp '^MainThread;_start;.*;_PyEval_EvalFrameDefault;<module>;Thread.join;'
}

@test "a running script has its own frames" {
	start_ready $PYTHON -c $'def spin():\n open("ready", "w")\n while True: pass\ndef outer(): spin()\nouter()'
	wait_until has_run_past $(($(cut -d' ' -f1 "/proc/$PID/schedstat") + 30000000)) "/proc/$PID"
	run -0 jq -r '[.state, (.frames[] | select(.kind == "script" or .kind == "marker") | .function)] | join(" ")' < <(prof-dump -p "$PID" 2>summary | prof-decode --json)
	assert_output 'running spin outer <module>'
	# Samples that were read late, and taken again, are not told of.
	assert_equal "$(<summary)" ''
}

# Both sides spell a thread as its id and name, and then a line for each frame and lock. jstack has
# an encoding of its own, so names keep only their ASCII.
jstack_threads() {
	jstack -J-XX:TieredStopAtLevel=1 "$PID" | sed '/^Found one Java-level deadlock/,$d' | perl -ne '
		if (/^"(.*)" #\d+ .* nid=(\w+)/) { my ($name, $tid) = ($1, $2); $head = eval($tid) . " " . $name =~ tr/ -~//cdr }
		print "$head: $1\n" if /- (?:waiting to lock|parking to wait for) +<0x0*(\w+)> \(a \S+(?<!ConditionObject)\)/;
		s/(\$\$Lambda)[^.]*/$1/;
		print "$head: $1 ", $2 // "null", "\n" if /^\tat (.*?)\(.*?(?::(\d+))?\)$/' | sort -s -n -k1,1
}

our_threads() {
	prof-decode --json "$1" | jq -r '"\(.tid) \(.comm | gsub("[^ -~]"; "")): " as $head |
		([.frames[] | select(.kind == "script" or .function == "[truncated]") | "\(.function) \(.line)"]) as $frames |
		$head + ($frames[0] // empty, (.labels.lock // "" | capture("0x(?<address>\\w+)").address), $frames[1:][])' | sort -s -n -k1,1
}

@test "a deadlocked Java program, live and from both kinds of core file, is as jstack sees it" {
	need java jstack
	start_java ''
	jstack_threads >expected
	assert_equal "$(grep -cE ': [0-9a-f]+$' expected)" 4
	wait_until is_at_rest
	dump_every_way
	for way in live gdb kernel; do
		our_threads $way.samples | diff expected -
		assert_java_deadlocks $way.samples
	done
}

# HotSpot wakes a monitor's waiter now and then, to try again. gdb makes every call seem timed out,
# and then seem another call.
@test "a core file has the deadlock of Java's monitors, though it caught their waiters awake" {
	need java gdb
	[[ $(uname -m) == x86_64 ]] || skip "the registers are those of x86-64"
	start_java ''
	# shellcheck disable=SC2016
	gdb -q -batch -p "$PID" -ex 'thread apply all set $rax = -110, $orig_rax = -1' -ex 'gcore awake.core' \
		-ex 'thread apply all set $rax = -514, $orig_rax = 35' -ex 'gcore nanosleep.core' -ex kill >gdb.log 2>&1
	for way in awake nanosleep; do
		prof-dump -o $way.samples $way.core
		run -0 java_waits $way.samples
		assert_output - <<-END
			${NAMES%$'\n'*}, monitor (java.lang.StringBuilder), ${NAMES#*$'\n'}, 1
			${NAMES#*$'\n'}, monitor (java.lang.Object), ${NAMES%$'\n'*}, 1
		END
	done
}

# A thread's pending monitor outlasts its wait for a moment. Swapping the addresses of the two monitors
# in a core file leaves each thread with the one that it holds.
@test "a Java thread that has just got its monitor does not wait for itself" {
	need java jstack
	start_java ''
	mapfile -t monitors < <(jstack -J-XX:TieredStopAtLevel=1 "$PID" | grep -oP 'waiting to lock monitor \K\w+')
	assert_equal "${#monitors[@]}" 2
	take_gcore
	perl -0777 -pi -e 'BEGIN { ($a, $b) = map { pack "Q", hex } splice @ARGV, 1 }
		s/\Q$a\E|\Q$b\E/$& eq $a ? $b : $a/ge' gdb.core "${monitors[@]}"
	prof-dump -o swapped.samples gdb.core
	run -0 jq -r '.labels.lock // empty | split(" ")[0]' < <(prof-decode --json swapped.samples)
	assert_output $'join\nlock\nlock'
}
