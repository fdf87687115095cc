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

# sleeps_of PID: how often the sampler's own thread has gone to sleep, which it does after each tick.
sleeps_of() {
	awk '/^Name:/ { name = $2 } /^voluntary/ && name == "profpipe" { print $2 }' "/proc/$1"/task/*/status
}

has_slept_past() {
	(($(sleeps_of "$1") > $2))
}

# end_read PID SIZE: ends its read of that size from ./input, once the sampler has counted the wait.
# The sample itself is sent only afterwards, at the next safe point.
end_read() {
	wait_until grep -qE "^[0-9]+ 0x0 0x[0-9a-f]+ 0x$2 " "/proc/$1/syscall"
	wait_until has_slept_past "$1" $(($(sleeps_of "$1") + 4))
	echo >input
}

@test "a wait in a statement that dies or exits belongs to its sub" {
	mkfifo input
	attach --lang perl --mode wall -- perl -e 'open STDIN, "+<", "input"; $| = 1; print $$;
		sub fails { die sysread STDIN, $_, 1 } sub ends { exit !sysread STDIN, $_, 2 } eval { fails }; ends' >pid
	wait_until test -s pid
	STARTED+=("$(<pid)")
	end_read "$(<pid)" 1
	end_read "$(<pid)" 2
	finish
	assert_view 'select(.state == "blocked") | called("main::(fails|ends)")' fails ends
}
