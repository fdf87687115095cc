#!/usr/bin/env bats
# prof-record --lang perl.
# shellcheck disable=SC2016

load helpers
load record
load channel
load script

export SCRIPT_LANGUAGE=perl SCENES=$FIXTURES/channel/scenes.pl
export LOADER=("PERL5LIB=$BUILD/lib/profpipe/perl" PERL5OPT=-MProfpipe)

setup_file() {
	prepare need_sampler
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
	check_missing_sampler
}

@test "so is one that the sampler does not fit, through wrappers, or where none was built" {
	check_unfit_sampler
}

@test "so is one that has lost the variables that load it" {
	check_lost_variables
}

@test "a notice names the other programs that were left out" {
	check_other_programs
}

@test "a tape replays to the same bytes, also across a change to the outside reader" {
	check_replay prof-record
	install_unfit
	check_replay prefix/bin/prof-record
}

@test "a back end that is asked for is used, though the sampler fits" {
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

@test "stacks go through sort blocks, evals, anonymous subs and destructors, and alarms ring" {
	play -- contexts
	see '[.frames[].function] | select(.[0] == "main::burn") | reverse[:-1] | join(";") | gsub("main::|:[0-9]+"; "")' \
		'(main);contexts;'{sixty,'(eval);thirty','__ANON__;sixty','Doomed::DESTROY;ten'}
	assert_equal "$(<said)" alarm
}

@test "threads that never call the sampler are sampled too" {
	play -- quiet_threads
	see "$PHASE" sixty thirty
}

@test "a sampler that cannot start its thread switches itself off, and says so" {
	run -0 prof-record --lang perl -o out.samples -- \
		bash -c 'ulimit -s 8000000 -v 4000000; exec "$@"' - perl "$SCENES" labelled
	assert_output --partial 'a sampler switched itself off'
}

@test "a guard ends its own region, in whatever order" {
	attach --lang perl -- perl -e 'sub work { 1 until -e "stop" or time > $^T + 600 }
		my $guard = Profpipe::region("one"); $guard = Profpipe::region("two"); work'
	see 'called("(work)") + " \(.labels.region) \(.labels.regions)"' 'work two null'
}

@test "a wait in a statement that dies or exits belongs to its sub" {
	profile --lang perl --mode wall -- perl -e 'sub fails { die select undef, undef, undef, 0.2 }
		sub ends { exit select undef, undef, undef, 0.2 } eval { fails }; ends'
	assert_view 'select(.state == "blocked") | called("main::(fails|ends)")' fails ends
}
