#!/usr/bin/env bats
# Each way to install, as a stranger would: built from nothing, and run with the checkout gone.

export BATS_TEST_TIMEOUT=1800
load helpers
load dump

setup_file() {
	build_threads
}

# own_make FOLDER ARGUMENT...: with none of the settings of the make that runs the tests.
own_make() {
	env -i PATH="$PATH" make -s -j"$(nproc)" -C "$@"
}

# works PREFIX: with only its commands on the PATH.
works() {
	local PATH=$1/bin:/usr/bin:/bin
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q -- ./app 0.2 | prof-symbolize -q | prof-fold >out.folded
	assert_stacks 'app;_start;main;'{parse,evaluate,print}
	run -0 prof-report -o report -- ./app 0.2
	run -0 grep -c '^"functions":.*,"parse"]' report/index.html
	prof-record -q --lang ruby -- ruby -e 'def spin = 5_000_000.times {}; spin' | prof-fold >ruby.folded
	run -0 grep -c spin ruby.folded
	prof-record -q --lang perl -- perl -e 'sub spin { 1 for 1 .. 1e7 } spin' | prof-fold >perl.folded
	run -0 grep -c spin perl.folded
	# shellcheck disable=SC2016
	prof-record -q -e heap --lang perl -- perl -e 'sub hoard { $x = "a" x pop } hoard 3e7' | prof-fold >heap.folded
	run -0 grep -c hoard heap.folded
	start_idle "$BATS_FILE_TMPDIR/threads" idle 0
	prof-dump -p "$PID" -o dump.samples
	run -0 own_stacks dump.samples
	assert_output - <<-END
		threads blocked pause main;rest
		events blocked epoll_wait wait_for_events
	END
	echo '#include <profpipe.h>' | cc -I"$1/include" -fsyntax-only -x c -
	run -0 mandoc "$1"/share/man/man7/profpipe.7*
}

@test "the tarball builds with a packager's flags and no warning, and so does the .deb; both run" {
	need dpkg-buildflags dpkg-shlibdeps ruby perl mandoc
	own_make "$ROOT" BUILD="$PWD" dist
	mkdir source && tar -xzf profpipe-*.tar.gz -C source --strip-components 1
	flags=(WERROR=1)
	for name in CFLAGS CPPFLAGS LDFLAGS; do
		flags+=("$name=$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --get $name)")
	done
	run -0 own_make source "${flags[@]}"
	refute_output
	own_make source "${flags[@]}" install PREFIX="$PWD/my prefix"
	own_make source "${flags[@]}" deb
	mv source/build/profpipe_*.deb package.deb
	rm -rf source

	run -0 readelf --dynamic 'my prefix/bin/prof-record'
	assert_output --partial BIND_NOW
	works "$PWD/my prefix"

	run -0 apt-get --simulate --no-install-recommends install ./package.deb
	run -0 dpkg-deb --field package.deb Depends
	assert_output --regexp 'libdwarf.*libzstd'
	mkdir -p root/var/lib/dpkg
	PATH=$PATH:/usr/sbin:/sbin run -0 dpkg --root="$PWD/root" --log=dpkg.log --force-depends,not-root --install package.deb
	works "$PWD/root/usr"
}

@test "a clone builds under clang with no warning, installs below DESTDIR, runs and uninstalls" {
	need git clang ruby perl mandoc
	[[ -e $ROOT/.git ]] || skip "this source is no git checkout"
	git clone -q "$ROOT" source
	run -0 own_make source CC=clang CFLAGS=-O0 WERROR=1
	refute_output
	(umask 077 && own_make source CC=clang CFLAGS=-O0 install DESTDIR="$PWD/stage" PREFIX=/opt/profpipe)
	own_make source clean
	mv source gone
	run -0 find stage/opt/profpipe ! -perm -o=r
	refute_output
	works "$PWD/stage/opt/profpipe"

	touch stage/opt/profpipe/bin/other
	own_make gone uninstall DESTDIR="$PWD/stage" PREFIX=/opt/profpipe
	run -0 find stage ! -type d
	assert_output stage/opt/profpipe/bin/other
}
