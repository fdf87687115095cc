#!/usr/bin/env bats
# prof-symbolize as a filter: what it adds to a stream, from which files, and what it leaves alone.

load helpers
load symbolize

@test "a frame gets its function, file and line, and the functions inlined there" {
	build_probed app
	assert_whole_chain app.samples
	run -0 jq -c '.frames | map([.function, .inlined, .file])' \
		<(prof-decode --json symbolized.samples)
	assert_output "[[\"inner\",true,\"$NESTED\"],[\"middle\",true,\"$NESTED\"],[\"outer\",false,\"$NESTED\"]]"
	assert_equal "$(<messages)" 'prof-symbolize: 1 sample, 0 lost, 0 truncated, 0 stitched'
}

@test "--no-inline leaves the outer function, at the line of its call" {
	build_probed app
	prof-symbolize -q app.samples >inlined.samples
	for input in app.samples inlined.samples; do
		run -0 stacks --no-inline "$input"
		assert_output "outer (nested.c:$(line_of 'in outer')) 1"
	done
}

@test "without DWARF, the symbol table gives names" {
	build_probed app -g0
	run -0 stacks app.samples
	assert_output 'outer 1'
	assert_message "$PWD/app has names, but no lines"
}

@test "a stripped program's frames are not named after a neighbour, and the summary says so" {
	build_probed app -s -rdynamic
	assert_nameless app.samples
	assert_message "$PWD/app lacks symbols: no name for 1 of its 1 frames"
	assert_message '^  Build it with -g'
}

@test "the summary names the package to install" {
	need dpkg-query
	local program=/usr/bin/tar
	[[ ! -e /usr/lib/debug/$(build_id_path $program) ]] || skip "tar's debug file is installed"
	run -0 stacks <(pick-addresses --stream --count 50 $program)
	assert_message "^prof-symbolize: $program lacks symbols"
	assert_message '^  Install tar-dbgsym'
}

@test "the summary gives no advice that is taken already, is for others, or hardly matters" {
	mkdir -p site-packages env/{lib,conda-meta}
	cc -O2 -s -o app "$NESTED"
	cc -O2 -g -o whole "$NESTED"
	cc -O2 -s -shared -fpic -o site-packages/bare.so "$NESTED"
	cc -O2 -shared -fpic -o env/lib/named.so "$NESTED"
	for module in app site-packages/bare.so env/lib/named.so; do
		pick-addresses --stream --count 1 "$PWD/$module" >"${module##*/}.samples"
	done
	run -0 stacks --debug-dir . app.samples
	assert_equal "$(tail -n 1 messages)" '  Build it with -g and do not strip it.'
	run -0 stacks bare.so.samples
	assert_equal "$(tail -n +2 messages)" \
		"prof-symbolize: $PWD/site-packages/bare.so lacks symbols: no name for 1 of its 1 frames"
	run -0 stacks named.so.samples
	assert_equal "$(tail -n +2 messages)" ''

	pick-addresses --stream --count 1 "$PWD/whole" >whole.samples
	run -0 stacks app.samples <(for _ in {1..100}; do echo whole.samples; done | xargs cat)
	refute grep /app messages
}

@test "the summary counts samples, and those lost, truncated and stitched; -q drops it" {
	synthesize --mixed --samples 5000 >in.samples
	expected=$(prof-decode --json in.samples | jq -rs '
		def total(wanted): map(select(wanted).count) | add;
		"\(total(true)) samples, \(total(any(.frames[]; .function == "[lost]"))) lost, " +
		"\(total(.truncated)) truncated, \(total(.stitched)) stitched"')
	run -0 stacks in.samples
	assert_equal "$(head -n 1 messages)" "prof-symbolize: $expected"
	build_probed app -s
	run -0 prof-symbolize -q -o out.samples app.samples
	refute_output
}

@test "the summary has five lines at most, on the modules that cost the most samples; -v has all" {
	cc -O2 -s -o app "$NESTED"
	# The fewer samples a copy has, the more distinct frames.
	for copy in 1 2 3 4 5 6; do
		cp app app$copy
		for ((round = 0; round < 2 ** copy; round++)); do
			pick-addresses --stream --count $((9 - copy)) "$PWD/app$copy"
		done
	done >in.samples
	run -0 stacks in.samples
	run -0 cat messages
	assert_equal ${#lines[@]} 5
	assert_line --index 1 --partial "$PWD/app6 lacks symbols in 39.0% of the samples: build it"
	assert_line --index 2 --partial "$PWD/app5 "
	assert_line --index 3 --partial "$PWD/app4 "
	assert_line --index 4 --partial '3 more modules lack symbols or lines; -v'
	run -0 stacks -v in.samples
	assert_equal "$(grep -o 'app[1-6] lacks' messages | tr -dc 1-6)" 654321
}

@test "the run-time addresses of a pprof profile are converted through its mappings" {
	need ld.lld python3
	for flags in '-fpie -pie' '-fpie -pie -fuse-ld=lld' '-fno-pie -no-pie'; do
		# shellcheck disable=SC2086
		cc -O2 -g -Wl,--build-id $flags -o app "$NESTED"
		"$FIXTURES/symbols/mapped_profile.py" "$PWD/app" \
			"$(pick-addresses --count 1 --section probe app)" >app.pb
		assert_whole_chain app.pb
		split_off app "debug/$(build_id_path app)"
		rm app
		assert_whole_chain --debug-dir debug app.pb
	done
}

@test "a debug file is found by build id" {
	build_probed app
	split_off app "debug/$(build_id_path app)"
	assert_nameless app.samples
	assert_whole_chain --debug-dir missing --debug-dir debug app.samples
	rm app
	assert_whole_chain --debug-dir debug app.samples
}

@test "a debug file is found by debuglink, in each of the usual places" {
	build_probed app
	split_off app kept.dbg
	objcopy --add-gnu-debuglink=kept.dbg app
	assert_whole_chain app.samples
	local from=.
	for folder in .debug "debug$PWD" debug; do
		mkdir -p "$folder"
		mv "$from/kept.dbg" "$folder"
		from=$folder
		XDG_CACHE_HOME=$PWD/$folder assert_whole_chain --debug-dir debug app.samples
	done
}

@test "without a build id, a debuglink's checksum must match" {
	cc -O2 -g -Wl,--build-id=none -o app "$NESTED"
	split_off app app.dbg
	objcopy --add-gnu-debuglink=app.dbg app
	probe "$PWD/app" >app.samples
	assert_whole_chain app.samples
	echo >>app.dbg
	assert_nameless app.samples
	assert_message 'app.dbg is from another build: its checksum differs'
}

@test "a binary or debug file with another build id is never used" {
	build_probed app
	local recorded
	recorded=debug/$(build_id_path app)
	cc -O2 -g -DSEED=2 -o app "$NESTED"
	mkdir -p "$(dirname "$recorded")"
	objcopy --only-keep-debug app "$recorded"
	assert_nameless --debug-dir debug app.samples
	assert_message "$PWD/app is from another build: its build id differs"
}

@test "without a build id, a binary of another size or time is never used" {
	build_probed app -Wl,--build-id=none
	cp -p app original
	assert_whole_chain app.samples
	touch -d '1 second ago' -r original app
	assert_nameless app.samples
	assert_message 'its size or time differs'
	echo >>app
	touch -r original app
	assert_nameless app.samples
}

@test "a missing binary, or a pipe in its place, costs its names and a warning" {
	build_probed app
	rm app
	assert_nameless app.samples
	assert_message "warning: .*cannot open $PWD/app: No such file"
	mkfifo app
	assert_nameless app.samples
	assert_message 'not a regular file'
}

@test "C++ names are demangled, with and without DWARF" {
	c++ -O1 -g -o shapes "$FIXTURES"/symbols/*.cc
	objcopy --strip-debug --remove-section .note.gnu.build-id shapes bare
	for binary in shapes bare; do
		run -0 stacks <(pick-addresses --stream --count 2000 "$PWD/$binary")
		assert_output --partial 'geometry::Square<long>::area(int) const'
		assert_output --partial 'geometry::(anonymous namespace)::arrange(std::vector<long'
		refute_output --regexp '_Z[NS]'
	done
}

@test "Rust names are demangled, in both schemes" {
	need rustc
	rustc -O -o legacy "$FIXTURES/symbols/shapes.rs"
	rustc -O -C symbol-mangling-version=v0 -o v0 "$FIXTURES/symbols/shapes.rs"
	for binary in legacy v0; do
		run -0 function_at $binary "$(nm $binary | awk '/geometry.*area/ { print $1 }')"
		assert_output --regexp '^<?shapes::geometry::Square>?::area$'
	done
}

@test "samples, segments and unknown records pass through unchanged" {
	synthesize --mixed --wall --unknown --hostile --labels 3 --threads 5 --segments 3 >in.samples
	prof-symbolize -q in.samples >out.samples
	cmp <(prof-decode in.samples) <(prof-decode out.samples)
	run -0 prof-decode --records out.samples
	assert_output --partial 200
}

# has_stacks FILE: whether the stream so far has the probed function.
has_stacks() {
	prof-fold "$1" 2>/dev/null | grep -q 'outer;middle;inner'
}

@test "what has been flushed comes out while the input is still open" {
	cc -O2 -g -o app "$NESTED"
	mkfifo pipe
	exec {writer}<>pipe
	prof-symbolize -q pipe >out.samples 2>messages 3>&- {writer}>&- &
	STARTED+=($!)
	pick-addresses --stream --open-ended --count 1 --section probe "$PWD/app" >&"$writer"
	wait_until has_stacks out.samples
	exec {writer}>&-
	wait $! || status=$?
	assert_equal "$status" 3
	assert_message 'is partial'
	run -3 prof-fold out.samples
}

@test "memory does not grow with the number of samples" {
	synthesize --samples 1000000 --segments 20 --depth 20 --stacks 5000 >long.samples
	synthesize --samples 50000 --depth 20 --stacks 5000 >short.samples
	for length in short long; do
		ASAN_OPTIONS=quarantine_size_mb=1 /usr/bin/time -f %M -o $length.peak \
			prof-symbolize -q $length.samples >/dev/null
	done
	assert [ "$(<long.peak)" -le $((2 * $(<short.peak))) ]
}

@test "a stream with no samples is valid; empty or damaged input and a full disk are errors" {
	run -0 stacks <(synthesize --samples 0)
	refute_output
	run -2 prof-symbolize -o out.samples /dev/null
	assert_output --partial empty
	synthesize --plain >in.samples
	run -2 prof-symbolize -o /dev/full in.samples
	assert_output --partial 'No space left'
	printf XXXX | dd of=in.samples bs=1 seek=5000 conv=notrunc status=none
	run -2 prof-symbolize -o out.samples in.samples
	assert_output --partial 'damaged at offset'
	assert [ ! -e out.samples ]
}

@test "a recording is symbolized through to the C library's root" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q -- ./app 0.2 | prof-symbolize -q | prof-fold >out.folded
	assert_stacks 'app;_start;__libc_start_main;main;'{parse,evaluate,print}';compute'
}
