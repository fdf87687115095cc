#!/usr/bin/env bats
# prof-record --lang perl, beyond what sampler-perl.bats asks of every sampler.
# shellcheck disable=SC2016

load helpers
load record
load channel
load script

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
