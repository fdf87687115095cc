#!/usr/bin/env bats
# Binaries that are gone by the time a saved recording is symbolized.

load helpers
load record

# Each case spins in work() until the stream has a sample, so that frames are out before it goes.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >work.c <<-'END'
		#include <unistd.h>
		void work(void)
		{
			while (access("done", F_OK) != 0)
				for (volatile int i = 0; i < 1000000; i++) continue;
		}
	END
	echo 'void work(void); int main(void) { work(); }' >main.c
}

# record_and_remove SCRIPT: the script must run work(), whose frames are named and have lines.
record_and_remove() {
	cp "$BATS_FILE_TMPDIR"/*.c .
	attach -- sh -ec "$1"
	wait_until has_work
	touch "done"
	wait "$RECORDER"
	[[ -z ${2:-} ]] || rm "$2"
	run -0 bash -c 'prof-symbolize -q out.samples | prof-fold --lines | grep -o ";main (main.c:1);work (work.c" | uniq'
	assert_output ';main (main.c:1);work (work.c'
}

has_work() {
	prof-symbolize -q --no-cache out.samples 2>/dev/null | prof-fold 2>/dev/null | grep -q ';main;work'
}

@test "a library that is removed at exit keeps its names and lines, with a build id or without" {
	for id in sha1 none; do
		rm -f "done"
		cc -g -shared -fPIC -Wl,--build-id=$id -o libwork.so "$BATS_FILE_TMPDIR/work.c"
		cc -g -o program "$BATS_FILE_TMPDIR/main.c" "$PWD/libwork.so"
		record_and_remove './program; rm libwork.so'
	done
}

@test "so does a program that is built during the recording, and removed after it" {
	record_and_remove 'cc -g -o program main.c work.c; ./program' program
}

@test "a program that stays in place is not copied" {
	cc -g -o program "$BATS_FILE_TMPDIR"/{main,work}.c
	touch -d '1 minute ago' program
	record_and_remove ./program
	assert [ ! -e "$XDG_CACHE_HOME/profpipe/binaries" ]
}
