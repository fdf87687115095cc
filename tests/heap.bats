#!/usr/bin/env bats
# prof-record -e alloc, -e heap and -e heap-peak, judged by programs that count their own bytes.

load helpers
load record
load heap

setup_file() {
	build_counted
}

# serve [COMMAND...]: runs `counted serve` under it until the test ends, and sets PID.
serve() {
	mkfifo requests answers
	# shellcheck disable=SC2016
	start sh -c 'exec "$@" <requests >answers 2>summary' sh "$@" counted serve
	exec 7>requests 8<answers
	read -r -u 8
}

# ask LINE...: has it do each, and waits until it has.
ask() {
	local line
	for line; do
		echo "$line" >&7
		read -r -u 8
	done
}

@test "with a period of 1, each function of a C program has its own count of bytes" {
	assert_exact counted
	assert_equal "$(grep -c '\[truncated\]' out.folded)" 0
	assert grep -qx 'counted;_start;.*;main;at_the_peak 52428800' out.folded
	run prof-decode --records out.samples
	assert_output --regexp 'event="?heap-peak'
	assert_output --regexp 'unit="?bytes'
}

@test "so has each of a C++ program, whose new still calls the handler and throws" {
	assert_exact counted++
	record_bytes alloc -- counted++ fail
}

@test "so has each under jemalloc, tcmalloc and mimalloc, and what they map is not counted again" {
	local name path
	for name in libjemalloc.so.2 libtcmalloc_minimal.so.4 libmimalloc.so.2; do
		path=$(cc -print-file-name="$name")
		[[ -f $path ]] || lacking "$name is not installed"
		cc "${COUNTED_FLAGS[@]}" -o c "$FIXTURES/heap/counted.c" -Wl,--no-as-needed "$path"
		c++ -std=c++17 "${COUNTED_FLAGS[@]}" -o cxx "$FIXTURES/heap/counted.cc" -Wl,--no-as-needed "$path"
		EVENTS='alloc heap' assert_exact ./c
		EVENTS='alloc heap' assert_exact ./cxx
	done
}

@test "a library may have a jemalloc of its own, beside the program's allocator" {
	cc -shared -fPIC -o libown.so -x c - -l:libjemalloc.so.2 <<-'END'
		void *mallocx(unsigned long size, int flags), sdallocx(void *block, unsigned long size, int flags);
		int work(void) { sdallocx(mallocx(100, 0), 100, 0); return 0; }
	END
	echo 'int work(void); int main(void) { return work(); }' | cc -o host -x c - -x none "$PWD/libown.so"
	record_bytes heap -- ./host
	cc -o host -x c - -ldl <<-'END'
		#include <dlfcn.h>
		int main(void) { return ((int (*)(void))dlsym(dlopen("./libown.so", RTLD_NOW), "work"))(); }
	END
	# Debian's jemalloc needs more static TLS than glibc keeps for plugins.
	GLIBC_TUNABLES=glibc.rtld.optional_static_tls=65536 record_bytes heap -- ./host
}

@test "a block that an allocator's own call frees or resizes is no leak, however that is bound" {
	local name path binding
	for name in JEMALLOC:libjemalloc.so.2 TCMALLOC:libtcmalloc_minimal.so.4 MIMALLOC:libmimalloc.so.2; do
		path=$(cc -print-file-name="${name#*:}")
		[[ -f $path ]] || lacking "${name#*:} is not installed"
		for binding in now lazy; do
			cc "${COUNTED_FLAGS[@]}" -D"${name%:*}" -Wl,-z,relro,-z,$binding -o c "$FIXTURES/heap/own_calls.c" "$path"
			EVENTS='alloc heap' assert_exact ./c
		done
	done
}

@test "each function has its own count under musl" {
	need musl-gcc
	musl-gcc "${COUNTED_FLAGS[@]}" -o c "$FIXTURES/heap/counted.c"
	assert_exact ./c
}

@test "so has each of a C++ plugin that a C program loads just before it ends" {
	c++ -std=c++17 "${COUNTED_FLAGS[@]}" -shared -fPIC -o plugin.so "$FIXTURES/heap/counted.cc"
	cc -o host -x c - -ldl <<-'END'
		#include <dlfcn.h>
		#include <stdlib.h>
		#include <unistd.h>
		int main(int argc, char **argv)
		{
			void *plugin = dlopen("./plugin.so", RTLD_NOW);
			int status = ((int (*)(int, char **))dlsym(plugin, "main"))(argc, argv);
			if (getenv("UNLOADS"))
				dlclose(plugin);
			_exit(status);
		}
	END
	assert_exact ./host
	UNLOADS=1 EVENTS=heap assert_exact ./host
	record_bytes alloc -- ./host fail
}

@test "a program's own operator new is still called, also for arrays" {
	c++ -o own -x c++ - <<-'END'
		#include <cstdlib>
		static int calls;
		void *operator new(size_t size) { calls++; return (char *)malloc(size + 16) + 16; }
		void operator delete(void *block) noexcept { calls++; free((char *)block - 16); }
		int main() { calls = 0; delete new int; delete[] new char[5]; return calls != 4; }
	END
	record_bytes alloc --period 1 -- ./own
	assert_equal "$(folded_count out.folded ';main;')" $((20 + 21))
}

@test "a block counts for the process that allocated it, until that frees it or executes" {
	EVENTS='alloc heap' assert_exact "$(command -v counted)" family
}

@test "an exec ends all blocks, though the next program has no library and is over at once" {
	record_bytes heap --period 1 -- env -i "$(type -P true)"
	assert_equal "$(<out.folded)" ''
	record_bytes heap --period 1 -- sh -c 'unset LD_PRELOAD; exec /bin/true'
	assert_equal "$(<out.folded)" ''
}

@test "the peak is of all processes at one moment, so those that take turns do not add up" {
	record_bytes heap-peak --period 1 -- sh -c 'counted++; counted; counted++; :'
	assert_equal "$(grep at_the_peak out.folded | sed 's/;.* / /')" 'counted 52428800'
}

@test "neither perf events nor privileges are needed" {
	cc -o deny "$FIXTURES/record/deny.c"
	mkdir -p tree/bin tree/lib/profpipe
	cp "$BUILD/bin/prof-record" tree/bin
	cp "$LIBRARY" tree/lib/profpipe
	cp "$(command -v counted)" .
	build_programs
	become_ordinary
	ordinary ./deny perf tree/bin/prof-record -q -e heap --period 1 -o out.samples -- ./counted
	weigh out.samples
	assert_equal "$(by_site out.folded)" "$(own_count heap)"
}

@test "heaptrack finds the same leaks, and the same peak" {
	need heaptrack heaptrack_print
	local program pair
	# heaptrack does not see mmap.
	for program in 'counted malloc' counted++; do
		# shellcheck disable=SC2086
		heaptrack -o track $program >/dev/null
		for pair in heap:leaked heap-peak:peak; do
			heaptrack_print -f track.* -F track-folded --flamegraph-cost-type "${pair#*:}" >/dev/null
			# shellcheck disable=SC2086
			record_bytes "${pair%:*}" --period 1 -- $program
			# Nor does it see these two.
			assert_equal "$(by_site out.folded | grep -Ev 'by_relatives|by_aligned_new')" \
				"$(by_site track-folded | grep -Ev 'by_relatives|by_aligned_new')"
		done
		rm track.*
	done
}

@test "with a seed, the totals repeat, and are within three standard errors of the truth" {
	local seed
	for seed in 1 2 3 3; do
		PROFPIPE_HEAP_SEED=$seed record_bytes alloc --period 16KB -- counted many
		by_site out.folded | tee -a "seed$seed" | join - <(own_count alloc) >joined
		assert_equal "$(awk '($2 - $3) ^ 2 < 9 * $3 * 16384 { print $1 }' joined | xargs)" \
			'middling_blocks small_blocks'
	done
	assert_equal "$(sort -u seed3 | wc -l)" 2
	refute cmp -s seed1 seed2
}

@test "a program that allocates little is told which period to use" {
	PROFPIPE_HEAP_SEED=1 record_bytes alloc -- counted small
	assert grep -q 'try --period 525$' summary
}

@test "a service that has the library can be attached to, again and again" {
	local size
	serve env LD_PRELOAD="$LIBRARY"
	ask +111
	for size in 5000 7000; do
		attach -e heap --period 1 -p "${STARTED[0]}"
		ask "+$size" +30 -
		stop_recorder
		weigh out.samples
		assert_equal "$(by_site out.folded)" "on_request $size"
		ask +1
	done
}

@test "a second recorder is refused while the first records, which loses nothing" {
	serve env LD_PRELOAD="$LIBRARY"
	attach -e heap --period 1 -p "${STARTED[0]}"
	ask +5000
	run -2 prof-record -e heap -d 1ms -o second.samples -p "${STARTED[0]}"
	assert_line 'prof-record: another recorder is reading the heap of counted'
	run -2 prof-record -e heap --trigger control -p "${STARTED[0]}"
	ask +30
	stop_recorder
	weigh out.samples
	assert_equal "$(by_site out.folded)" 'on_request 5030'

	attach -e heap --period 1 -p "${STARTED[0]}"
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true
	prof-record -q -e heap -d 1ms -o second.samples -p "${STARTED[0]}"
}

@test "a service behind a seccomp filter is left alone, unless the user vouches for that" {
	cc -D_GNU_SOURCE -o awkward "$FIXTURES/heap/awkward.c"
	serve ./awkward launch other env LD_PRELOAD="$LIBRARY"
	run -2 prof-record -e heap -o out.samples -p "${STARTED[0]}"
	assert_output --partial 'counted has a seccomp filter'
	PROFPIPE_HEAP_TRUST_SECCOMP=1 attach -e heap --period 1 -p "${STARTED[0]}"
	ask +5000
	stop_recorder
	weigh out.samples
	assert_equal "$(by_site out.folded)" 'on_request 5000'
}

@test "with --rotate, each file has the heap at its end" {
	serve prof-record -e heap --period 1 --rotate 100ms -o files --
	# shellcheck disable=SC2317
	newest_has() {
		local files=(files/*.samples)
		[[ -f ${files[-1]} ]] && weigh "${files[-1]}" && [[ $(by_site out.folded) == "on_request $1" ]]
	}
	ask +1000 +200
	wait_until newest_has 1200
	ask - +30
	wait_until newest_has 1030
	exec 7>&-
	wait "$PID"
	newest_has 1030
}

@test "the target runs on while the recorder is stopped, and no lost free shows as a leak" {
	serve prof-record -e heap --period 1 -o out.samples --
	ask '+10*70000'
	kill -STOP "$PID"
	wait_until grep -q "^State:.T" "/proc/$PID/status"
	ask '-0*69000' '+5*3000'
	kill -CONT "$PID"
	exec 7>&-
	wait "$PID"
	weigh out.samples
	assert_equal "$(own_count heap)" 'on_request 25000'
	# The rest is the buffer of standard input.
	assert_equal "$(folded_count out.folded 'on_request|\[lost\]')" $((25000 + $(stat -c %o requests)))
	assert grep -q 'fell behind' summary
}

# In a pid namespace of its own, the target cannot see that the recorder is stopped.
@test "with the usual patience, the target gives up on a recorder that hangs, and no byte goes uncounted" {
	local apart=(unshare --map-root-user --pid --fork --mount-proc)
	"${apart[@]}" true || skip "this user may not make namespaces"
	serve env -u PROFPIPE_HEAP_PATIENCE prof-record -e heap --period 1 -o out.samples -- "${apart[@]}"
	kill -STOP "$PID"
	echo '+10*70000' >&7
	read -r -t 60 -u 8 || REPLY=late
	kill -CONT "$PID"
	assert_equal "$REPLY" ready
	exec 7>&-
	wait "$PID"
	weigh out.samples
	assert_equal "$(folded_count out.folded '^counted;')" $((700000 + $(stat -c %o requests)))
}

@test "the target runs on when the recorder is killed" {
	serve prof-record -e heap --period 1 -o out.samples --
	ask +10
	kill -KILL "$PID"
	ask '+10*50000' '-0*50000'
	exec 7>&-
	run cat <&8
	assert_equal "$(own_count heap)" 'on_request 10'
}

@test "a coroutine's stack is copied as far as it can be read, and a deep one up to the limit" {
	record_bytes heap --period 1 -- counted stacks
	assert_equal "$(by_site out.folded)" "$(own_count heap)"
	assert grep -q ';by_coroutine 90$' out.folded
	assert grep -q '^counted;_start;.*;by_recursion 100$' out.folded
	assert grep -q '^counted;\[truncated\];.*;by_recursion 1000$' out.folded
}

@test "a trigger records a launched command's heap from the request on" {
	mkdir control
	serve prof-record -e heap --period 1 --trigger control --
	ask +111
	wait_until grep -q waiting control/log
	touch control/start
	wait_until test -e control/notify
	ask +5000
	touch control/stop
	wait_until test ! -e control/notify
	weigh control/*.samples
	assert_equal "$(by_site out.folded)" 'on_request 5000'
}

@test "a growing dict names the line that fills it" {
	need /usr/bin/python3
	cat >grow.py <<-'END'
		import sys
		def grow(table):
		    for i in range(20000):
		        waste = "x" * 300 + str(i)
		        table[i] = "y" * 300 + str(i)
		table = {}
		grow(table)
		sys.exit(0)
	END
	local options
	for options in '' '-X dev'; do
		# shellcheck disable=SC2086
		PROFPIPE_HEAP_SEED=1 record_bytes heap --period 16384 --lang auto -- /usr/bin/python3 $options grow.py
		weigh out.samples --lines
		assert_regex "$(awk '{ print $NF, $0 }' out.folded | sort -rn | sed -n 1p)" \
			' python3;<module> \(.*grow.py:7\);grow \(.*grow.py:5\) [0-9]+$'
	done
}

@test "the native allocations of Perl have its frames" {
	# shellcheck disable=SC2016
	record_bytes heap-peak --lang auto -- perl -e 'sub hoard { $x = "a" x $_[0] } hoard(30_000_000)'
	assert grep -qE ';main::hoard(;[^ ]*)? [0-9]{8}$' out.folded
}

@test "what cannot be seen is told" {
	need go node php
	echo 'int main(void) { return 0; }' | cc -static -o fixed -x c -
	record_bytes heap -- ./fixed
	assert grep -q 'fixed is statically linked' summary

	cc -o own -x c - <<-'END'
		static char pool[1 << 20], *next = pool;
		void *malloc(unsigned long size) { return (next += size + 15 & ~15) - (size + 15 & ~15); }
		void free(void *block) {}
		int main(void) { return 0; }
	END
	record_bytes heap -- ./own
	assert grep -q 'own has an allocator linked in' summary

	echo 'package main; func main() {}' >empty.go
	go build -o empty empty.go
	record_bytes heap -- ./empty
	assert grep -q 'empty is written in Go' summary

	record_bytes heap --period 65536 -- node -e 0
	assert grep -q "node keeps its objects in V8's heap" summary

	record_bytes heap --period 65536 -- php -r ''
	assert grep -q 'php keeps its objects in chunks' summary

	start sleep 100
	run -2 prof-record -e heap -o out.samples -p "$PID"
	assert_output --partial "Start it with LD_PRELOAD=$LIBRARY"
}

@test "options that make no sense for the heap are refused" {
	local options
	for options in '-F 99' -a '--mode wall' '--backend ptrace' '--max-samples 5' '--tape tape'; do
		# shellcheck disable=SC2086
		run ! prof-record -e heap $options -o out.samples -- true
		assert_output --partial '-e heap'
	done
}
