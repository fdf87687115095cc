#!/usr/bin/env bats
# The heap library in real programs, in each Python, and under the sanitizers.

load helpers
load heap

# fill_percent VERSION: of the peak, for the function that fills a cache beside a wasteful twin.
fill_percent() {
	local python=$JUDGES/python/$1/bin/python3
	[[ -x $python ]] || lacking "python $1 is missing: run .ci/judges/python"
	PROFPIPE_HEAP_SEED=1 record_bytes heap-peak --lang auto -- "$python" "$FIXTURES/heap/cache.py" 300000
	assert_equal "$(grep -cE 'missed|truncated|lost' out.folded)" 0
	PERCENT=$((100 * $(folded_count out.folded ';fill[; ]') / $(folded_count out.folded)))
}

@test "from Python 3.13 on, the function that fills a cache has nine tenths of the peak" {
	local version
	for version in 3.13 3.13t 3.14 3.14t 3.15; do
		fill_percent $version
		((PERCENT >= 90)) || fail "$version: $PERCENT%"
	done
}

@test "in older ones, it shares the peak with the function whose objects it reuses" {
	local version
	for version in 3.9 3.10 3.12; do
		fill_percent $version
		((PERCENT >= 30)) || fail "$version: $PERCENT%"
	done
}

@test "redis holds the same data with the library as without, and its values are the heap" {
	need redis-server redis-cli
	# shellcheck disable=SC2317
	digest() {
		start "$@" redis-server --port 0 --unixsocket socket --save '' --enable-debug-command yes >/dev/null
		local client=(redis-cli -s socket)
		wait_until "${client[@]}" ping >/dev/null 2>&1
		"${client[@]}" debug populate 20000 key 1000
		"${client[@]}" eval 'for i = 1, 5000 do redis.call("zadd", "set", i, i) redis.call("del", "key:" .. i) end' 0
		"${client[@]}" debug reload
		"${client[@]}" debug digest
		"${client[@]}" shutdown nosave
		wait "$PID"
	}
	digest env >without
	digest prof-record -q -e heap --period 4KB -o out.samples -- >with
	assert_equal "$(<with)" "$(<without)"
	weigh out.samples
	assert_equal $((($(folded_count out.folded ';rdbLoadObject;.*[sS]ds') + 2500000) / 5000000)) 3
}

@test "a parallel make builds the same files with the library as without" {
	cat >Makefile <<-END
		all: \$(patsubst %,\$(OUT)/%.o,arena buffer cursor error hash table)
		\$(OUT)/%.o: $ROOT/libcommon/base/%.c; @cc -O1 -D_GNU_SOURCE -I$ROOT/libcommon -c -o \$@ \$<
	END
	mkdir with without
	make -j4 OUT=without
	PROFPIPE_HEAP_SEED=1 record_bytes alloc --period 16KB -- make -j4 OUT=with
	diff -r with without
	weigh out.samples --by-pid
	assert_equal "$(grep -o '^cc1-[0-9]*' out.folded | sort -u | wc -l)" 6
	assert_equal "$(grep -cE 'truncated|lost' out.folded)" 0
}

@test "ThreadSanitizer finds nothing in the library, and no free is missed" {
	cc -O1 -g -fsanitize=thread -pthread -D_GNU_SOURCE -I"$ROOT/libcommon" -I"$ROOT/cmd" -o races \
		"$FIXTURES/heap/races.c" "$ROOT"/cmd/prof-record/target/heap/{blocks,kernel,link,mappings,python,report,sampler}.c
	record_bytes heap --period 1 -- env -u LD_PRELOAD setarch -R ./races
	refute grep -q ThreadSanitizer summary
	assert_equal "$(folded_count out.folded in_thread)" 0
	record_bytes alloc --period 1 -- env -u LD_PRELOAD setarch -R ./races
	assert_equal "$(folded_count out.folded in_thread)" $((4 * 300 * (100 + 4096)))
}

@test "a program that is built with AddressSanitizer runs, and its blocks are counted" {
	cc "${COUNTED_FLAGS[@]}" -fsanitize=address -o counted "$FIXTURES/heap/counted.c"
	ASAN_OPTIONS=detect_leaks=0 EVENTS='alloc heap' assert_exact ./counted small
}

@test "the library that clang builds counts the same" {
	need clang
	env -u MAKEFLAGS -u CFLAGS -u LDFLAGS make -s -C "$ROOT" CC=clang WERROR=1 BUILD="$PWD/tree" \
		"$PWD/tree/lib/profpipe/libprofpipe-heap.so"
	install -D "$BUILD/bin/prof-record" tree/bin/prof-record
	build_counted
	PATH=$PWD/tree/bin:$PATH assert_exact counted
	PATH=$PWD/tree/bin:$PATH assert_exact counted++
}
