#!/usr/bin/env bats
# prof-record --lang ruby, beyond what sampler-ruby.bats asks of every sampler.
# shellcheck disable=SC2016

load helpers
load record
load channel
load script

@test "garbage collection shows as [gc], under the method that caused it" {
	play -- collect
	see 'select(.frames[0].function == "[gc]") | '"$OWN"' | select(startswith("collect"))' collect
}

@test "a thread that waits for the interpreter's lock shows as [other thread]" {
	play --mode wall -- threads
	see 'select(.frames[0].function == "[other thread]") | '"$PHASE" sixty thirty
}

@test "each sleep goes to the thread and the place that slept" {
	play --mode wall -- sleepers
	see '.frames[0].function as $leaf | select($leaf | test("sleep|select")) |
		called("^Object#(idle|doze|poll)$") + " \($leaf) \(.tid == .pid)"' \
		'idle Kernel#sleep false' 'doze Kernel#sleep false' 'poll IO.select true'
}

@test "threads, fibers, timeouts and compaction all work under rapid sampling" {
	play --mode wall -F 10000 -- churn
	finish
	run -1 grep 'switched itself off' summary
	assert_view 'called("^Object#(churn)$")' churn
}

@test "a program with Ractors runs, and may set labels in them" {
	play -- ractors
	finish
	assert_equal "$(<said)" 300000
}

@test "a sampler that cannot follow the threads switches itself off, and says so" {
	# Old versions of Ruby are too much for it by their Ractors, and new ones by this variable.
	RUBY_MN_THREADS=1 play -- ractors
	finish
	assert_equal "$(<said)" 300000
	grep -q 'a sampler switched itself off' summary
}

@test "brief threads that take turns on one thread of the system keep their own names" {
	play -- brief_threads
	see "$PHASE"' + " \(.comm)"' 'sixty sixty' 'thirty thirty'
}

@test "a scope works in an at_exit block, and raises no SIGCHLD" {
	has_worked() { [[ $(prof-fold report/.draft-*/recording.samples 2>/dev/null) == *'#work;'* ]]; }
	start ruby -I"$BUILD/lib/profpipe/ruby" -e 'trap("CHLD") { puts "signalled" }
		def work = (10_000.times {} until File.exist?("stop"))
		at_exit { Profpipe.run("report") { work } }
		require "profpipe"' &>said
	wait_until has_worked
	touch stop
	wait "$PID"
	assert_equal "$(<said)" ''
	grep -q '#work;' report/profile.folded
}

@test "a scope says that it leaves out threads that are older than the sampler" {
	run -0 ruby -I"$BUILD/lib/profpipe/ruby" -e 'Thread.new { loop {} }
		require "profpipe"
		Profpipe.run("report") {}'
	assert_output --partial 'are left out'
}
