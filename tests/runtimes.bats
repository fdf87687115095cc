#!/usr/bin/env bats
# The readers of runtimes, on those of this system. runtimes.bash has what all versions must do.
# shellcheck disable=SC2016

load helpers
load record
load runtimes

need_node() {
	need node jq
	[[ $(node -v) == v2[0246].* ]] || skip "this node is of no version that is read; versions-runtimes.bats has those"
}

@test "python: stacks equal its own at known places, and are true at each instruction" {
	need /usr/bin/python3 jq
	check_python /usr/bin/python3
}

@test "ruby: the same" {
	need ruby jq
	check_ruby ruby
}

@test "perl: the same" {
	need perl jq
	check_perl perl
}

@test "php: the same" {
	need php jq
	check_php php -n
}

@test "node: the same" {
	need_node
	check_node node
}

@test "node: a source map may be inline, and of a module" {
	need_node
	check_source_map node --format=esm --outfile=out/app.mjs --sourcemap=inline
}

@test "node: the source map of another build is not used" {
	need_node
	check_source_map node --format=cjs --outfile=out/app.js --sourcemap
	sed -i '1s|^|require("fs").appendFileSync(__filename, "changed");|' out/app.js
	dump_places 3 node out/app.js 2>notices
	assert_equal "$(bundle_stacks)" ''
	grep -qF "the source map of $PWD/out/app.js is not used: that file is no longer what node has loaded" notices
}

@test "node: past the lines that are counted, a function has no line rather than a wrong one" {
	need_node
	{
		printf '%s\n' 'function early() { fs.writeSync(1, `${process.pid} ${process.pid}\n`); fs.readSync(0, Buffer.alloc(1)); }'
		yes '' | head -1100000
		echo 'function late() { early(); } const fs = require("fs"); late();'
	} >long.js
	dump_places 1 node long.js
	run -0 jq -r '.frames[] | select(.function == ("early", "late")) | "\(.function) \(.line)"' < <(prof-decode --json dumps)
	assert_output $'early 1\nlate null'
}

@test "java: the same" {
	need java javac jq
	check_java ''
}

@test "python: native code and its calls back are in their true order, and the evaluator is left out" {
	need /usr/bin/python3 jq
	local frames='<module>|query|sort|stop|sqlite3_step|ffi_call|_start|_PyEval_EvalFrameDefault|\[.*'
	dump_places 2 /usr/bin/python3 "$FIXTURES/runtimes/callbacks.py"
	run -0 named_stacks "$frames"
	assert_output $'<module>;query;sqlite3_step;stop\n<module>;sort;ffi_call;stop'

	DUMP_OPTIONS=--native dump_places 2 /usr/bin/python3 "$FIXTURES/runtimes/callbacks.py"
	run -0 named_stacks "$frames"
	assert_line --index 0 '_start;_PyEval_EvalFrameDefault;<module>;query;sqlite3_step;_PyEval_EvalFrameDefault;stop'
}

@test "python: a greenlet's stack has a root of its own" {
	/usr/bin/python3 -c 'import greenlet' || lacking "python3-greenlet is missing"
	dump_places 1 /usr/bin/python3 -c 'import greenlet, os
def task(): os.write(1, b"%d %d -\n" % (os.getpid(), os.getpid())); os.read(0, 1)
greenlet.greenlet(task).switch()'
	assert_equal "$(named_stacks 'task|<module>|\[.*')" task
}

@test "java: the collector, the compiler and a monitor are named under the method that waits for them" {
	need java javac jq
	check_java_machinery ''
}

@test "ruby: a file that RubyGems hides from warnings has its own path" {
	need ruby jq
	dump_places 1 ruby --disable-gems -e 'eval %q(STDOUT.syswrite("#$$ #$$ -\n"); STDIN.sysread(1)), nil, "<internal:/lib/a.rb>"'
	assert_equal "$(prof-decode --json dumps | jq -r '.frames[].file // empty' | uniq)" $'/lib/a.rb\n-e'
}

@test "java: without DebugNonSafepoints, inlined methods are only ever callers" {
	need java javac
	local java=(java -Xbatch -XX:+UseSerialGC -XX:-TieredCompilation -cp classes -XX:CompileCommand=quiet
		'-XX:CompileCommand=dontinline,Steps::'{turn,mark,a3})
	javac -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES/runtimes/Steps.java"
	step_through Steps.mark "${java[@]}" Steps
	assert_equal "$(grep ';a1' stacks | sort -u)" 'turn;a1;a2;a3'
	step_through Steps.mark "${java[@]}" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints Steps
	grep -qx 'turn;a1;a2' stacks
}

@test "java: the summary names that flag to a JVM that lacks it, and to no other" {
	need java javac
	javac -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES/runtimes/Machinery.java"
	for sign in - +; do
		start bash -c 'exec "$@" <<<.c' - java -Xcomp -XX:TieredStopAtLevel=1 -XX:CompileOnly=Machinery::compile \
			-XX:+UnlockDiagnosticVMOptions "-XX:${sign}DebugNonSafepoints" -cp classes Machinery
		wait_until java_work_is Machinery.compile
		prof-record --lang java --max-samples 30 -p "$PID" -o out.samples 2>"summary$sign"
		kill -KILL "$PID"
	done
	grep -q 'charged to compiled methods as a whole.*-XX:+DebugNonSafepoints' summary-
	run -1 grep DebugNonSafepoints summary+
}

@test "java: SHA-512, String.indexOf() and calls through an interface have their callers" {
	need java javac
	check_java_stubs ''
}

@test "java: native code is shown under its method" {
	need java javac jq
	javac -J-XX:TieredStopAtLevel=1 -d classes "$FIXTURES/runtimes/Places.java"
	dump_places 8 java -cp classes Places
	run -0 named_stacks 'Places.stop|java.io.FileInputStream.read0|readSingle'
	assert_equal "$(sort -u <<<"$output")" 'Places.stop;java.io.FileInputStream.read0;readSingle'
}

@test "java: the launcher gets the flag for inlined code, and a JVM below a script is left alone" {
	need java
	local print=(-XX:+PrintCommandLineFlags -version)
	ln -s "$(command -v java)" jvm
	for launcher in java ./jvm; do
		run -0 prof-record -q --lang auto -o out.samples -- $launcher "${print[@]}"
		assert_output --partial -XX:+DebugNonSafepoints
	done
	printf '#!/bin/sh\necho "$@"\nexec ./jvm "$@"\n' >java
	chmod +x java
	run -0 prof-record -q --lang auto -o out.samples -- ./java "${print[@]}"
	assert_output "$(./java "${print[@]}" 2>&1)"
}

@test "a recording shows the script's functions, with the label lang, on both back ends" {
	need /usr/bin/python3 ruby perl jq
	local backend script
	for backend in perf ptrace; do
		for script in python:"/usr/bin/python3 $STEPS.py" ruby:"ruby $STEPS.rb" perl:"perl $STEPS.pl"; do
			rm -f ready
			# shellcheck disable=SC2086
			start ${script#*:}
			wait_until test -s ready
			attach --lang auto --backend $backend -p "$PID"
			wait_until has_stack 'turn;(Object#|main::)?[abcd]1'
			kill -KILL "${STARTED[-2]}"
			finish
			run -0 jq -rs 'map(select(any(.frames[]?; .kind == "script")).labels.lang) | unique[]' \
				< <(prof-decode --json out.samples)
			assert_output "${script%%:*}"
		done
	done
}

@test "without --lang the stacks are native, with one hint" {
	need /usr/bin/python3
	start /usr/bin/python3 "$STEPS.py"
	wait_until test -s ready
	attach -p "$PID"
	wait_until has_stack 'python3[.0-9]*\+0x'
	kill -KILL "${STARTED[-2]}"
	finish
	assert_equal "$(grep -c 'runs python; --lang auto' summary)" 1
	run -1 grep -w turn out.folded
}

@test "a source map may have sections, a root, URLs and gaps; and a bad one is refused" {
	local find=$BUILD/tests/tools/find-original
	cat >map <<-'END'
		{ "version": 3, "sections": [
		  { "offset": { "line": 0, "column": 0 },
		    "map": { "mappings": "AAAAA,ICgBE,E;;EDDF", "sources": ["a%20b.ts", "../c.ts"], "sourceRoot": "../src", "names": ["first"] } },
		  { "map": { "sources": ["webpack://app/d.js"], "names": ["second"], "mappings": "CAAAA;AACA", "sourceRoot": null },
		    "offset": { "line": 2, "column": 10 } } ] }
	END
	run -0 "$find" map 0:0 0:1 0:4 0:6 1:0 2:1 2:10 2:11 3:0
	assert_output "$(printf '%s\n' '/srv/src/a b.ts:0:0 first' '/srv/src/a b.ts:0:0 -' '/srv/c.ts:16:2 -' - - - \
		'/srv/src/a b.ts:15:0 -' 'webpack://app/d.js:0:0 second' 'webpack://app/d.js:1:0 -')"
	run -1 "$find" - <<<'{ "mappings": "AA!A" }'
	assert_output 'its mappings are damaged'
}
