# Checks that hold for every runtime and version. Each takes the command that runs the fixture.
# shellcheck disable=SC2016,SC2034 # the dollars are jq's, and the bats files use the variables

PLACES=$FIXTURES/runtimes/places STEPS=$FIXTURES/runtimes/steps

# Whether that thread is in a system call on its standard input.
reads_input() {
	local descriptor
	read -r _ descriptor _ <"/proc/$1/task/$2/syscall" && [[ $descriptor == 0x0 ]]
}

# dump_places COUNT COMMAND...: the program stops at so many places. Leaves its own backtraces in
# ./theirs, and what prof-dump saw of the same threads in ./dumps. With IN_KERNEL set, ./in-kernel
# has the frames of an ordinary user's sample of their system calls.
dump_places() {
	local pid tid frames input output count=0
	rm -f input output theirs dumps in-kernel
	mkfifo input output
	start bash -c 'exec "$@" <input >output' - "${@:2}"
	exec {input}>input {output}<output
	while read -r -u "$output" pid tid frames; do
		echo "$frames" >>theirs
		wait_until reads_input "$pid" "$tid"
		prof-dump ${DUMP_OPTIONS:+"$DUMP_OPTIONS"} -p "$pid" | prof-filter --tid "$tid" >>dumps
		[[ ! ${IN_KERNEL:-} ]] || "$BUILD/tests/tools/prof-record/in-kernel" "$pid" "$tid" >>in-kernel
		printf . >&"$input"
		count=$((count + 1))
	done
	exec {input}>&- {output}<&-
	wait "$PID"
	assert_equal "$count" "$1"
}

# assert_same_places [FILTER]: ours are theirs, once jq's FILTER has made our frames, root first, as
# the runtime shows them. A marker is never filtered out.
assert_same_places() {
	prof-decode --json dumps | jq -r '.frames // empty | reverse |
		map(select(.kind == "marker")) + (map(select(.kind == "script")) | '"${1:-.}"') |
		map("\(.function) \(.file):\(.line)") | join(";")' >ours
	diff <(tr ';' '\n' <theirs) <(tr ';' '\n' <ours)
}

# step_through FUNCTION COMMAND...: leaves in ./stacks those of one turn, from instruction to
# instruction, that are not marked. Each goes from turn() on, with plain names.
step_through() {
	[[ $(uname -m) == x86_64 ]] || skip "single steps do not get past an exclusive store"
	rm -f ready
	start "${@:2}"
	wait_until test -s ready
	"$BUILD/tests/tools/prof-record/step-script" "$PID" "$(<ready)" "$1" >stepped
	sed -E '/^(\[|native$)/d; s/(main::|Object#|Steps\.)//g' stepped >whole
	ROOT_FRAMES=$(sed -n '1s/turn;mark$//p' whole)
	awk -v root="$ROOT_FRAMES" '{ print index($0 ";", root) == 1 ? substr($0, length(root) + 1) : "stray " $0 }' whole |
		uniq >stacks
}

# walk CALLS: the stacks that a turn goes through. "a(b c)" is a call of a, which calls b and then c.
walk() {
	awk -v calls="turn($1)" 'function show(  i, text) {
			for (i = 1; i <= depth; i++) text = text (i > 1 ? ";" : "") stack[i]
			print text
		}
		BEGIN {
			gsub(/[()]/, " & ", calls)
			count = split(calls, words, " ")
			for (n = 1; n <= count; n++) {
				if (words[n] == "(") continue
				if (words[n] != ")") { stack[++depth] = words[n]; gsub(/~/, " ", stack[depth]); if (n > 1) show() }
				if (words[n + 1] != "(") { depth--; show() }
			}
			print "turn"
		}'
}

# assert_steps CALLS: the turn went through just those stacks, in that order.
assert_steps() {
	diff <(walk "$1") stacks
}

# assert_steps_among CALLS: it went through no other. For where a frame may be left unnamed for a
# few instructions, as generated code builds it or an exception is on its way.
assert_steps_among() {
	diff <(walk "$1" | sort -u) <(sort -u stacks)
}

check_python() {
	local generators='g1 h1 g1(g2 g2 g2) h1(h2 h2 h2) g1 h1 g2 g2 g2 h2 h2 h2' names=.
	# Before 3.11 a traceback has no qualified names, and no frame runs to make a generator.
	if "$1" -c 'import sys; sys.exit(sys.version_info >= (3, 11))'; then
		names='map(.function |= sub(".*\\."; ""))'
		generators='g1(g2 g2) h1(h2 h2) g1 h1 g2 g2 h2 h2'
	fi
	dump_places 11 "$1" "$PLACES.py"
	assert_same_places "$names"
	step_through mark "$1" "$STEPS.py"
	assert_steps "mark a1(a2(a3)) b1(b2(b3)) c1(c2) d1($generators)"
	check_generator_expressions "$1"
	check_machinery "$1"
}

# Their frames take over the places of others, in which the earlier callers are still written.
check_generator_expressions() {
	rm -f ready
	start "$1" "$FIXTURES/runtimes/work.py" generators
	wait_until test -e ready
	"$BUILD/tests/tools/prof-record/step-script" "$PID" "$PID" main >stepped
	sed -E '/^\[/d; s/[a-z]+\.<locals>\.(<genexpr>\.)?//g' stepped | LC_ALL=C sort -u >stacks
	printf '<module>;main%s\n' '' ';generators'{'',';'{evens,odds,nested}{'',';<genexpr>'},';nested;<genexpr>;<genexpr>'} |
		LC_ALL=C sort | diff - stacks
}

# named_stacks PATTERN: of each of the dumps, the frames whose whole names match.
named_stacks() {
	prof-symbolize -q dumps | prof-decode --json |
		jq -r --arg pattern "^($1)$" '[.frames // empty | reverse[].function // "" | select(test($pattern))] | join(";")'
}

waits_for_gil() {
	prof-dump -p "$PID" | prof-filter --tid "$(<ready)" >dumps
	[[ $(named_stacks 'waiter|\[.*') == 'waiter;[gil]' ]]
}

check_machinery() {
	dump_places 1 "$1" "$FIXTURES/runtimes/machinery.py" litter
	assert_equal "$(named_stacks 'litter|(Cycle.)?__del__|stop|\[.*' | sed 's/Cycle.//')" 'litter;[gc];__del__;stop'
	! "$1" -VV | grep -q free-threading || return 0
	rm -f ready
	start "$1" "$FIXTURES/runtimes/machinery.py" holder
	wait_until test -s ready
	wait_until waits_for_gil
	kill -KILL "$PID"
}

# A backtrace gives a method in C the place of its caller. Before 3.4 it names no class.
check_ruby() {
	local frames='[foreach .[] as $frame ({}; if $frame.file then $frame else .function = $frame.function end)]'
	if "$1" --disable-gems -e 'exit RUBY_VERSION < "3.4"'; then
		frames+=' | map(.function |= sub("[A-Z][\\w:]*[#.]"; ""))'
	else
		# From then on it has no frame for a rescue clause.
		frames+=' | reduce .[] as $frame ([]; if $frame.function | startswith("rescue in")
			then .[-1].line = $frame.line else . + [$frame] end)'
	fi
	dump_places 10 "$@" --disable-gems "$PLACES.rb"
	assert_same_places "$frames"
	check_ruby_callbacks "$@" --disable-gems
	step_through 'Object#mark' "$@" --disable-gems "$STEPS.rb"
	assert_steps 'mark a1(a2(a3)) b1(Array#sum(block~in~b1(b2(b3)))) c1(Kernel#catch(block~in~c1(c2(Kernel#throw))))'
}

# Native frames lie between the right methods, and a fiber has a root of its own.
check_ruby_callbacks() {
	dump_places 4 "$@" "$FIXTURES/runtimes/callbacks.rb"
	run -0 named_stacks 'Object#(order|stop)|qsort_r|Array#sort|Fiber#.*|\[.*'
	assert_output "$(printf '%s\n' 'Object#order;Array#sort;qsort_r;Object#stop'{,,,})"
}

check_yjit() {
	local ruby=("$1" --yjit --yjit-call-threshold=1 --disable-gems)
	step_through 'Object#mark' "${ruby[@]}" "$STEPS.rb"
	assert_steps 'mark a1(a2(a3)) b1(Array#sum(block~in~b1(b2(b3)))) c1(Kernel#catch(block~in~c1(c2(Kernel#throw))))'
	check_ruby_callbacks "${ruby[@]}"
}

check_perl() {
	dump_places 10 "$1" "$PLACES.pl"
	assert_same_places 'map(.function |= sub("(?<name>__ANON__):.*"; .name))'
	step_through main::mark "$1" "$STEPS.pl"
	assert_steps 'mark a1(a2(a3)) b1(b2(b3)) c1(c2)'
}

check_php_calls() {
	dump_places 13 "$@" "$PLACES.php"
	assert_same_places
	step_through mark "$@" "$STEPS.php"
	assert_steps 'mark a1(a2(a3)) b1(array_map(b2(b3))) c1(c2)'
}

check_php() {
	check_php_calls "$@"
	dump_places 2 "$@" "$FIXTURES/runtimes/litter.php"
	assert_equal "$(named_stacks 'litter|gc_collect_cycles|Cycle::.*|stop|\[.*')" \
		$'litter;gc_collect_cycles;[gc];Cycle::__destruct;stop\n[compile];stop'
}

# check_php_jit COMMAND...: with each JIT of opcache, which it must have loaded.
check_php_jit() {
	local mode php
	for mode in tracing function; do
		php=("$@" -dopcache.{enable_cli=1,file_update_protection=0,jit_buffer_size=16M,jit=$mode})
		assert_equal "$("${php[@]}" -r 'echo opcache_get_status()["jit"]["on"];')" 1
		check_php_calls "${php[@]}"
	done
}

check_node() {
	dump_places 10 "$@" --allow-natives-syntax "$PLACES.js"
	assert_same_places 'map(select(.file // "" | test("places.js$|^wasm:")))'
	step_through mark "$1" --jitless "$STEPS.js"
	assert_steps_among 'mark a1(a2(a3)) b1(map(b2(b3))) c1(c2)'
}

check_node_machinery() {
	step_through mark "$1" --always-sparkplug --max-optimized-bytecode-size=0 --no-maglev "$STEPS.js"
	assert_steps_among 'mark a1(a2(a3)) b1(map(b2(b3))) c1(c2)'
	dump_places 4 "$1" "$FIXTURES/runtimes/machinery.js" namesakes
	run -0 named_stacks '<anonymous:11.*|t|t:.*'
	assert_output $'<anonymous:11>\n<anonymous:11:37>\n<anonymous:11:57>\nt:12:6;t'
	check_node_without_stack "$1"
	check_node_work "$1" --trace-gc 'gc({ type: "minor" })' '[gc]'
	check_node_work "$1" --print-bytecode 'eval(`(function logged() { return ${n}; })`)' '[compile]'
	check_source_map "$1" --format=cjs --outfile=out/app.js --sourcemap
}

# check_node_work NODE OPTION STATEMENT MARKER: V8 logs that work until its pipe is full, and so
# comes to rest within it.
check_node_work() {
	local log
	rm -f log
	mkfifo log
	exec {log}<>log
	start bash -c 'exec "$@" >log' - "$1" --expose-gc "$2" --print-bytecode-filter=logged \
		-e "function work() { for (let n = 0; ; n++) $3; } work()"
	wait_until works_at "work;$4"
	kill -KILL "$PID"
	exec {log}>&-
}

works_at() {
	prof-dump -p "$PID" | prof-filter --tid "$PID" >dumps
	[[ $(named_stacks 'work|\[(gc|compile)\]') == "$1" ]]
}

check_node_without_stack() {
	local input
	rm -f input
	mkfifo input
	exec {input}<>input
	start bash -c 'exec "$@" <input >/dev/null' - "$1" "$FIXTURES/runtimes/machinery.js" stop
	wait_until is_in_stop
	run -0 "$BUILD/tests/tools/prof-record/step-script" "$PID" "$PID" -
	exec {input}>&-
	assert_equal "$(grep -A1 '^stop' <<<"$output")" $'stop:7\n<anonymous:1>:15'
}

# node asks the kernel about its standard input as it starts, too.
is_in_stop() {
	reads_input "$PID" "$PID" && prof-dump -p "$PID" | prof-fold -q | grep -q ';stop;readSync'
}

# bundle_stacks: of each of the dumps, the frames from the sources in ./bundle.
bundle_stacks() {
	prof-decode --json dumps | jq -r --arg folder "$PWD/bundle/" '[.frames // empty | reverse[] |
		select(.file // "" | startswith($folder)) | "\(.function) \(.file | ltrimstr($folder)):\(.line)"] | .[1:] | join(";")'
}

# check_source_map NODE OPTION...: esbuild's options, which name the file to run.
check_source_map() {
	need esbuild
	rm -rf out
	cp -r "$FIXTURES/runtimes/bundle" .
	esbuild --log-level=error --bundle --minify-{whitespace,identifiers} --platform=node "${@:2}" bundle/main.ts
	dump_places 3 "$1" out/app.*js
	diff - <(bundle_stacks) <<-'END'
		serve main.ts:10;Shop größe/shop.ts:5;stop stop.ts:5
		serve main.ts:11;Shop.sell größe/shop.ts:11;weigh größe/shop.ts:10;stop stop.ts:5
		<anonymous:15:22> main.ts:15;stop stop.ts:5
	END
}

# At each place, [kernel] stands below all the methods that the JVM itself lists, and no other marker.
assert_java_in_kernel() {
	diff <(sed 's/$/;[kernel]/' theirs | tr ';' '\n') <(grep -E '^\[| (Places|Mounted).java:' in-kernel)
}

# check_java FOLDER: of java and javac, or empty for those on PATH.
check_java() {
	local java=("${1}java" -Xbatch -XX:+UseSerialGC -cp classes) mode
	mkdir -p classes
	"${1}javac" -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES"/runtimes/{Places,Steps}.java
	IN_KERNEL=1 dump_places 8 "${java[@]}" Places
	assert_java_in_kernel
	assert_equal "$(grep ^preempted in-kernel | sort -u)" 'preempted 0 1 0'
	assert_same_places 'map(select(.file == "Places.java"))'
	for mode in -Xint -XX:TieredStopAtLevel=1 -XX:-TieredCompilation; do
		step_through Steps.mark "${java[@]}" -XX:-Inline $mode Steps
		assert_steps_among 'mark a1(a2(a3)) b1(b2(b3)) c1(c2)'
	done
}

has_whole_java_turn() {
	step_through Stubs.mark "${1}java" -Xbatch -XX:+UseSerialGC -XX:-TieredCompilation -XX:UseAVX=2 -cp classes \
		-XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Stubs::*' Stubs
	grep -q ';Stubs.dispatch;' stepped && ! grep -v '^Stubs.main' stepped
}

# check_java_stubs FOLDER: no stack is cut at any instruction of a turn in which the JVM does not
# interrupt the thread, as it may at any time.
check_java_stubs() {
	mkdir -p classes
	"${1}javac" -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES/runtimes/Stubs.java"
	wait_until has_whole_java_turn "$1"
}

# check_virtual_threads FOLDER OPTION...: once with each.
check_virtual_threads() {
	"${1}javac" -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES"/runtimes/{Places,Mounted}.java
	for option in "${@:2}"; do
		echo "$option"
		IN_KERNEL=1 dump_places 4 "${1}java" -Xbatch -Xmx32m "$option" -cp classes Mounted
		assert_java_in_kernel
		assert_same_places 'map(select(.file // "" | test("^(Places|Mounted).java")))'
	done
}

java_work_is() {
	prof-dump -p "$PID" >dumps
	[[ $(named_stacks 'Machinery.(compile|litter|contend)|\[(gc|compile|monitor)\]' | grep . | LC_ALL=C sort | xargs) == "$1" ]]
}

# assert_java_work BYTE STACKS COMMAND...: Machinery comes to rest with just those, of all its threads.
assert_java_work() {
	local input log
	rm -f ready input log
	mkfifo input log
	exec {input}<>input {log}<>log
	start bash -c 'exec "$@" <input >log' - "${@:3}" Machinery
	printf . >&"$input"
	wait_until test -e ready
	dd if=/dev/zero of=log bs=1 oflag=nonblock 2>/dev/null || true
	printf %s "$1" >&"$input"
	wait_until java_work_is "$2"
	kill -KILL "$PID"
	exec {input}>&- {log}<&-
}

# check_java_machinery FOLDER
check_java_machinery() {
	local java=("${1}java" -Xbatch -XX:+UseSerialGC -XX:-UsePerfData -cp classes -XX:CompileOnly=Machinery::hot)
	mkdir -p classes
	"${1}javac" -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES/runtimes/Machinery.java"
	assert_java_work m 'Machinery.contend;[monitor]' "${java[@]}"
	assert_java_work g 'Machinery.litter;[gc] [gc]' "${java[@]}" -verbose:gc
	assert_java_work c 'Machinery.compile;[compile] [compile]' "${java[@]}" -XX:+PrintCompilation
}

# has_stack RE: whether the recording so far has such a stack. A test that waits for its samples
# in this way needs no more of them than the machine gives.
has_stack() {
	prof-fold -q out.samples >so-far.folded 2>/dev/null || true
	grep -qE "$1" so-far.folded
}
