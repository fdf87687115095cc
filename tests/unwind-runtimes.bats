#!/usr/bin/env bats
# Stacks through other runtimes, hand-written assembly and generated code.

load helpers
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

# assert_whole PERCENT
assert_whole() {
	assert_between "$(folded_share out.folded '\[truncated\]')" 0 $((100 - $1)) ||
		fail "$(grep -F '[truncated]' out.folded | cut -c 1-200 | head)"
}

# The goroutine that asked for such work is on another stack, so each must be marked as cut.
leave_out_system_stack() {
	assert_equal "$(folded_count out.folded '^busy;runtime\.(systemstack|morestack)')" 0
	sed -Ei '/^busy;\[truncated\];runtime\.(systemstack|morestack)/d' out.folded
}

@test "Go, by its compressed .debug_frame and when stripped of that" {
	need go
	export GOCACHE=$BATS_FILE_TMPDIR/go
	go build -o busy "$FIXTURES/unwind/busy.go"
	profile -- ./busy
	leave_out_system_stack
	assert_whole 97
	assert_between "$(folded_share out.folded ';runtime.goexit;runtime.main;main.main;main.shuffleAndSort;sort\.' 'sort\.')" 97 100
	assert_between "$(folded_share out.folded ';runtime.goexit;main.main.func1;main.grow' 'main\.grow')" 97 100
	go build -ldflags '-s -w' -o busy "$FIXTURES/unwind/busy.go"
	profile -- ./busy
	leave_out_system_stack
	assert_whole 95
	assert_between "$(folded_share out.folded ';runtime.goexit;main.main.func1;main.grow' 'main\.grow')" 97 100
}

@test "libcrypto's assembly" {
	need openssl
	local cipher
	profile -- openssl speed -seconds 1 -bytes 4096 sha512 ecdhp256 >/dev/null
	assert_rooted
	for cipher in aes-128-gcm chacha20-poly1305; do
		profile -- openssl speed -seconds 1 -bytes 4096 -evp "$cipher" >/dev/null
		assert_rooted
	done
	# As on a processor without SHA instructions.
	OPENSSL_ia32cap=':0x128' profile -- openssl speed -seconds 1 -bytes 4096 sha256 sha1 >/dev/null
	assert_rooted
}

@test "a coroutine's stack has a root of its own" {
	profile -- stacks coroutine
	assert_rooted
	assert_count '^stacks;[^;]*;in_coroutine;first_leaf' 500
}

@test "a 32-bit program gets its leaves, and a message" {
	cc -m32 -idirafter "/usr/include/$(cc -print-multiarch)" -O2 -g -o small "$ROOT/examples/workload.c" ||
		lacking "the compiler has no 32-bit libraries"
	profile -- ./small 0.5
	assert_between "$(folded_share out.folded '^small;\[truncated\];parse')" 50 65
	assert_regex "$(<summary)" '32-bit .* cannot be unwound; build it for x86-64'
}

@test "node: JavaScript names among native frames, after the map has gone" {
	need node
	# shellcheck disable=SC2016 # for the inner shell
	prof-record -q -o out.samples -- sh -c 'echo $$ >pid; exec "$@"' sh \
		node --perf-basic-prof --interpreted-frames-native-stack "$FIXTURES/unwind/busy.js" 2000
	rm "/tmp/perf-$(<pid).map"
	to_folded out.samples
	assert_whole 95
	# V8 may leave revive() to its interpreter, and then does not name it.
	assert_between "$(folded_share out.folded 'node::Start.*JsonParse.*(revive |InterpreterEntry).*fibonacci ' fibonacci)" 80 100
	assert_between "$(folded_share out.folded 'fibonacci [^;]*busy.js')" 10 100
	assert_between "$(folded_share out.folded '\[jit\]')" 0 1
}

@test "node: JavaScript names from a jitdump file" {
	need node
	profile -- node --perf-prof --interpreted-frames-native-stack "$FIXTURES/unwind/busy.js" 2000
	compgen -G 'jit-*.dump'
	assert_between "$(folded_share out.folded 'fibonacci [^;]*busy.js')" 10 100
	assert_between "$(folded_share out.folded '\[jit\]')" 0 1
}

@test "a JVM that keeps frame pointers, before and after it writes a map" {
	need java javac jcmd
	javac -d . "$FIXTURES/unwind/Busy.java"
	start java -XX:+PreserveFramePointer -XX:-UsePerfData Busy
	use_map_of "$PID"
	wait_until test -e ready
	profile --max-samples 300 -p "$PID"
	assert_regex "$(<summary)" 'without a name.*jcmd PID Compiler.perfmap'
	jcmd "$PID" Compiler.perfmap
	profile --max-samples 1000 -p "$PID"
	assert_whole 95
	assert_between "$(folded_share out.folded 'JavaMain;.*JavaCalls::call_helper.*Busy.fibonacci' Busy.fibonacci)" 95 100
	assert_between "$(folded_share out.folded Busy.fibonacci)" 30 100
}

@test "a map is followed after its removal, and as an address is reused" {
	profile -- stacks generate
	assert_count ';_start;.*;main;.*;first generated;first_leaf' 500
	assert_count ';_start;.*;main;.*;second generated;second_leaf' 500
}

@test "a map is found in other pid and mount namespaces" {
	unshare --mount --pid --fork true || skip "cannot make namespaces"
	cp "$BATS_FILE_TMPDIR/stacks" .
	profile -- unshare --mount --pid --fork sh -c 'mount -t tmpfs none /tmp && exec ./stacks generate'
	assert_count ';main;.*;first generated;first_leaf' 500
}

# check_map_refused REASON: records PID, whose map must not be used.
check_map_refused() {
	profile --max-samples 100 -p "$PID"
	assert_regex "$(<summary)" "did not use $MAP: $1"
	assert_between "$(folded_share out.folded ';main;.*;\[jit\];first_leaf')" 90 100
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
	assert_between "$(folded_share out.folded ';generated;first_leaf')" 90 100
}
