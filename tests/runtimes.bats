#!/usr/bin/env bats
# prof-record --lang, on the runtimes of this system, unmodified and by attach.
# shellcheck disable=SC2016,SC2034

load helpers
load record
load runtimes

setup_file() {
	build_programs
	cc -O2 -o "$BATS_FILE_TMPDIR/deny" "$FIXTURES/record/deny.c"
}

PYTHON=(/usr/bin/python3 "$WORK.py")

@test "python: 60/30/10, with qualified names, files, lines and a label" {
	need /usr/bin/python3 jq
	# The share below is of all samples, and leaves the stops less room than check_split does.
	RATE=199 check_split "${PYTHON[@]}"
	assert_between "$(folded_share out.folded '^python3;<module>;main;split;Worker.sixty;spin[; ]')" 55 63
	run -0 prof-top --source '^spin$' symbolized.samples
	assert_line --regexp '[0-9]%.*line: spin'
	run -0 prof-top --by label:lang symbolized.samples
	assert_line --regexp '100.0%.*python'
}

@test "python: no stack that never existed" {
	check_turns 20000 "${PYTHON[@]}"
}

@test "python: native code and its calls back are in their true order" {
	# Samples in the kernel may stay native. A low rate and a heap that never shrinks keep them few.
	export MALLOC_TRIM_THRESHOLD_=100000000 MALLOC_MMAP_THRESHOLD_=10000000
	OPTIONS=(-F 199)
	attach_to native 2000 "${PYTHON[@]}"
	assert_between "$(folded_share out.folded ';main;native;compress;([^;]*;)?deflate')" 10 60
	assert_between "$(folded_share out.folded ';main;native;query;.*sqlite3_step;.*;called_back;spin')" 10 60
	assert_between "$(folded_share out.folded ';main;native;sort;.*ffi_call.*qsort.*;called_back;spin')" 10 60
	assert_between "$(folded_share out.folded _PyEval_EvalFrameDefault)" 0 5
	OPTIONS+=(--native)
	attach_to native 1500 "${PYTHON[@]}"
	assert_between "$(folded_share out.folded ';_start;.*_PyEval_EvalFrameDefault;.*main;native;')" 90 100
}

@test "python: a Flask server under load has its views, and py-spy's hottest functions" {
	local spy=$JUDGES/python/peers/bin/py-spy
	[[ -x $spy ]] || lacking "py-spy is missing: run .ci/judges/python"
	/usr/bin/python3 -c 'import flask' || lacking "python3-flask is missing"
	start /usr/bin/python3 "$FIXTURES/runtimes/server.py"
	local server=$PID
	wait_until test -s port
	start /usr/bin/python3 "$FIXTURES/runtimes/server.py" "$(<port)"
	profile --lang auto -p "$server" --max-samples 4000
	assert_between "$(folded_share out.folded 'Flask.dispatch_request;(report|search)[; ]')" 30 100
	# On a busy machine py-spy's stops come late, and favor some places. Without stops it can crash,
	# so it preempts the server on one CPU, which keeps the frames still while it reads them.
	local preempting=(taskset -c "$(first_cpu)")
	taskset -a -p -c "$(first_cpu)" "$server"
	if chrt --fifo 1 true; then preempting+=(chrt --fifo 1); fi
	"${preempting[@]}" "$spy" record --nonblocking --format raw --gil --nolineno --rate 500 --duration 8 \
		--pid "$server" -o spy.folded
	sed -E 's/ \([^;]*\)//g; s/^/python3;/' spy.folded >peer.folded
	# py-spy shows no native frame, and no class.
	prof-decode --json symbolized.samples | jq -r 'select(.frames) |
		"python3;\([.frames[] | select(.kind == "script").function | sub(".*\\."; "")] | reverse | join(";")) \(.count)"' >out.folded
	assert_same_hottest . self
}

@test "python: brief threads, forks, generators and asyncio" {
	attach_to concurrent 2000 "${PYTHON[@]}"
	assert_between "$(folded_count out.folded ';Thread.run;in_thread;spin')" 100 2000
	assert_between "$(folded_count out.folded ';BaseProcess.run;in_child;spin')" 100 2000
	assert_between "$(folded_count out.folded ';Handle._run;.*task;numbers;spin')" 100 2000
}

@test "python: waits, on both back ends" {
	check_wait "${PYTHON[@]}"
	OPTIONS=(--backend ptrace --mode wall)
	attach_to wait 1000 "${PYTHON[@]}"
	assert_between "$(folded_share out.folded ';main;wait;nap;')" 50 85
	assert_between "$(folded_share out.folded ';main;wait;spin')" 10 50
}

@test "python: without privileges, it gets no EINTR and all of its own SIGURGs" {
	become_ordinary
	cp "$WORK.py" .
	run -0 ordinary ./prof-record -q --lang python -F 4999 -o out.samples -- /usr/bin/python3 work.py unharmed
	assert_output '0 1000'
	to_folded out.samples
	assert_between "$(folded_share out.folded ';main;unharmed;spin' ';spin|_PyEval')" 90 100
}

@test "python: it runs on while the recorder is suspended, and after it is killed" {
	start "${PYTHON[@]}" split
	local target=$PID
	wait_until test -e ready
	set -m # or the kernel would ignore SIGTSTP
	attach --lang python -F 4999 -p "$target"
	set +m
	for _ in 1 2 3 4 5; do
		wait_until grep -q '^TracerPid:.[1-9]' "/proc/$target/status"
		kill -TSTP "$RECORDER"
		wait_until grep -q '^State:.T' "/proc/$RECORDER/status"
		grep -q '^TracerPid:.0' "/proc/$target/status"
		kill -CONT "$RECORDER"
	done
	wait_until grep -q '^TracerPid:.[1-9]' "/proc/$target/status"
	kill -KILL "$RECORDER"
	wait_until grep -q '^TracerPid:.0' "/proc/$target/status"
	wait_until grep -q '^State:.R' "/proc/$target/status"
}

@test "python: where ptrace is refused, its frames are marked as approximate" {
	start "${PYTHON[@]}" split
	wait_until test -e ready
	ASAN_OPTIONS=detect_leaks=0 deny ptrace prof-record --lang auto -p "$PID" --max-samples 500 \
		-o out.samples 2>summary
	assert_regex "$(<summary)" 'marked \[approximate\].*seccomp filter denies ptrace'
	to_folded out.samples
	assert_between "$(folded_share out.folded '\[approximate\];.*spin' spin)" 90 100
}

@test "python: so are those of a thread that has blocked SIGURG" {
	attach_to masked 1000 "${PYTHON[@]}"
	assert_between "$(folded_share out.folded '\[approximate\];.*masked;spin')" 60 100
}

@test "without --lang the stacks are native, with one hint" {
	start "${PYTHON[@]}" split
	wait_until test -e ready
	profile -p "$PID" --max-samples 200
	assert_equal "$(grep -c 'runs python; --lang auto' summary)" 1
	assert_between "$(folded_share out.folded _PyEval_EvalFrameDefault)" 90 100
}

@test "java: 60/30/10, inlined frames too, and it is never stopped" {
	need java javac
	build_java javac
	check_split java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp classes Workload
	assert_between "$(folded_share out.folded 'Workload.main;Workload.run;Workload.split;Workload.sixty;Workload.mix')" 50 63
	start java -cp classes Workload split
	local target=$PID
	attach --lang java -p "$target"
	wait_until has_samples out.samples 500
	run -1 grep '^TracerPid:.[1-9]' "/proc/$target"/task/*/status
}

@test "java: no stack that never existed, and waits" {
	need java javac
	build_java javac
	check_turns 20000 java "${CALLS[@]}" -cp classes Workload
	check_wait java -cp classes Workload
}

@test "java: native code is shown under its method" {
	need java javac
	build_java javac
	attach_to compress 1000 java -cp classes Workload
	assert_between "$(folded_share out.folded 'Workload.compress;.*Deflater.deflate.*;deflate[; ]' ';deflate[; ]')" 95 100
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

@test "java: javac's hottest methods are those of Flight Recorder" {
	need java javac jfr
	javac -d classes "$FIXTURES/runtimes/Compile.java"
	start java -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -Xlog:jfr+startup=off \
		-XX:StartFlightRecording=filename=flight.jfr,settings=profile -XX:FlightRecorderOptions:stackdepth=1024 \
		-cp classes Compile -d compiled "$FIXTURES"/runtimes/{Workload,Compile}.java
	wait_until test -s ready
	profile --lang java -F 499 -d 25 -p "$PID"
	kill -TERM "$PID"
	wait "$PID" || true
	jfr print --events jdk.ExecutionSample --stack-depth 1024 flight.jfr | awk -F'[ (]+' '
		/stackTrace = / { stack = ""; inside = 1; next }
		inside && /^ *\]/ { print "main" stack, 1; inside = 0 }
		inside { stack = ";" $2 stack }' >peer.folded
	prof-filter --tid "$(<ready)" symbolized.samples | prof-fold >out.folded
	assert_same_hottest '^com.sun.tools.javac.(comp|parser|jvm|code)' total
}

@test "node: this system's is read, or is told to be of an unknown version" {
	need node
	attach_to split 1000 node "$WORK.js"
	case $(node -p 'process.versions.node.split(".")[0]') in
	20 | 22 | 24 | 26) assert_between "$(folded_share out.folded ';split;')" 50 100 ;;
	*) assert_regex "$(<summary)" 'V8 [0-9.]+ is not that of node .*, so its stacks are native' ;;
	esac
}

@test "ruby: 60/30/10, no stack that never existed, and waits" {
	need ruby
	check_split ruby "$WORK.rb"
	check_turns 20000 ruby "$WORK.rb"
	check_wait ruby "$WORK.rb"
}

@test "perl: 60/30/10, no stack that never existed, and waits" {
	need perl
	check_split perl "$WORK.pl"
	check_turns 20000 perl "$WORK.pl"
	check_wait perl "$WORK.pl"
}
