# Shared by the tests of prof-record.

# build_programs: leaves `app` and `scenes` in a folder that is then on PATH. For setup_file.
build_programs() {
	cc -O2 -g -o "$BATS_FILE_TMPDIR/app" "$ROOT/examples/workload.c"
	cc -O2 -g -pthread -o "$BATS_FILE_TMPDIR/scenes" "$FIXTURES/record/scenes.c" -ldl
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# build_plugins: the libraries that `scenes plugins` loads.
build_plugins() {
	cc -O2 -g -shared -fPIC -Dplugin_work=first_work -o first.so "$FIXTURES/record/plugin.c"
	cc -O2 -g -shared -fPIC -Dplugin_work=second_work -o second.so "$FIXTURES/record/plugin.c"
}

# first_cpu: of those that the test may run on.
first_cpu() {
	awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status
}

# to_folded FILE [OPTION]...: symbolizes and folds a recording into out.folded.
to_folded() {
	local recording=$1
	shift
	prof-symbolize -q -o symbolized.samples "$recording" &&
		prof-fold -o out.folded "$@" symbolized.samples
}

# fold_state STATE FILE: folds the samples in that state into out.folded.
fold_state() {
	prof-filter --state "$1" "$2" | prof-fold >out.folded
}

# profile ARGUMENT...: records with those arguments into out.samples, out.folded and summary.
profile() {
	prof-record -o out.samples "$@" 2>summary || fail "status $?: $(<summary)"
	to_folded out.samples
}

# attach ARGUMENT...: records into out.samples in the background, and sets RECORDER once it has begun.
attach() {
	start_recorder prof-record -o out.samples "$@"
}

# attach_as_ordinary ARGUMENT...: the same without privileges, after become_ordinary.
attach_as_ordinary() {
	start_recorder "${ORDINARY[@]}" ./prof-record -o out.samples "$@"
}

start_recorder() {
	rm -f out.samples
	start "$@" 2>summary
	RECORDER=$PID
	wait_until test -s out.samples
}

# finish: waits for that recorder to succeed, and leaves out.folded.
finish() {
	wait "$RECORDER" || fail "status $?: $(<summary)"
	to_folded out.samples
}

# stop_recorder: ends the recording, and leaves out.folded.
stop_recorder() {
	kill -TERM "$RECORDER"
	finish
}

# fold_so_far [OPTION]...: folds the unfinished recording into out.folded, after a moment.
# shellcheck disable=SC2120
fold_so_far() {
	sleep 0.1
	prof-symbolize -q out.samples 2>/dev/null | prof-fold -q "$@" >out.folded 2>/dev/null || true
}

# has_stacks STACK...: whether the unfinished recording has them all. See assert_stacks.
has_stacks() {
	fold_so_far
	[[ $(compare_stacks "$@" <out.folded) != *missing:* ]]
}

# record_until STACK...: ends the recording once it has them all, and asserts them.
record_until() {
	wait_until has_stacks "$@"
	stop_recorder
	assert_stacks "$@"
}

# hold FUNCTION...: a scene that comes to one of these works there until the file FUNCTION.hold is gone.
hold() {
	touch "${@/%/.hold}"
}

# release_when_seen STACK...: in turn, waits for each, and lets the scene leave its last function.
release_when_seen() {
	local stack
	for stack; do
		wait_until has_stacks "$stack"
		rm "${stack##*;}.hold"
	done
}

# assert_roots COMM: each of its stacks is marked, begins where a thread does, or is all in the kernel.
assert_roots() {
	local roots='\[[a-z ]+\]|_start|_dl_start_user|(__)?clone3?|[^;]*_\[k\]'
	assert_equal "$(prof-fold -q --annotate symbolized.samples | grep "^$1;" | grep -vE "^$1;($roots)[; ]")" ''
}

# record_field RECORD NAME [FILE]: that number, of each such record of out.samples or FILE.
record_field() {
	prof-decode --records "${3:-out.samples}" | sed -nE "s/.* $1 .*\\b$2=([0-9]+).*/\\1/p"
}

# assert_example COMM: out.folded has the stacks of examples/workload.c.
assert_example() {
	assert_stacks "$1;_start;main;"{parse,evaluate,print}
}

# has_samples FILE COUNT: whether a recording, finished or not, has at least so many.
has_samples() {
	prof-fold "$1" >so-far.folded 2>/dev/null || true
	(($(folded_count so-far.folded) >= $2))
}

# check_brief_lives [OPTION]...: attaches to processes that end meanwhile.
# shellcheck disable=SC2154
check_brief_lives() {
	local life
	for life in 0 0.001 0.002 0.003 0.004 0.006 0.008 0.012 0.02; do
		start sleep "$life"
		run prof-record "$@" -o out.samples -p "$PID"
		if ((status == 0)); then
			prof-fold out.samples
		else
			assert_failure 2
			assert_line --regexp 'no such process|has exited'
		fi
	done
}

# become_ordinary [UID]: from here on, `ordinary COMMAND...` runs without privileges, in a folder that
# it may write and that holds the programs.
# shellcheck disable=SC2120
become_ordinary() {
	ORDINARY=()
	cp "$BUILD/bin/prof-record" "$BATS_FILE_TMPDIR"/{app,scenes} .
	((EUID == 0)) || return 0
	need setpriv
	chmod a+rwx .
	chmod a+x "$BATS_RUN_TMPDIR"
	ORDINARY=(setpriv --reuid "${1:-65534}" --regid 65534 --clear-groups)
	ordinary test -x "$PWD/app" || skip "the temporary folder is closed to other users"
}

ordinary() {
	"${ORDINARY[@]}" "$@"
}
