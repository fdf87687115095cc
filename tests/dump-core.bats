#!/usr/bin/env bats
# prof-dump, on core files.
# shellcheck disable=SC2034,SC2016 # the helpers read TIDS, and some dollars are Perl's

load helpers
load dump

setup_file() {
	build_threads
}

# A core of ./app, a copy of the fixture, in kernel.core.
make_core() {
	[[ -e app ]] || cp "$BATS_FILE_TMPDIR/threads" app
	start_idle dumping_core ./app deadlock 2
	mapfile -t TIDS < <(thread_ids)
	take_kernel_core
}

WHOLE='app blocked pause main;rest
app blocked futex dine;take_both
app blocked futex dine;take_both
app blocked futex queue_up'

DEADLOCK=$'1 mutex 2 deadlock 1\n2 mutex 1 deadlock 1\n3 mutex 1'

# places FILE: "TID FUNCTION LINE" for each frame in the fixture's source, leaf first.
places() {
	prof-symbolize -q "$1" | prof-decode --json |
		jq -r '.tid as $tid | .frames[] | select(.file // "" | endswith("threads.c")) | "\($tid) \(.function) \(.line)"' |
		sort -s -n -k1,1
}

@test "a deadlocked C program, live and from both kinds of core file, is as gdb sees it" {
	need gdb
	start_idle dumping_core threads deadlock 3
	gdb -q -nx -batch -p "$PID" -ex 'thread apply all bt' \
		-ex 'printf "owner %p %d\n", &locks[0], locks[0].__data.__owner' \
		-ex 'printf "owner %p %d\n", &locks[1], locks[1].__data.__owner' \
		-ex 'printf "owner %p %d\n", &locks[2], locks[2].__data.__owner' >gdb.txt 2>gdb.log
	sed -nE -e 's/^Thread .*LWP ([0-9]+).*/thread \1/p' -e 's/^#[0-9]+ +(0x[0-9a-f]+ in )?(\w+) .*threads\.c:([0-9]+)$/\2 \3/p' gdb.txt |
		awk '$1 == "thread" { tid = $2; next } { print tid, $0 }' | sort -s -n -k1,1 >expected
	assert_equal "$(wc -l <expected)" 9
	wait_until is_at_rest
	dump_every_way
	for way in live gdb kernel; do
		places $way.samples | diff expected -
		prof-decode --json $way.samples | jq -r '.labels | select(.deadlock) | "\(.lock) \(.holder)"' | sort |
			diff <(sed -n 's/^owner/mutex/p' gdb.txt) -
		assert_equal "$(waits $way.samples)" "$(waits live.samples)"
	done
}

@test "a core file shows each thread's system call" {
	start_idle dumping_core threads idle 1
	take_kernel_core
	prof-dump -o out.samples kernel.core
	run -0 own_stacks out.samples
	assert_output - <<-END
		threads blocked pause main;rest
		threads blocked epoll_wait wait_for_events
		threads blocked read wait_for_input
	END
}

@test "the thread that has crashed is running, and has its signal" {
	need_kernel_cores
	run -139 dumping_core threads crash
	prof-dump -o out.samples core*
	run -0 own_stacks out.samples
	assert_output 'threads running - main;crash'
	assert_equal "$(prof-decode --json out.samples | jq -c .labels)" '{"signal":"SIGSEGV"}'
}

@test "a stack that has overflowed is whole" {
	need_kernel_cores
	for threads in 0 1; do
		run -139 dumping_core prlimit --stack=$((256 << 10)) threads overflow $threads
		prof-dump -o out.samples core*
		run -0 own_stacks out.samples
		assert_line --regexp '^threads running - (main;)?descend(;descend){70,}$'
		rm core*
	done
}

@test "the number of segments may be in a section header, as it is past 65,534" {
	make_core
	perl -0777 -pi -e 'my $section = pack "x44 V x16", unpack "v", substr $_, 56, 2;
		substr($_, 40, 8) = pack "Q<", length;
		substr($_, 56, 8) = pack "v4", 0xffff, 64, 1, 0;
		$_ .= $section' kernel.core
	prof-dump -o out.samples kernel.core
	assert_equal "$(own_stacks out.samples)" "$WHOLE"
}

@test "a core file may be compressed, or come through a pipe" {
	start_idle dumping_core threads idle 12
	take_kernel_core
	prof-dump kernel.core | prof-decode --backtrace >expected
	zstd -q kernel.core
	prof-dump kernel.core.zst | prof-decode --backtrace | diff expected -
	zstd -dc kernel.core.zst | prof-dump - | prof-decode --backtrace | diff expected -
}

@test "a core file that ulimit has cut gives an error, and what was whole" {
	CORE_BLOCKS=100 make_core
	run -3 prof-dump -o out.samples kernel.core
	assert_line --regexp '^prof-dump: warning: kernel.core is cut short: it has [0-9]+ of [0-9]+ bytes$'
	run -3 prof-fold -q out.samples
}

@test "wherever a core file is cut, each stack is whole or marked" {
	make_core
	size=$(stat -c %s kernel.core)
	for kept in $((size - 300000)) $((size / 2)) 40000; do
		truncate -s $kept kernel.core
		run -3 prof-dump -o out.samples kernel.core
		assert_line "prof-dump: warning: kernel.core is cut short: it has $kept of $size bytes"
		own_stacks out.samples >stacks 2>/dev/null
		run -1 grep -vxF "$WHOLE" < <(grep -vF '[truncated]' stacks)
		((kept < size / 2)) || assert_equal "$(waits out.samples 2>/dev/null)" "$DEADLOCK"
	done
	for kept in 2000 100 10; do
		truncate -s $kept kernel.core
		run -2 prof-dump -o none.samples kernel.core
		assert_line --index 0 --regexp 'kernel.core.* cut short'
	done
}

@test "damaged notes give an error, and the threads before them" {
	make_core
	offset=$(grep -obUaP '\x50\x01\0\0\x01\0\0\0CORE|\x88\x01\0\0\x01\0\0\0CORE' kernel.core | tail -n 1 | cut -d: -f1)
	printf '\377\377\377\177' | dd of=kernel.core bs=1 seek="$offset" conv=notrunc status=none
	run -3 prof-dump -o out.samples kernel.core
	assert_line 'prof-dump: warning: kernel.core: the notes are damaged'
	assert_equal "$(own_stacks out.samples 2>/dev/null | grep -cxF "$WHOLE")" 3
}

# check_rebuilt MESSAGE [OPTION]...: after make_core.
check_rebuilt() {
	install -D -p app "root$PWD/app"
	cc -O1 -g -D_GNU_SOURCE -pthread "${@:2}" -o app "$FIXTURES/dump/threads.c"
	run -3 prof-dump -o out.samples kernel.core
	assert_line --partial "prof-dump: warning: $PWD/app $1"
	assert_line --partial 'Give --sysroot a folder'
	run -0 own_stacks out.samples
	refute_output --regexp 'main|rest|dine|take_both|queue_up|spin|begin'
	assert_equal "$(waits out.samples 2>/dev/null)" "$DEADLOCK"

	prof-dump --sysroot root -o out.samples kernel.core
	run -0 prof-fold out.samples
	assert_output --partial ';dine;take_both;'
}

@test "a program of another build is refused, and --sysroot finds the right one" {
	make_core
	check_rebuilt "is another build than the process had, whose build id is $(readelf -n app | sed -n 's/.*Build ID: //p')"
	prof-symbolize -q --sysroot root -o named.samples out.samples
	assert_equal "$(own_stacks named.samples)" "$WHOLE"
}

@test "so is one without a build id" {
	cc -O2 -g -D_GNU_SOURCE -pthread -Wl,--build-id=none -o app "$FIXTURES/dump/threads.c"
	make_core
	check_rebuilt 'is another build than the process had' -Wl,--build-id=none
}

@test "a program that is missing is named" {
	make_core
	rm app
	run -3 prof-dump -o out.samples kernel.core
	assert_line "prof-dump: warning: cannot open $PWD/app: No such file or directory"
}

@test "what is no core file is named for what it is" {
	run -2 prof-dump -o out.samples "$BATS_FILE_TMPDIR/threads"
	assert_line --partial 'threads is a program or a library, not a core file'
	echo text >text
	: >empty
	for file in text empty; do
		run -2 prof-dump -o out.samples $file
		assert_line "prof-dump: $file is not a core file"
	done
	run -2 prof-dump -o out.samples 1234
	assert_line --partial 'cannot open 1234: No such file'
	assert [ ! -e out.samples ]
}
