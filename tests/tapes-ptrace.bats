#!/usr/bin/env bats
# The ptrace back end on tapes: a recording replays to the same bytes, and races are written by hand.

load helpers
load record
load tape

setup_file() {
	build_programs
	prepare build_tape_programs
}

# poll OPTION... <SCRIPT: as `replay`, with tests/support/polled_tape.py.
poll() {
	replay --backend ptrace "$@" < <(echo 'from polled_tape import *' && cat)
}

@test "a recording replays to the same bytes" {
	local mode command=(sh -c 'sleep 0.02; app 0.02; exec scenes exec-from-thread')
	for mode in cpu wall; do
		prof-record -q --backend ptrace -F 199 --mode $mode --tape run.tape -o live.samples -- "${command[@]}"
		prof-record -q --backend ptrace -F 199 --mode $mode --replay run.tape -o replayed.samples -- "${command[@]}"
		cmp live.samples replayed.samples
	done
}

@test "each halt is charged the CPU time since the last" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(3000, "first"); counters(3000, 1)
		halt(9000, "second"); counters(4000, 2)
		stop(9000)
	END
	assert_weights 'app;first 3000' 'app;second 1000'
}

@test "a halt that comes late is charged 100 ms and 8 periods, and the rest is [unsampled]" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(500_000, "first"); counters(500_000, 1)
		stop(500_000)
	END
	assert_weights 'app;[unsampled] 392000' 'app;first 108000'
}

@test "a stack that was copied after the tracer had let go is not used" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(3000, "first", deadline=2999); counters(3000, 1)
		halt(5000, "second"); counters(5000, 2)
		stop(5000)
	END
	assert_weights 'app;second 5000'
}

@test "halts at a call, of a thread that waited for a CPU, count up to its system time" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(10000, "first", after_call=True); counters(10000, 2)
		halt(11000, "second"); counters(11000, 3)
		halt(21000, "first", after_call=True); counters(21000, 4); status(PID, "R", system=10000)
		halt(31000, "first", after_call=True); counters(31000, 5)
		halt(32000, "second"); counters(32000, 6)
		stop(32000)
	END
	assert_weights 'app;first 10000' 'app;second 22000'
}

@test "one refusal is an accident, and two are explained" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(1000, "first", refuses=True); counters(1000, 1)
		halt(2000, "first"); counters(2000, 1)
		stop(2000)
	END
	assert_weights 'app;first 2000'
	refute_regex "$(<summary)" 'could not always'
	poll -p 7 <<-'END'
		polled_machine(PID)
		halt(1000, "first", refuses=True); counters(1000, 1)
		halt(2000, "first", refuses=True); counters(2000, 1)
		stop(2000)
	END
	assert_weights 'app;[unsampled] 2000'
	assert_regex "$(<summary)" 'process 7 could not always be read'
}

@test "in wall mode, waits for a CPU and sleeps add up with the CPU time" {
	poll -p 7 --mode wall <<-'END'
		polled_machine(PID)
		halt(5000, "first"); counters(3000, 2, waited=2000)
		step(6000); status(PID, "S"); blocked_in("second", 35)
		step(9000)
		stop(12000)
	END
	assert_weights 'app;first 5000' 'app;second 7000'
	show_weights --state runnable
	assert_weights 'app;first 2000'
}

@test "a wait in code that the loader has mapped since the maps were read has its stack" {
	poll -p 7 --mode wall <<-'END'
		polled_machine(PID)
		lines[:] = [line.replace("r-xp", "r--p") for line in lines]
		halt(500, "first"); counters(500, 1)
		step(1000); counters(1000, 2); status(PID, "S"); blocked_in("second", 35); maps("program")
		stop(9000)
	END
	assert_output --partial 'app;second 8000'
}

@test "a wait that goes on as restart_syscall after a halt keeps its own name" {
	poll -p 7 --mode wall <<-'END'
		polled_machine(PID)
		halt(1000, "first", after_call=True); answer("call of 7", 7); counters(1000, 1)
		step(2000); counters(1000, 2); status(PID, "S"); blocked_in("first", 219)
		stop(9000)
	END
	assert_equal "$(prof-decode --json out.samples | jq -r '.syscall // empty' | sort -u)" poll
}

@test "an exec before the first poll is noticed" {
	poll -- app <<-'END'
		polled_machine(PID, state="S", comm="prof-record", is_held=True)
		answer("command", PID)
		step(100000); counters(90000, 2); status(PID, "R", image=2)
		halt(100100, "first"); counters(91000, 2)
		stop(101000)
	END
	assert_weights 'app;first 91000'
	assert_equal "$(record_field END duration)" 101000000
}

# Each reading of the clock is later than the last, so the source starts before the recording does.
@test "a held command starts with the recording, whether its exec is seen or it is found dead" {
	local found
	for found in '"R", image=2' '"Z", image=0'; do
		poll -- app <<-END
			polled_machine(PID, state="S", comm="prof-record", is_held=True)
			answer("command", PID)
			for reading in range(1, 40): answer("clock monotonic", nanoseconds(reading))
			step(100000); counters(90000, 2); status(PID, $found)
			stop(101000)
		END
		assert_equal "$(record_field PROCESS start | sort -u)" "$(record_field HEADER wall_origin)"
	done
}

# In one round the leader is a zombie, and the other thread has gone: it has just taken the leader's id.
@test "an exec while the leader's end is being noted does not end the process" {
	local image
	for image in 2 1; do # without address randomization, the new program may look like the old
		poll -p 7 <<-END
			polled_machine(PID, 8)
			step(1000); gone(8); threads(PID); counters(0, 2); counters(0, 3)
			for reading in range(1, 40): answer("clock monotonic", nanoseconds(1000 + reading))
			status(PID, "Z", image=0); status(PID, "R", "new", image=$image)
			halt(5000, "second"); counters(4000, 3)
			stop(5000)
		END
		assert_weights 'new;second 4000'
	done
}

@test "an exec and a new thread just after the leader was polled leave that thread alive" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		step(1000); counters(0, 2); status(PID, "R"); status(PID, "R", "new", image=2)
		threads(PID, 8); counters(0, 1, tid=8); status(8, "R", "new", image=2); maps("program", tid=8)
		step(2000)
		halt(4000, "second", tid=8); counters(3000, 1, tid=8)
		stop(4000)
	END
	assert_weights 'new;second 3000'
}

@test "the counters that a thread brings to its leader's id are not counted again" {
	poll -p 7 <<-'END'
		polled_machine(PID, 8)
		halt(500000, "first", tid=8); counters(100000, 1, tid=8)
		halt(600000, "first", tid=8); counters(200000, 1, tid=8)
		step(601000); gone(8); threads(PID); counters(200000, 2); status(PID, "R", "new", image=2)
		halt(603000, "second"); counters(202000, 2)
		stop(603000)
	END
	assert_weights 'app;first 200000' 'new;second 2000'
}

# In the middle of an exec the leader's id has the other thread's counters, and no program yet.
@test "nor are they if the sleeping leader is polled before the new program shows" {
	poll -p 7 <<-'END'
		polled_machine(PID, 8, state="S")
		step(1000); counters(0, 2, tid=8); status(8, "R")
		halt(500000, "first", tid=8); counters(100000, 2, tid=8)
		halt(600000, "first", tid=8); counters(200000, 2, tid=8)
		step(600500)
		step(601000); gone(8); threads(PID); counters(200000, 3); status(PID, "D", image=0)
		step(602000); counters(200000, 4); status(PID, "R", "new", image=2)
		halt(604000, "second"); counters(202000, 4)
		stop(604000)
	END
	assert_weights 'app;first 200000' 'new;second 2000'
}

@test "the recorder's other work does not make it skip rounds" {
	poll -p 7 <<-'END'
		polled_machine(PID)
		answer("clock thread", 10**9)
		step(1000); threads(PID, 8); counters(0, 1, tid=8); status(8, "R"); maps("program", tid=8)
		halt(4000, "second", tid=8); counters(3000, 1, tid=8)
		stop(4000)
	END
	assert_weights 'app;second 3000'
}
