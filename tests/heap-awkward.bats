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

@test "a stack goes on through generated code that is unmapped at once" {
	cc "${COUNTED_FLAGS[@]}" -fno-omit-frame-pointer -o framed "$FIXTURES/heap/awkward.c"
	local way
	for way in mmap mprotect; do
		record_bytes alloc -- ./framed generated $way
		assert_equal "$(folded_count out.folded ';main;allocate_from_generated_code;[^;]*;by_first')" $((10 << 20))
	done
}

@test "the last stacks of node are whole, though it unmaps its code before it exits" {
	need node
	record_bytes alloc --lang auto -- node --always-sparkplug -e 'function hoard() { Buffer.alloc(10 << 20) } hoard()'
	assert_equal $(($(folded_count out.folded ';hoard;') / (10 << 20))) 1
}

@test "a seccomp filter kills neither its program nor the children, and what was held is lost" {
	local way
	for way in prctl seccomp inline; do
		record_bytes heap -- "$(command -v awkward)" sandbox $way
		assert_equal "$(megabytes)" ''
		# An inline filter is found only by the next sample, which is then lost too.
		assert_equal "$(folded_count out.folded '\[lost\]')" $(($([[ $way == inline ]] && echo 30 || echo 10) << 20))
		assert grep -q 'awkward has a seccomp filter' summary
		refute grep -q 'fell behind' summary
	done
	record_bytes alloc -- "$(command -v awkward)" sandbox prctl
	assert_equal "$(megabytes)" 'by_first 10'
}

@test "a program that is built with a sanitizer runs, and has its blocks" {
	local sanitizer
	for sanitizer in address leak thread; do
		cc "${COUNTED_FLAGS[@]}" -fsanitize=$sanitizer -o sanitized "$FIXTURES/heap/awkward.c"
		# Old sanitizers fail where the kernel randomizes many bits of an address.
		record_bytes heap -- env ASAN_OPTIONS=detect_leaks=0 setarch -R ./sanitized plain
		assert_equal "$sanitizer: $(megabytes)" "$sanitizer: by_first 10"
	done
}

@test "leak checkers find what they find without the library" {
	need valgrind
	cc "${COUNTED_FLAGS[@]}" -fsanitize=leak -o sanitized "$FIXTURES/heap/awkward.c"
	LSAN_OPTIONS=use_stacks=0:use_registers=0 run -23 prof-record -q -e alloc -o out.samples -- setarch -R ./sanitized leak
	assert_output --partial 'Direct leak of 10485760 byte(s) in 1 object(s)'
	run -0 prof-record -q -e alloc -o out.samples -- valgrind -q --error-exitcode=9 awkward plain
}

@test "a program that has no descriptor with which to wake the recorder does not wait for it" {
	PROFPIPE_HEAP_PATIENCE=3000000 run -0 prof-record -q -e heap -o out.samples -- awkward unheard
}

@test "a filter that only refuses calls changes nothing" {
	record_bytes heap -- awkward refusing
	assert_equal "$(megabytes)" 'by_first 10'
}

@test "a program that inherits an unknown filter runs, and is recorded if the user vouches for that" {
	cc "${COUNTED_FLAGS[@]}" -static -o launcher "$FIXTURES/heap/awkward.c" 2>/dev/null
	record_bytes heap -- ./launcher launch all awkward plain
	assert_equal "$(megabytes)" ''
	record_bytes heap -- awkward launch memfd awkward plain
	assert_equal "$(megabytes)" ''
	assert grep -q 'awkward has a seccomp filter' summary
	PROFPIPE_HEAP_TRUST_SECCOMP=1 record_bytes heap -- ./launcher launch other awkward plain
	assert_equal "$(megabytes)" 'by_first 10'
}

@test "a filter that the recorder has too is tried before the command runs" {
	awkward launch other prof-record -q -e heap -o out.samples -- awkward plain
	weigh out.samples
	assert_equal "$(megabytes)" 'by_first 10'
	run ! awkward launch memfd prof-record -e heap -o out.samples -- touch ran
	assert_output --partial 'a seccomp filter kills for a system call of the heap library'
	assert [ ! -e ran ]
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

@test "any part of a mapping counts when it grows" {
	local pair
	for pair in head:200 hole:210 whole:220; do
		record_bytes heap -- awkward mremap "${pair%:*}"
		assert_equal "$(megabytes)" "by_mremap ${pair#*:}"
	done
	record_bytes heap -- awkward mremap pages
	assert_equal "$(megabytes)" 'by_small_mremap 400'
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
