#!/usr/bin/env bats
# prof-record --lang ruby.

load helpers
load record
load script

export SCRIPT_LANGUAGE=ruby SCENES=$FIXTURES/channel/scenes.rb
export LOADER=("RUBYLIB=$BUILD/lib/profpipe/ruby" RUBYOPT=-rprofpipe)

setup_file() {
	prepare need_sampler
}

@test "a split of 60, 30 and 10% comes out, with files and lines" {
	check_split
}

@test "output, status, signals and sleeps are as without it, and only wall mode shows the sleep" {
	check_undisturbed
}

@test "short bursts of work are not blamed on the sleeps between them" {
	check_bursts
}

@test "time that a late sampler has missed is not blamed on the stack that it sees next" {
	check_late_sampler
}

@test "a script and its workers are sampled before a late recorder answers" {
	check_late_answer
}

@test "four forked workers merge into one report" {
	check_workers
}

@test "a trigger records the workers of a service, time after time" {
	check_trigger
}

@test "it rests without a recorder, serves one at a time, and outlives one that is killed" {
	check_killed_recorder
}

@test "a program without the sampler is read from outside" {
	check_missing_sampler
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

@test "garbage collection shows as [gc], about as much as Ruby says" {
	play -- garbage
	assert_between "$(folded_share out.folded 'garbage.*;\[gc\] ' garbage)" \
		"$(awk '{ print $1 * 0.7 }' said)" "$(awk '{ print $1 * 1.3 }' said)"
}

@test "a thread that waits for the interpreter's lock shows as [other thread]" {
	play --mode wall -- threads
	assert_between "$(folded_share out.folded 'burn;(.*;)?\[other thread\] ' 'burn')" 15 60
	assert_equal "$(folded_count out.folded 'join;\[other thread\] [0-9]{2,}')" 0
}

@test "each sleep goes to the thread and the place that slept" {
	play --mode wall -- sleepers
	assert_count 'IO.select' "$(<said)" 25
	fold_state blocked out.samples
	assert_count 'times;.*nap;Kernel#sleep [0-9]' 500 15
	assert_between "$(folded_share out.folded '(sleep|select|join|\[other thread\]) [0-9]')" 90 100
}

@test "threads, fibers, timeouts and compaction all work under rapid sampling" {
	play --mode wall -F 10000 -- churn
	assert_between "$(folded_count out.folded 'churn.*burn')" 1000 100000
}

@test "a program with Ractors runs, and may set labels in them" {
	play -- ractors
	assert_equal "$(<said)" 300000
}

@test "a sampler that cannot follow the threads switches itself off, and says so" {
	# Old versions of Ruby are too much for it by their Ractors, and new ones by this variable.
	RUBY_MN_THREADS=1 play -- ractors
	assert_equal "$(<said)" 300000
	grep -q 'a sampler switched itself off' summary
}

@test "brief threads that take turns on one thread of the system keep their own names" {
	profile --lang ruby -- ruby -e 'def a = 600_000.times {}
		def b = 600_000.times {}
		(%w[a b] * 8).each { |name| Thread.new { Thread.current.name = name; send name }.join }'
	assert_between "$(folded_share out.folded '^a;.*#a;|^b;.*#b;' '#[ab];')" 95 100
}

@test "a scope works in an at_exit block, and raises no SIGCHLD" {
	run -0 ruby -I"$BUILD/lib/profpipe/ruby" -e 'trap("CHLD") { puts "signalled" }
		def work = 3_000_000.times {}
		at_exit { Profpipe.run("report") { work } }
		require "profpipe"'
	refute_output
	assert_between "$(folded_count report/profile.folded '#work;')" 10 1e6
}

@test "a scope says that it leaves out threads that are older than the sampler" {
	run -0 ruby -I"$BUILD/lib/profpipe/ruby" -e 'Thread.new { loop {} }
		require "profpipe"
		Profpipe.run("report") {}'
	assert_output --partial 'are left out'
}
