#!/usr/bin/env bats
# prof-record on tapes: a recording replays to the same bytes, and races are written by hand.

load helpers
load record
load tape

setup_file() {
	build_programs
	prepare build_tape_programs
}

# assert_replays OPTION...
assert_replays() {
	prof-record --tape run.tape -o live.samples "$@" 2>live.summary >/dev/null
	prof-record --replay run.tape -o replayed.samples "$@" 2>replayed.summary
	cmp live.samples replayed.samples
	diff live.summary replayed.summary
}

@test "a recording replays to the same bytes: time, waits and page faults" {
	assert_replays --stack-size 2048 -- app 0.05
	assert_replays --stack-size 2048 --mode wall -- sh -c 'sleep 0.02; app 0.02'
	assert_replays --stack-size 2048 -e page-faults --period 5 -- app 0.01
	assert_replays --stack-size 512 --deep -- app 0.05
}

@test "a recording replays to the same bytes: a script, by attach, when it has long gone" {
	need /usr/bin/python3
	start /usr/bin/python3 -c 'open("ready", "w")
while True: sum(n * n for n in range(1000))'
	wait_until test -e ready
	local options=(--lang auto --stack-size 4096 --max-samples 30 -p "$PID")
	prof-record -q --tape run.tape -o live.samples "${options[@]}"
	kill -KILL "$PID"
	zstd -q --rm run.tape
	prof-record -q --replay run.tape.zst -o replayed.samples "${options[@]}"
	cmp live.samples replayed.samples
}

@test "tapes of a real kernel give the profiles that they gave when they were recorded" {
	local name options
	while read -r name options; do
		# shellcheck disable=SC2086
		prof-record -q --replay "$FIXTURES/tapes/$name.tape.zst" -o "$name.samples" $options -- absent
		prof-fold -q --weight "$name.samples" | LC_ALL=C sort | diff "$FIXTURES/tapes/$name.folded" -
	done <"$FIXTURES/tapes/options"
	run prof-fold faults.samples
	assert_line '9;start;touch 64'
}

@test "a tape is private, and a damaged one is refused with its line" {
	prof-record -q --tape run.tape --stack-size 512 -o out.samples -- true
	assert_equal "$(stat -c %a run.tape)" 600
	printf '%s\n' 'own pid = 1' 'tick = soon' >bad.tape
	run -2 prof-record --replay bad.tape -o out.samples -p 7
	assert_output --partial 'bad.tape, line 2: an answer is a number'
}

@test "the records of two CPUs are taken in time order" {
	replay -p 7 <<-'END'
		machine()
		sample(1000, "first")
		switch(1000, "runnable")
		on_cpu(1)
		switch(1100, "running")
		execute(1100, "other")
		load(1100, "other")
		switch(1100, "runnable")
		on_cpu(0)
		switch(1200, "running")
		sample(2200, "first")
		stop(2200)
	END
	assert_weights 'app;first 1000' 'other;other_first 1000'
}

@test "a command line that is empty in the middle of an exec is read again" {
	replay -p 7 <<-'END'
		from polled_tape import status
		machine()
		execute(100, "other")
		load(100, "other")
		step(200)
		status(PID, "R", "other")
		answer(f"read /proc/{PID}/cmdline", 0, "")
		sample(1000, "first")
		step(1100)
		answer(f"read /proc/{PID}/cmdline", 0, "other\0--fast\0")
		end(1200)
		stop(1300)
	END
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* command="other --fast"'
}

@test "a child that has ended by the next step keeps the command line that was read at its exec" {
	replay -p 7 <<-'END'
		machine()
		fork(50, 8, pid=8)
		execute(100, "other", pid=8)
		load(100, "other", pid=8)
		step(200)
		thread_status(8, "R", "other", pid=8)
		answer("read /proc/8/cmdline", 0, "other\0--brief\0")
		sample(1100, "first", pid=8, tid=8)
		end(1200, 8, pid=8)
		step(1300)
		answer("read /proc/8/cmdline", -2)
		answer("read /proc/8/task/8/stat", -2)
		stop(1400)
	END
	run -0 prof-decode --records out.samples
	assert_line --regexp 'PROCESS .* end=[1-9].*/other" command="other --brief"'
}

@test "system time that an ordinary user may not sample is [kernel]" {
	replay -p 7 <<-'END'
		machine(ordinary=True)
		sample(1000, "first")
		sample(4000, "second")
		stop(4400)
	END
	assert_weights 'app;[kernel] 2000' 'app;first 1000' 'app;second 1000'
}

@test "a ring that is full at the very end has lost the rest" {
	replay -p 7 --stack-size 4096 <<-'END'
		machine(ring_limit=1 << 16)
		sample(1000, "first")
		fill("samples", (1 << 16) - 1024, 1000)
		stop(9500)
	END
	assert_weights 'app;[lost] 8000' 'app;first 1000'
	assert_regex "$(<summary)" ' 8 lost.*had only 64 KB each'
}

@test "after sideband records are lost, today's maps name no earlier sample" {
	replay -p 7 <<-'END'
		machine()
		sample(1000, "first")
		fill("sideband", 1 << 19, 1500)
		sample(2000, "first")
		sample(3000, "first")
		step(3500)
		maps("other")
		sample(4000, "second")
		stop(4000)
	END
	assert_weights 'app;[lost] 2000' 'app;first 1000' 'app;other_second 1000'
}

@test "time for which the kernel has throttled the timer is [unsampled], and explained" {
	replay -p 7 <<-'END'
		machine(ordinary=True)
		sample(1000, "first")
		throttle(1000, 4000)
		sample(5000, "first")
		stop(5000)
	END
	assert_weights 'app;[unsampled] 3000' 'app;first 2000'
	assert_regex "$(<summary)" 'throttled.*kernel.perf_event_max_sample_rate'
	replay -a <<-'END'
		machine(wide=True)
		sample(1000, "first")
		throttle(1000, 4000)
		sample(5000, "first")
		stop(5000)
	END
	assert_weights 'app;[unsampled] 3000' 'app;first 2000'
}

@test "with -a, the events of a CPU are opened again only if it has been offline" {
	# The refusal shows whether the recorder has tried.
	local script='machine(wide=True)
sample(1000, "first")
step(2000)
step(1100000)
answer("event for samples of -1 on cpu 1", -13)
answer("generation of cpu 1", GENERATION)
stop(1200000)'
	replay -a <<<"${script/GENERATION/0}"
	assert_weights 'app;first 1000'
	run replay -a <<<"${script/GENERATION/1}"
	assert_regex "$(<summary)" 'cannot sample CPU 1: '
}

@test "the stack of a blocked thread counts only if it stayed off-CPU while it was read" {
	replay -p 7 --mode wall <<-'END'
		machine(ordinary=True)
		switch(0, "blocked")
		step(100)
		blocked_in("first", 230)
		switch(5000, "running")
		switch(5000, "blocked")
		step(5100)
		answer("clock monotonic", nanoseconds(8100))
		blocked_in("second", 230)
		switch(8000, "running")
		end(8000)
		stop(9000)
	END
	assert_weights 'app;[short wait] 3000' 'app;first 5000'
}

@test "--deep reads on only in a thread that was preempted at its sample" {
	replay -p 7 --deep <<-'END'
		machine()
		sample(1000, "leaf", [], copy_size=8)
		switch(1005, "runnable")
		read(1006, 1010, ["returns"])
		switch(1012, "running")
		sample(2000, "leaf", [], copy_size=8)
		read(2006, 2010, ["returns"], pinned=False)
		stop(2010)
	END
	assert_weights 'app;[truncated];leaf 1000' 'app;_start;leaf 1000'
}

@test "--deep reads the rest of a wait's stack for root too, and is not advised once it is given" {
	replay -p 7 --deep --mode wall <<-'END'
		machine()
		sample(0, "leaf", [], role="every switch", copy_size=8)
		switch(0, "blocked")
		read(10, 20, ["returns"])
		step(100)
		blocked_in("leaf", 230)
		switch(5000, "running")
		sample(6000, "leaf", [], copy_size=8)
		stop(6000)
	END
	assert_weights 'app;[truncated];leaf 1000' 'app;_start;leaf 5000'
	assert_regex "$(<summary)" '16.7% of the profile is cut because the rest could not be read'
}

@test "--deep reads a new thread's stack to its end, though a shorter mapping has lain there" {
	replay -p 7 --deep <<-'END'
		machine()
		def sampled(time):
		    sample(time, "leaf", [], copy_size=8)
		    switch(time + 5, "runnable")
		    read(time + 6, time + 10, ["returns"])
		    answer("clock thread", 0)
		    answer("robust list of 7", SP + 0x1000)
		    switch(time + 12, "running")
		sampled(1000)
		answer("read /proc/7/task/7/maps", 0, f"{SP - 0x1000:x}-{SP + 4:x} rw-p 00000000 00:00 0\n")
		fork(1100, 8)
		step(1200)
		sampled(2000)
		maps("program")
		stop(2020)
	END
	assert_weights 'app;[truncated];leaf 1000' 'app;_start;leaf 1000'
}

# replay_script RECORDS [OPTION]...: Python is sampled at 1000 µs, and read from 1006 to 1010.
replay_script() {
	replay -p 7 --lang python "${@:2}" <<-END
		machine("python")
		def sampled(time, **details):
		    sample(time, "_PyEval_EvalFrameDefault", ["returns"], **details)
		def served(begin=1006, stack=["returns"], **details):
		    read(begin, begin + 4, stack, **details)
		    python_runs("work")
		$1
		stop(1200 + ${LATER:-0})
	END
}

@test "a script is exact if its thread was preempted at the sample, and stayed so" {
	replay_script 'sampled(1000); switch(1005, "runnable"); served(); switch(1011, "running")'
	assert_weights 'app;work 1000'
	refute_regex "$(<summary)" 'approximate|missed'
}

@test "it is [approximate] if the thread ran on, even on another CPU, or its stack does not fit" {
	replay_script 'sampled(1000); served()'
	assert_weights 'app;[approximate];work 1000'
	assert_regex "$(<summary)" '1 as \[approximate\].*100.0% of the profile is marked \[approximate\]: the thread had moved on'
	replay_script 'sampled(1000); switch(1005, "runnable"); served(); on_cpu(1); switch(1009, "running")'
	assert_weights 'app;[approximate];work 1000'
	replay_script 'sampled(1000); switch(1005, "runnable"); served(stack=["first"])'
	assert_weights 'app;[approximate];work 1000'
}

@test "it is [approximate] if the preemption took far longer than this machine needs" {
	LATER=1000 replay_script 'sampled(1000); switch(1005, "runnable"); served(); switch(1011, "running")
sampled(2000); switch(2100, "runnable"); served(2101)'
	assert_weights 'app;[approximate];work 1000' 'app;work 1000'
}

@test "its frames are missed if the thread has blocked since, or no reader came" {
	local native='app;[script frames missed];_start;_PyEval_EvalFrameDefault 1000'
	replay_script 'sampled(1000); switch(1005, "blocked"); served()'
	assert_weights "$native"
	replay_script 'sampled(1000)'
	assert_weights "$native"
	assert_regex "$(<summary)" '1 as \[script frames missed\].*100.0% of the profile'
}

@test "the summary names a real-time thread, a CPU outside the cpuset, and memory that may not be read" {
	replay_script 'thread_status(7, priority=50); sampled(1000)'
	assert_regex "$(<summary)" 'marked \[script frames missed\]: the recorder does not preempt real-time'
	replay_script 'sampled(1000); served(pinned=False)'
	assert_regex "$(<summary)" "marked \[approximate\]: .* outside the recorder's cpuset"
	replay_script 'sampled(1000); switch(1005, "runnable"); step(1006, "reader 0")
for size in 4224, 2112: answer(f"memory of 7 at {SP - 128:#x}, {size}", -1)'
	assert_regex "$(<summary)" 'marked \[script frames missed\]: the recorder may not read'
}

@test "every sample of one long system call has the script's frames" {
	LATER=2500 replay_script 'for time in 1000, 2000, 3000: sampled(time, in_kernel=True)
switch(3600, "runnable"); served(3601)'
	assert_weights 'app;work 3000'
}

@test "a long delay after a page fault is the fault's only if the reader was sure to preempt" {
	local first='sampled(500); switch(505, "runnable"); served(506); switch(511, "running")'
	replay_script "$first"'; sampled(600); switch(1005, "runnable"); served()' -e page-faults
	assert_weights 'app;[approximate];work 1000' 'app;work 1000'
	replay_script "$first"'; sampled(600); switch(1005, "runnable"); served(real_time=True)' -e page-faults
	assert_weights 'app;work 2000'
}

@test "a sample waits for its reader" {
	replay_script 'sampled(1000); switch(1005, "runnable"); step(1005.5); served()'
	assert_weights 'app;work 1000'
}

@test "without privileges, system time is [kernel] below the function that made the call" {
	replay -p 7 --lang python <<-'END'
		machine("python", ordinary=True)
		sample(1000, "_PyEval_EvalFrameDefault", ["returns"])
		switch(1005, "runnable")
		read(1006, 1010, ["returns"])
		python_runs("compute")
		switch(1011, "running")
		switch(2010, "runnable")
		read(2011, 2015)
		python_runs("stat_files")
		switch(2016, "running")
		stop(2100)
	END
	assert_weights 'app;compute 1000' 'app;stat_files;[kernel] 1000'
}

@test "the pieces of a long wait are one wait, and two microseconds of running begin another" {
	replay -p 7 --mode wall <<-'END'
		machine()
		def blocks(time):
		    sample(time, "leaf", ["returns"], role="every switch")
		    switch(time + 0.7, "blocked")
		blocks(100.3)
		for time in range(250000, 1000000, 250000):
		    step(time + 0.6)
		switch(900100.9, "running")
		blocks(900102.9)
		switch(940102.9, "running")
		stop(940103)
	END
	assert [ "$(prof-decode --json out.samples | grep -c blocked)" -gt 2 ]
	assert_equal "$(prof-top --json --by state out.samples | jq -c '.[0] | [.waits, .longest_wait]')" '[2,900000600]'
}

# attach_until QUESTION: replays an attach to a process that is gone from that question on.
attach_until() {
	write_tape <<-END
		machine()
		first = next(i for i, line in enumerate(lines) if line.startswith("$1"))
		lines[first:] = [re.sub(" = .*", " = -3", line) for line in lines[first:] if not line.startswith("list")]
		stop(1000)
	END
	run -2 prof-record --replay hand.tape -p 7 -o out.samples
}

@test "a target that exits during the attach is refused clearly, wherever that happens" {
	local question
	attach_until 'read /proc/7/status'
	assert_line --index 0 'prof-record: cannot record process 7: no such process'
	for question in 'list /proc/7/task' 'event for '{samples,sideband}' of 7 on cpu 1' 'read /proc/7/task/7/stat'; do
		attach_until "$question"
		assert_line --index 0 'prof-record: cannot record process 7: it has exited'
	done
}
