#!/usr/bin/env bats
# Stacks through other runtimes, hand-written assembly and generated code.
# shellcheck disable=SC2119

load helpers
load go
load runtimes
load record

setup_file() {
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/stacks" "$FIXTURES/unwind/stacks.c"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# Runtimes leave their maps in /tmp, so the tests name them here.
teardown_file() {
	[[ ! -e $BATS_FILE_TMPDIR/maps ]] || xargs rm -f <"$BATS_FILE_TMPDIR/maps"
}

# use_map_of PID: sets MAP.
use_map_of() {
	MAP=/tmp/perf-$1.map
	echo "$MAP" >>"$BATS_FILE_TMPDIR/maps"
}

@test "Go, by its compressed .debug_frame and when stripped of that" {
	need go
	for flags in '' '-s -w'; do
		go build -ldflags "$flags" -o busy "$FIXTURES/unwind/busy.go"
		profile -- ./busy
		assert_stacks 'busy;runtime.goexit;'{'runtime.main;main.main;main.shuffleAndSort','main.main.func1;main.grow'}
		# Such work is a goroutine's, so each is joined to that, or else marked as cut.
		assert_equal "$(folded_count out.folded '^busy;runtime\.systemstack')" 0
	done
}

@test "a Go thread that is preempted in the vDSO waits under its goroutine" {
	need go
	go build -o clock "$FIXTURES/unwind/clock.go"
	start taskset -c "$(first_cpu)" ./clock >said
	wait_until test -s said
	attach --mode wall -p "$PID"
	# shellcheck disable=SC2317 # wait_until calls it
	is_joined() {
		prof-symbolize -q out.samples 2>/dev/null | prof-filter -q --state runnable | prof-fold -q >out.folded
		grep -q 'main.watch;time.Now;.*clock_gettime' out.folded
	}
	wait_until is_joined
	stop_recorder
}

@test "Go's system stack is joined to its goroutine, in a dump and by both back ends" {
	need go
	check_go_switches go
	is_joined() { fold_so_far && grep -q '^switches;runtime.goexit;.*main.spawn;.*systemstack;' out.folded; }
	for backend in perf ptrace; do
		start ./switches again
		attach --backend $backend -p "$PID"
		wait_until is_joined
		kill -KILL "${STARTED[-2]}"
		finish
	done
}

@test "libcrypto's assembly" {
	need openssl
	head -c 64M /dev/zero >zeros
	# The last is as on a processor without SHA instructions.
	profile -F 4999 -- sh -c 'openssl sha512 zeros; openssl enc -chacha20 -K 00 -iv 00 -in zeros -out /dev/null
		openssl enc -aes-128-ctr -K 00 -iv 00 -in zeros -out /dev/null
		OPENSSL_ia32cap=:0x128 openssl sha256 zeros' >/dev/null
	grep -E '^openssl;[^[].*;SHA512_Update;' out.folded
	grep -E '^openssl;[^[].*;SHA256_Update;' out.folded
	grep -E '^openssl;[^[].*;EVP_EncryptUpdate;' out.folded
}

@test "a coroutine's stack has a root of its own" {
	profile -- stacks coroutine
	assert_stacks 'stacks;in_coroutine;first_leaf'
	refute grep ';main;.*in_coroutine' out.folded
}

@test "a 32-bit program gets its leaves, and a message" {
	cc -m32 -idirafter "/usr/include/$(cc -print-multiarch)" -O2 -g -o small "$ROOT/examples/workload.c" ||
		lacking "the compiler has no 32-bit libraries"
	profile -- ./small 0.2
	assert_stacks 'small;[truncated];'{parse,evaluate,print}
	assert_regex "$(<summary)" '32-bit .* cannot be unwound; build it for x86-64'
}

@test "node: JavaScript names among native frames, after the map has gone" {
	need node
	# shellcheck disable=SC2016 # for the inner shell
	prof-record -q -o out.samples -- sh -c 'echo $$ >pid; exec "$@"' sh \
		node --perf-basic-prof --interpreted-frames-native-stack "$FIXTURES/unwind/busy.js" 600
	rm "/tmp/perf-$(<pid).map"
	to_folded out.samples
	# V8 may leave revive() to its interpreter, and then does not name it.
	grep -qE ';_start;.*node::Start.*JsonParse.*(revive |InterpreterEntry).*fibonacci [^;]*busy.js' out.folded
}

@test "node: JavaScript names from a jitdump file" {
	need node
	profile -- node --perf-prof --interpreted-frames-native-stack "$FIXTURES/unwind/busy.js" 600
	compgen -G 'jit-*.dump'
	grep -qE ';_start;.*fibonacci [^;]*busy.js' out.folded
}

@test "a JVM that keeps frame pointers, before and after it writes a map" {
	need java javac jcmd
	javac -d . "$FIXTURES/unwind/Busy.java"
	start java -XX:+PreserveFramePointer -XX:-UsePerfData Busy
	use_map_of "$PID"
	wait_until test -e ready
	profile --max-samples 100 -p "$PID"
	assert_regex "$(<summary)" 'without a name.*jcmd PID Compiler.perfmap'
	jcmd "$PID" Compiler.perfmap
	attach -p "$PID"
	is_named() { fold_so_far && grep -q 'JavaMain;.*JavaCalls::call_helper.*Busy.fibonacci' out.folded; }
	wait_until is_named
}

@test "the notice on nameless code has the switch of its own runtime, until there is a map" {
	[[ $(uname -m) == x86_64 ]] || skip "the fixture generates code for x86-64"
	cc -O2 -o program "$FIXTURES/unwind/nameless.c"
	mkfifo said
	local pair
	for pair in 'other:have the runtime write a perf map' \
		'libcoreclr.so:.NET writes a perf map with DOTNET_PerfMapEnabled=1' \
		'beam.smp:Erlang writes a perf map with erl +JPperf true' \
		'luajit:LuaJIT writes a perf map if it is built with -DLUAJIT_USE_PERFTOOLS'; do
		cp program "${pair%%:*}"
		start "./${pair%%:*}" said
		read -r <said
		wait_until grep -q "^34 " "/proc/$PID/syscall" # pause()
		prof-dump -p "$PID" >dump 2>summary
		assert_equal "$(sed -n 's/.* without a name; //p' summary)" "${pair#*:}"
	done
	use_map_of "$PID"
	echo '1000 10 elsewhere' >"/tmp/perf-$PID.map"
	prof-dump -p "$PID" >dump 2>summary
	grep -q 'without a name$' summary
}

# assert_generated: leads `stacks generate` through its two functions.
assert_generated() {
	local first='stacks;_start;main;first generated;first_leaf'
	local second='stacks;_start;main;second generated;second_leaf'
	wait_until has_stacks "$first"
	touch second
	wait_until has_stacks "$second"
	touch stop
	finish
	has_stacks "$first" "$second"
}

@test "a map is followed after its removal, and as an address is reused" {
	attach -- stacks generate
	assert_generated
}

@test "a map is found in other pid and mount namespaces" {
	unshare --mount --pid --fork true || skip "cannot make namespaces"
	cp "$BATS_FILE_TMPDIR/stacks" .
	attach -- unshare --mount --pid --fork sh -c 'mount -t tmpfs none /tmp && exec ./stacks generate'
	assert_generated
}

# check_map_refused REASON: records PID, whose map must not be used.
check_map_refused() {
	profile --max-samples 100 -p "$PID"
	assert_regex "$(<summary)" "did not use $MAP: $1"
	assert_stacks 'stacks;_start;main;[jit];first_leaf'
	rm "$MAP"
}

@test "a map that the target's user did not write for it is not used" {
	start stacks generate-for-ever
	use_map_of "$PID"
	wait_until test -s map
	ln -s "$PWD/map" "$MAP"
	check_map_refused 'it is a link'
	mkfifo "$MAP"
	check_map_refused 'it is a link, or no regular file'
	cp map "$MAP" && touch -d '1 hour ago' "$MAP"
	check_map_refused 'it was left by an earlier process'
	cp map "$MAP" && truncate -s 2G "$MAP"
	check_map_refused 'it is larger than the limit'
	if ((EUID == 0)); then
		cp map "$MAP" && chown 65534 "$MAP"
		check_map_refused 'it belongs to another user'
	fi
	cp map "$MAP"
	profile --max-samples 100 -p "$PID"
	assert_stacks 'stacks;_start;main;generated;first_leaf'
}
