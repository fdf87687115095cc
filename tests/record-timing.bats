#!/usr/bin/env bats
# How time is counted where that depends on timing, on tapes that are written by hand.

load helpers
load tape

setup_file() {
	prepare build_tape_programs
}

@test "a thread that is born during the attach counts once, though it has its creator's events too" {
	replay -p 7 <<-'END'
		machine(threads=(7, 8), state="S")
		for origin in 1, 0:
		    switch(0, "running", tid=8, origin=origin)
		for time in 1000, 2000, 3000:
		    sample(time, "first", tid=8, origin=1)
		    sample(time + 10, "second", tid=8, origin=0)
		stop(3100)
	END
	assert_weights 'app;first 3000'
}

@test "threads that live less than a period add up to [unsampled]" {
	replay -p 7 <<-'END'
		machine(state="S")
		for tid in range(10, 20):
		    fork(1000 * tid, tid)
		    switch(1000 * tid + 100, "running", tid=tid)
		    end(1000 * tid + 400, tid)
		stop(30000)
	END
	assert_weights 'app;[unsampled] 3000'
}

@test "where a ring had no room even for switches, the kernel's counter tells what was lost" {
	replay -p 7 --stack-size 4096 <<-'END'
		machine(ring_limit=1 << 16)
		sample(1000, "first")
		fill("samples", 1 << 16, 1000)
		step(20000)
		answer("count", 9_000_000)
		switch(20100, "running")
		sample(21100, "second")
		step(21200)
		sample(22100, "second")
		stop(22200)
	END
	# News of mappings was lost too, so a stack counts only once they have been read again.
	assert_weights '[lost] 8000' 'app;[lost] 1000' 'app;first 1000' 'app;second 1000'
}

@test "in wall mode that time is lost once, by its thread" {
	replay -p 7 --mode wall --stack-size 4096 <<-'END'
		machine(ring_limit=1 << 16)
		sample(1000, "first")
		fill("samples", 1 << 16, 1001)
		step(20000)
		answer("count", 9_000_000)
		stop(20000)
	END
	assert_weights 'app;[lost] 18999' 'app;[unsampled] 1' 'app;first 1000'
}

# silent_timer CPU_TIME: the thread has its CPU for 12.3 ms, and its timer is silent for 10 of them.
silent_timer() {
	replay -p 7 <<-END
		machine()
		answer("clock of process 7", nanoseconds(0))
		sample(1000, "first")
		sample(12300, "second")
		switch(12300, "blocked")
		step(300000)
		answer("clock of process 7", nanoseconds($1))
		stop(600000)
	END
}

@test "time that a hypervisor has stolen is nobody's" {
	silent_timer 2300
	assert_weights 'app;first 1000' 'app;second 1000'
}

@test "time that the process's clock confirms is [unsampled], and not the next stack's" {
	silent_timer 12300
	assert_weights 'app;[unsampled] 10000' 'app;first 1000' 'app;second 1000'
}

@test "the time that a process takes to exit, after its events have ended, is [unsampled]" {
	replay -p 7 <<-'END'
		machine()
		answer("clock of process 7", nanoseconds(0))
		sample(1000, "first")
		end(1100)
		step(300000)
		answer("clock of process 7", nanoseconds(31100))
		stop(600000)
	END
	assert_weights 'app;[unsampled] 30000' 'app;first 1000'
}

@test "in wall mode each wait has the stack of its switch, and the weights add up to the recording" {
	replay -p 7 --mode wall <<-'END'
		machine()
		sample(1000, "first")
		sample(1100, "second", role="every switch")
		switch(1100, "blocked")
		switch(8000, "running")
		sample(8900, "first")
		sample(9000, "second", role="every switch")
		switch(9000, "runnable")
		stop(12000)
	END
	assert_weights 'app;[unsampled] 100' 'app;first 2000' 'app;second 9900'
}

@test "a wait with a stack stands for the earlier ones of its length, and for no others" {
	replay -p 7 --mode wall <<-'END'
		machine()
		time = 0
		for length, function in [(100, None)] * 30 + [(500, None), (100, "first"), (100, None)]:
		    if function:
		        sample(time + 10, function, role="some switches")
		    switch(time + 10, "blocked")
		    time += 10 + length
		    switch(time, "running")
		stop(time)
	END
	assert_weights 'app;[short wait] 600' 'app;[unsampled] 330' 'app;first 3100'
}

@test "past 20,000 switches a second their stacks are thinned, and the summary says so" {
	replay -p 7 --mode wall <<-'END'
		machine()
		for time in range(0, 20000, 20):
		    if time == 19980:
		        sample(time + 10, "first", role="some switches")
		    switch(time + 10, "blocked")
		    switch(time + 20, "running")
		step(20000)
		stop(20000)
	END
	assert_weights 'app;[unsampled] 10000' 'app;first 10000'
	assert_regex "$(<summary)" 'past 20000 context switches a second, one in 31'
	refute_regex "$(<summary)" CAP_PERFMON
}
