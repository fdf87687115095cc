#!/usr/bin/env bats
# prof-record --lang perl.

load helpers
load record
load script

export SCRIPT_LANGUAGE=perl SCENES=$FIXTURES/channel/scenes.pl
export LOADER=("PERL5LIB=$BUILD/lib/profpipe/perl" PERL5OPT=-MProfpipe)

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

@test "stacks go through sort blocks, evals, anonymous subs and destructors, and alarms ring" {
	play -- contexts
	assert_equal "$(<said)" alarm
	assert_count '^perl;\(main\);main::contexts;main::sixty;main::burn ' 60 30
	assert_count ';main::contexts;\(eval\);main::thirty;main::burn ' 30 40
	assert_count ';main::contexts;main::__ANON__:[0-9]+;main::sixty;main::burn ' 60 30
	assert_count ';main::contexts;Doomed::DESTROY;main::ten;main::burn ' 50 30
}

@test "threads that never call the sampler are sampled too" {
	play -- quiet_threads
	assert_count 'sixty;' 60 30
	assert_count 'thirty;' 30 40
}

@test "a sampler that cannot start its thread switches itself off, and says so" {
	run -0 prof-record --lang perl -o out.samples -- \
		bash -c 'ulimit -s 8000000 -v 4000000; exec "$@"' - perl "$SCENES" regions
	assert_output --partial 'a sampler switched itself off'
}

@test "a guard ends its own region, in whatever order" {
	# shellcheck disable=SC2016
	profile --lang perl -- perl -e 'sub work { 1 for 1 .. 1e8 }
		my $guard = Profpipe::region("one"); $guard = Profpipe::region("two"); work'
	prof-filter --label region=two out.samples | prof-filter --focus work | prof-fold >two.folded
	assert_between "$(folded_count two.folded)" 10 1e6
	assert_equal "$(folded_count two.folded)" "$(folded_count out.folded work)"
}

@test "a wait in a statement that dies or exits belongs to its sub" {
	profile --lang perl --mode wall -- perl -e 'sub fails { die select undef, undef, undef, 0.3 }
		sub ends { exit select undef, undef, undef, 0.3 } eval { fails }; ends'
	fold_state blocked out.samples
	assert_count 'main::fails [0-9]' 300 25
	assert_count 'main::ends [0-9]' 300 25
}
