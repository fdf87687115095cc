#!/usr/bin/env bats
# prof-record --lang ruby.
# shellcheck disable=SC2016

load helpers
load record
load channel
load script

export SCRIPT_LANGUAGE=ruby SCENES=$FIXTURES/channel/scenes.rb
export LOADER=("RUBYLIB=$BUILD/lib/profpipe/ruby" RUBYOPT=-rprofpipe)

setup_file() {
	prepare need_sampler
}

# The sampler fits any Ruby that it was built for, but only some can be read from outside.
need_outside_reader() {
	ruby -e 'exit RUBY_VERSION.between?("3.1", "3.5")' || skip "this Ruby cannot be read from outside"
}

@test "stacks have the script's functions, with files and lines" {
	check_stacks
}

@test "output, status, signals and sleeps are as without it, and wall mode shows the sleep" {
	check_undisturbed
}

@test "a script and its workers are sampled before a late recorder answers" {
	check_late_answer
}

@test "four forked workers are in one recording" {
	check_workers
}

@test "a trigger records the workers of a service, time after time" {
	check_trigger
}

@test "it rests without a recorder, serves one at a time, and outlives one that is killed" {
	check_killed_recorder
}

@test "a program without the sampler is read from outside" {
	need_outside_reader
	check_missing_sampler
}

@test "so is one that the sampler does not fit, through wrappers, or where none was built" {
	need_outside_reader
	check_unfit_sampler
}

@test "so is one that has lost the variables that load it" {
	need_outside_reader
	check_lost_variables
}

@test "a notice names the other programs that were left out" {
	check_other_programs
}

@test "a tape replays to the same bytes, also across a change to the outside reader" {
	need_outside_reader
	check_replay prof-record
	install_unfit
	check_replay prefix/bin/prof-record
}

@test "a back end that is asked for is used, though the sampler fits" {
	need_outside_reader
	check_backend
}

@test "regions and labels" {
	check_regions
}

@test "each thread has its own stacks and labels" {
	check_threads
}

@test "deep stacks are whole, or say that they are cut" {
	check_depth
}

@test "a program profiles a scope of its own" {
	check_scope
}

@test "the program goes on when the sampler cannot work" {
	check_failures
}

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
	run -0 ruby -I"$BUILD/lib/profpipe/ruby" -e 'trap("CHLD") { puts "signalled" }
		def work = 3_000_000.times {}
		at_exit { Profpipe.run("report") { work } }
		require "profpipe"'
	refute_output
	grep -q '#work;' report/profile.folded
}

@test "a scope says that it leaves out threads that are older than the sampler" {
	run -0 ruby -I"$BUILD/lib/profpipe/ruby" -e 'Thread.new { loop {} }
		require "profpipe"
		Profpipe.run("report") {}'
	assert_output --partial 'are left out'
}
