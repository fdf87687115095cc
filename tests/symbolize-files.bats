#!/usr/bin/env bats
# Where prof-symbolize gets its files, what it remembers of them, and what their damage costs.

load helpers
load symbolize

@test "--sysroot finds the binaries and debug files of another machine" {
	build_probed app
	mkdir -p "root$PWD"
	cp app "root$PWD/app"
	cc -O2 -g -DSEED=2 -o app "$NESTED"
	assert_nameless app.samples
	assert_whole_chain --sysroot root app.samples
	split_off "root$PWD/app" "root/usr/lib/debug/$(build_id_path "root$PWD/app")"
	assert_whole_chain --sysroot root app.samples
}

@test "--debug-dir finds a file of the recorded build under any name" {
	build_probed app
	mkdir debug
	mv app debug/release-7
	cc -O2 -g -DSEED=2 -o debug/release-6 "$NESTED"
	echo notes >debug/README
	assert_whole_chain --debug-dir debug app.samples
	assert_equal "$(wc -l <messages)" 1
}

@test "a folder that does not exist is warned of" {
	build_probed app
	assert_whole_chain --debug-dir typo --sysroot app app.samples
	assert_message 'warning: --debug-dir typo: No such file'
	assert_message 'warning: --sysroot app: Not a directory'
}

@test "a missing or stale .dwo leaves names and lines, and is picked up later" {
	cc -O2 -g -gsplit-dwarf -c "$NESTED"
	cc -o app nested.o
	probe "$PWD/app" >app.samples
	mkdir debug
	mv nested.dwo debug
	run -0 stacks app.samples
	assert_output "outer (nested.c:$(line_of 'in inner')) 1"
	assert_message "cannot open $PWD/nested.dwo"
	cc -O2 -g -gsplit-dwarf -Dmiddle=other -c "$NESTED"
	run -0 stacks app.samples
	assert_message 'nested.dwo is from another build'
	assert_whole_chain --debug-dir debug app.samples
}

@test "symbolizing twice fills the gaps and changes nothing else" {
	cc -O2 -g -o whole "$ROOT/examples/workload.c"
	cc -O1 -g -o named "$ROOT/examples/workload.c"
	cc -O0 -g -o bare "$ROOT/examples/workload.c"
	split_off bare debug/bare.debug
	objcopy --only-keep-debug named debug/named.debug
	objcopy --strip-debug named
	pick-addresses --stream --count 200 "$PWD"/{whole,named,bare} >raw.samples
	prof-symbolize -q --debug-dir debug raw.samples >once.samples
	prof-symbolize -q raw.samples >gaps.samples
	run -1 cmp -s once.samples gaps.samples
	rm whole
	prof-symbolize -q --debug-dir debug gaps.samples | cmp once.samples
	prof-symbolize -q once.samples | cmp once.samples
}

# debuginfod listens on every interface, so it gets a network that has nothing but loopback.
isolate_network() {
	need ip
	unshare --map-root-user --net true || skip 'network namespaces are not permitted'
	start unshare --map-root-user --net sh -c 'ip link set lo up && touch isolated && exec sleep 600'
	ISOLATED=(nsenter --target "$PID" --user --net --preserve-credentials)
	wait_until test -e isolated
	# shellcheck disable=SC2317
	prof-symbolize() { "${ISOLATED[@]}" prof-symbolize "$@"; }
}

is_served() {
	DEBUGINFOD_CACHE_PATH=$(mktemp -dp "$PWD") "${ISOLATED[@]}" debuginfod-find debuginfo "$1" &>/dev/null
}

@test "debuginfod is asked only when DEBUGINFOD_URLS is set, and may be down" {
	need debuginfod
	isolate_network
	build_probed app
	mkdir served
	cp app served
	strip app
	start "${ISOLATED[@]}" debuginfod -F -d :memory: -c 1 -p 8002 "$PWD/served" >server.log 2>&1
	export DEBUGINFOD_URLS=http://127.0.0.1:8002 no_proxy=127.0.0.1
	wait_until is_served "$PWD/app"
	DEBUGINFOD_URLS='' assert_nameless app.samples
	assert_whole_chain app.samples
	rm -r app "$XDG_CACHE_HOME"
	assert_whole_chain app.samples
	kill -KILL "$PID"
	wait "$PID" || true
	assert_whole_chain app.samples
	rm -r "$XDG_CACHE_HOME"
	cp served/app app
	strip app
	assert_nameless app.samples
	assert_message 'cannot fetch from DEBUGINFOD_URLS: Connection refused'
}

# with_crashing_libdwarf COMMAND...: so only the cache can give lines.
with_crashing_libdwarf() {
	[[ -f crash.so ]] || cc -shared -fpic -o crash.so "$FIXTURES/symbols/crash.c"
	ASAN_OPTIONS=verify_asan_link_order=0:handle_segv=0 LD_PRELOAD=$PWD/crash.so "$@"
}

@test "a crash in libdwarf costs lines, with a warning, and the stream stays whole" {
	build_probed app
	with_crashing_libdwarf run -0 stacks app.samples app.samples
	assert_output 'outer 2'
	assert_message "warning: $PWD/app lacks debug information: .* damaged"
	assert_whole_chain app.samples
}

@test "a second run is answered from the cache, which is private; --no-cache leaves it alone" {
	build_probed app
	assert_whole_chain --no-cache app.samples
	assert [ ! -e "$XDG_CACHE_HOME" ]
	assert_whole_chain app.samples
	assert_equal "$(stat -c %a "$XDG_CACHE_HOME"/profpipe{,/*})" $'700\n600'
	with_crashing_libdwarf assert_whole_chain app.samples
	with_crashing_libdwarf run -0 stacks --no-cache app.samples
	assert_output 'outer 1'
}

@test "the cache hides neither better debug information nor a changed file" {
	local id=-Wl,--build-id=0x0123456789abcdef
	cp "$NESTED" former.c
	cc -O2 -g $id -o app former.c
	probe "$PWD/app" >app.samples
	run -0 stacks app.samples
	assert_output --partial former.c
	cp "$NESTED" .
	cc -O2 -g $id -o rebuilt nested.c
	touch -r app rebuilt
	cp -p rebuilt app
	assert_whole_chain app.samples
	split_off app app.kept
	assert_nameless app.samples
	mv app.kept app.debug
	assert_whole_chain app.samples
}

@test "a cache file that is damaged or cut is replaced" {
	build_probed app
	assert_whole_chain app.samples
	local file
	file=$(echo "$XDG_CACHE_HOME"/profpipe/*)
	cp "$file" sound
	for damage in 'sed -i s/middle/muddle/' 'truncate -s -3' 'truncate -s 0'; do
		$damage "$file"
		assert_whole_chain app.samples
		cmp sound "$file"
	done
}

@test "runs at the same time share the cache safely" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	local runs=()
	for seed in 1 2 3 4 5 6; do
		pick-addresses --stream --count 50 --seed $seed "$PWD/app" >$seed.samples
		start prof-symbolize -q -o $seed.named $seed.samples
		runs+=("$PID")
	done
	wait "${runs[@]}"
	for seed in 1 2 3 4 5 6; do
		prof-symbolize -q --no-cache $seed.samples | cmp $seed.named
		prof-symbolize -q $seed.samples | cmp $seed.named
	done
	assert_equal "$(find "$XDG_CACHE_HOME" -type f | wc -l)" 1
}

@test "the cache is held to 256 MiB by dropping what was used longest ago" {
	build_probed app
	mkdir -m 700 "$XDG_CACHE_HOME"{,/profpipe}
	for age in 1 2 3 4 5 6; do
		truncate -s 60M "$XDG_CACHE_HOME/profpipe/aged$age"
		touch -d "$age days ago" "$XDG_CACHE_HOME/profpipe/aged$age"
	done
	assert_whole_chain app.samples
	cd "$XDG_CACHE_HOME/profpipe"
	assert_equal "$(echo aged*)" 'aged1 aged2 aged3 aged4'
	assert_equal "$(find . -type f | wc -l)" 5
}

@test "a cache folder that others can write, or that cannot be made, is not used" {
	build_probed app
	mkdir -m 777 "$XDG_CACHE_HOME"{,/profpipe}
	assert_whole_chain app.samples
	assert_equal "$(find "$XDG_CACHE_HOME" -type f)" ''
	XDG_CACHE_HOME=$PWD/app/cache assert_whole_chain app.samples
}

# Samples in two modules: "app", for the test to spoil, and "sound".
two_modules() {
	cc -O2 -g -o app "$NESTED"
	cc -O2 -g -DSEED=2 -o sound "$NESTED"
	pick-addresses --stream --count 1 --section probe "$PWD"/{app,sound} >both.samples
}

# assert_survives: both samples come through, and the sound module has all its names.
assert_survives() {
	run -0 stacks both.samples
	assert_equal "$(folded_count <(prof-fold symbolized.samples))" 2
	assert_output --partial "inner (nested.c:$(line_of 'in inner'))"
}

@test "a binary or debug file that is cut anywhere costs a warning" {
	two_modules
	cp app whole
	for size in 0 10 100 1000 50000 -100 -1; do
		head -c $size whole >app
		assert_survives
		assert_message "warning: $PWD/app lacks symbols"
	done
	cp whole app
	split_off app whole.debug
	for size in 0 100 1000 -100; do
		head -c $size whole.debug >app.debug
		assert_survives
		assert_message "warning: $PWD/app lacks symbols: $PWD/app.debug"
	done
}

@test "a damaged section of DWARF costs a warning, and leaves the symbol table's names" {
	two_modules
	cp app whole
	head -c 300 /dev/zero | tr '\0' '\376' >garbage
	for section in info abbrev line aranges; do
		objcopy --update-section .debug_$section=garbage whole app
		assert_survives
		assert_message "warning: $PWD/app lacks debug information"
		refute_output --partial app+0x
	done
}

@test "bytes changed at random in a debug file never stop the stream" {
	two_modules
	split_off app whole.debug
	local size
	size=$(stat -c %s whole.debug)
	RANDOM=1
	for _ in {1..40}; do
		cp whole.debug app.debug
		for _ in 1 2 3 4; do
			printf '%b' "\\x$((RANDOM % 100))" |
				dd of=app.debug bs=1 seek=$((RANDOM % size)) conv=notrunc status=none
		done
		assert_survives
	done
}

has_samples() {
	[[ $(prof-fold "$1" 2>/dev/null) == *picked* ]]
}

@test "a file that changes while it is being read costs its names and a warning" {
	cc -O2 -g -o app "$NESTED"
	mkfifo pipe
	pick-addresses --stream --count 1 --section .init "$PWD/app" >first.samples
	probe "$PWD/app" >second.samples
	exec {writer}<>pipe
	prof-symbolize pipe >out.samples 2>messages 3>&- {writer}>&- &
	STARTED+=($!)
	cat first.samples first.samples >&"$writer"
	wait_until has_samples out.samples
	truncate -s 2000 app
	cat second.samples >&"$writer"
	exec {writer}>&-
	wait $!
	assert_message 'app: the file changed while it was being read'
	prof-fold out.samples >out.folded
	assert_equal "$(folded_count out.folded)" 3
}
