# Shared by the tests of prof-dump.

build_threads() {
	cc -O2 -g -D_GNU_SOURCE -pthread -o "$BATS_FILE_TMPDIR/threads" "$FIXTURES/dump/threads.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# all_threads_are STATES: whether each thread of PID is in one of those states of ps.
all_threads_are() {
	! grep -q "^State:.[^$1]" "/proc/$PID"/task/*/status
}

# Threads wake each other, so two equal readings of their counters prove that none is about to.
is_at_rest() {
	awk '/^State:.[^SZ]/ { exit 1 }
		FILENAME ~ /schedstat/ { if (FILENAME in seen && seen[FILENAME] != $0) exit 1; seen[FILENAME] = $0 }' \
		"/proc/$PID"/task/*/{schedstat,status,schedstat}
}

# start_ready COMMAND...: starts it, and waits for the file ./ready.
start_ready() {
	rm -f ready
	start "$@"
	wait_until test -e ready
}

# start_idle COMMAND...: the same, and waits until all its threads sleep.
start_idle() {
	start_ready "$@"
	wait_until is_at_rest
}

# own_stacks FILE: "NAME STATE SYSCALL FUNCTION;..." for each thread of a stream, with the functions
# of the fixtures alone, root first. Markers are kept.
own_stacks() {
	prof-symbolize -q "$1" | prof-decode --json | jq -r '[.comm, .state, .syscall // "-",
		([.frames[] | select(.kind == "marker" or (.file // "" | test("fixtures/dump/"))) | .function] |
			reverse | join(";"))] | join(" ")'
}

# thread_ids: those of PID, oldest first.
thread_ids() {
	find "/proc/$PID/task" -mindepth 1 -maxdepth 1 -printf '%f\n'
}

# waits FILE: "TID LOCK HOLDER [deadlock N] [gone]" for each thread that waits for a lock, where LOCK
# is its kind. The ids are replaced by the threads' places in $TIDS.
waits() {
	prof-decode --json "$1" | jq -r --argjson tids "[$(IFS=, && echo "${TIDS[*]}")]" '
		def place: tonumber as $tid | $tids | index($tid) // "?";
		select(.labels.lock) | [(.tid | place), (.labels.lock | split(" ")[0]), (.labels.holder | place),
			(.labels.deadlock // empty | "deadlock " + .), (.labels.holder_gone // empty | "gone")] | join(" ")'
}

# dump_waits: dumps PID into live.samples, and sets TIDS.
dump_waits() {
	mapfile -t TIDS < <(thread_ids)
	prof-dump -p "$PID" -o live.samples
}

# dumping_core COMMAND...: for `start`.
dumping_core() {
	ulimit -c "${CORE_BLOCKS:-unlimited}"
	exec "$@"
}

need_kernel_cores() {
	[[ $(</proc/sys/kernel/core_pattern) == core && $(ulimit -Hc) == unlimited ]] ||
		skip "this kernel does not leave its core files in the current folder"
}

# take_kernel_core: ends PID, and leaves kernel.core.
take_kernel_core() {
	need_kernel_cores
	kill -ABRT "$PID"
	wait "$PID" || true
	mv core* kernel.core
}

# take_gcore: leaves gdb.core.
take_gcore() {
	need gcore
	gcore -o gdb "$PID" >gcore.log 2>&1 || fail "$(<gcore.log)"
	mv "gdb.$PID" gdb.core
}

# dump_every_way: ends PID, and leaves live.samples, gdb.samples and kernel.samples.
dump_every_way() {
	dump_waits
	take_gcore
	wait_until is_at_rest
	take_kernel_core
	prof-dump -o gdb.samples gdb.core
	prof-dump -o kernel.samples kernel.core
	rm ./*.core
}

# NAMES are those that the fixtures for Python and Java give their first two threads.
# shellcheck disable=SC2034
NAMES=$'a name that is too long for Linux\ncaissière-窓口-🐍'

names_of() {
	prof-decode --json "$1" | jq -r .comm
}

# check_python_names PYTHON
check_python_names() {
	start_idle "$1" "$FIXTURES/dump/deadlock.py" 3
	prof-dump -p "$PID" -o live.samples
	assert_equal "$(names_of live.samples | sed 's/ (idle)$//')" \
		"$(printf '%s\n' MainThread "$NAMES" Thread-{1,2,3})"
	run -1 grep -F '[' < <(prof-fold -q live.samples)
}

# check_ruby_names RUBY
check_ruby_names() {
	start_idle "$1" -e 'Thread.new { sleep }.name = "a name that is too long for Linux"
		Thread.pass until Thread.list.last.stop?; File.write("ready", ""); sleep'
	prof-dump -p "$PID" -o live.samples
	run -0 names_of live.samples
	assert_line 'a name that is too long for Linux'
}

# start_java FOLDER [OPTION]...: runs Deadlock.java, in little address space for the sake of gcore.
start_java() {
	[[ -e Deadlock.class ]] || "$1javac" -J-XX:TieredStopAtLevel=1 -d . "$FIXTURES/dump/Deadlock.java"
	MALLOC_ARENA_MAX=1 start_ready dumping_core "$1java" -Xmx16m -Xss256k -XX:+UseSerialGC -XX:-UsePerfData \
		-XX:ReservedCodeCacheSize=4m -XX:MaxMetaspaceSize=16m "${@:2}" Deadlock
	wait_until is_at_rest
}

# java_waits FILE: "THREAD LOCK (CLASS) HOLDER CYCLE" for each deadlocked thread, by names.
java_waits() {
	prof-decode --json "$1" | jq -rs '(map({ key: .tid | tostring, value: .comm }) | from_entries) as $names |
		.[] | select(.labels.deadlock) |
		[.comm, (.labels.lock | sub(" 0x[0-9a-f]+"; "")), $names[.labels.holder], .labels.deadlock] | join(", ")'
}

# assert_java_deadlocks FILE
assert_java_deadlocks() {
	local first=${NAMES%$'\n'*} second=${NAMES#*$'\n'}
	run -0 java_waits "$1"
	assert_output - <<-END
		$first, monitor (java.lang.StringBuilder), $second, 1
		$second, monitor (java.lang.Object), $first, 1
		climber é, lock (java.util.concurrent.locks.ReentrantLock\$NonfairSync), diver, 2
		diver, lock (java.util.concurrent.locks.ReentrantLock\$NonfairSync), climber é, 2
	END
}

# has_run_past NANOSECONDS FOLDER: whether the thread with that folder of /proc has had so much CPU time.
has_run_past() {
	(($(cut -d' ' -f1 "$2/schedstat") > $1))
}
