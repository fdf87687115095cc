#!/usr/bin/env bats
# The heap of programs that make it hard to follow.

load helpers
load heap

setup_file() {
	cc "${COUNTED_FLAGS[@]}" -o "$BATS_FILE_TMPDIR/awkward" "$FIXTURES/heap/awkward.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH PROFPIPE_HEAP_SEED=1
}

# megabytes: "FUNCTION MEGABYTES" of each function in out.folded, on one line.
megabytes() {
	by_site out.folded | awk '{ print $1, $2 / 2 ^ 20 }' | xargs
}

@test "a silent process holds its blocks until it exits, executes or is killed, and no longer" {
	local way
	for way in exit _exit exec execl kill; do
		record_bytes heap-peak -- awkward overlap $way
		assert_equal "$way: $(megabytes)" "$way: by_first 100 by_second 60"
	done
}

@test "a seccomp filter kills neither its program nor the children, and what was held is lost" {
	local way
	for way in prctl seccomp; do
		record_bytes heap -- "$(command -v awkward)" sandbox $way
		assert_equal "$(megabytes)" ''
		assert_equal "$(folded_count out.folded '\[lost\]')" $((10 << 20))
		assert grep -q 'awkward has set a seccomp filter' summary
		refute grep -q 'fell behind' summary
	done
	record_bytes alloc -- "$(command -v awkward)" sandbox prctl
	assert_equal "$(megabytes)" 'by_first 10'
}

@test "a command that dies of SIGSYS is named" {
	# shellcheck disable=SC2016
	run -159 prof-record -e heap -o out.samples -- sh -c 'ulimit -c 0; kill -SYS $$'
	assert_output --partial 'died of SIGSYS'
}

@test "what a module with RTLD_DEEPBIND frees is no leak" {
	echo 'void free(void *); void release(void *block) { free(block); }' |
		cc -shared -fPIC -Wl,-z,lazy -o plugin.so -x c -
	local way
	for way in now lazy; do
		record_bytes heap -- awkward deepbind $way
		assert_equal "$(megabytes)" 'by_second 5'
	done
}

@test "a mapping that has lost its head still counts when it grows" {
	record_bytes heap -- awkward mremap
	assert_equal "$(megabytes)" 'by_mremap 200'
}

@test "the child of a vfork leaves its parent's blocks in sight" {
	record_bytes heap -- awkward vfork
	assert_equal "$(megabytes)" 'by_first 10'
}

@test "a program without LD_PRELOAD, or without descriptors, is named however short it is" {
	record_bytes heap -- env -i "$(command -v awkward)" plain
	assert grep -q 'awkward has not loaded' summary
	record_bytes heap -- awkward nofile
	assert grep -q 'awkward could not always reach the recorder' summary
}

@test "a thread that allocates fast is sampled less, unless the period was given" {
	record_bytes alloc -- awkward churn
	assert_equal "$(megabytes | awk '{ print $1, int($2 / 10000 + 0.5) }')" 'by_first 10'
	assert_equal $(($(awk '/samples in/ { print $2 }' summary) / 1024)) 7
	record_bytes alloc --period 512KB -- awkward churn
	assert_equal "$(megabytes)" 'by_first 100000'
}

@test "no other period is advised for blocks that were all counted exactly" {
	record_bytes heap -- awkward plain
	assert_equal "$(megabytes)" 'by_first 10'
	refute grep -q 'too little' summary
}

@test "what Python frees after tracemalloc has stopped is no leak" {
	need /usr/bin/python3
	record_bytes heap --period 16KB -- /usr/bin/python3 -X tracemalloc -c \
		'import tracemalloc; a = [bytes(400) for i in range(50000)]; tracemalloc.stop(); del a'
	assert_equal $(($(folded_count out.folded) / 15000000)) 0
}

@test "Python's heap ends before it takes itself apart, under any name" {
	need /usr/bin/python3
	ln -s /usr/bin/python3 app
	record_bytes heap -- ./app -c 'a = bytes(50_000_000)'
	assert_equal $(($(folded_count out.folded) / 10000000)) 5
}
