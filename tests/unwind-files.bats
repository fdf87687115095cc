#!/usr/bin/env bats
# Programs whose files are out of reach: in a container, deleted, replaced or damaged.

load helpers
load record

setup_file() {
	build_programs
}

# start_app PATH: runs that copy of the example program until the test ends.
start_app() {
	start "$1" 600
	wait_until grep -q libc "/proc/$PID/maps"
}

# The names must be in the recording itself, so it is not symbolized.
assert_named() {
	prof-fold -o out.folded out.samples
	assert_example app
}

# record_app: for a whole round of the program that was started last, which it then ends.
record_app() {
	prof-record -q -o out.samples --max-samples 150 -p "$PID"
	kill "$PID"
}

# A program with other functions at the same addresses.
build_other() {
	cc -O2 -g -Dparse=other_a -Devaluate=other_b -Dprint=other_c "$@" "$ROOT/examples/workload.c"
}

need_namespaces() {
	unshare --mount --pid --fork true || skip "cannot make namespaces"
}

@test "a deleted executable has its names, and its lines once a copy is found" {
	cp "$BATS_FILE_TMPDIR/app" .
	start_app ./app
	mkdir -p "root$PWD" && cp app "root$PWD" && rm app
	record_app
	assert_named
	to_folded out.samples
	assert_example app
	prof-symbolize -q --sysroot root out.samples | prof-fold --lines -o out.folded
	grep -E ';main \(workload.c:[0-9]+\);parse \(workload.c:[0-9]+\)' out.folded
}

@test "a replaced executable keeps its own names, with or without a build id" {
	local option
	for option in --build-id --build-id=none; do
		cc -O2 -g "-Wl,$option" -o app "$ROOT/examples/workload.c"
		start_app ./app
		build_other "-Wl,$option" -o new && mv new app
		record_app
		assert_named
		to_folded out.samples
		refute grep other_ out.folded
	done
}

@test "an executable that is deleted during the recording has names from then on" {
	cp "$BATS_FILE_TMPDIR/app" .
	start_app ./app
	attach -p "$PID"
	wait_until has_samples out.samples 50
	rm app
	has_names() {
		has_samples out.samples 1 && grep -q ';main;parse' so-far.folded
	}
	wait_until has_names
}

@test "without privileges, a deleted executable is named and a deleted library is unwound" {
	become_ordinary
	mkdir lib && cp "$(cc -print-file-name=libc.so.6)" lib
	start "${ORDINARY[@]}" env LD_LIBRARY_PATH=lib ./app 600
	wait_until grep -q "$PWD/lib/libc" "/proc/$PID/maps"
	rm app lib/libc.so.6
	ordinary ./prof-record -q -o out.samples --max-samples 150 -p "$PID"
	assert_named
	grep -E ';_start;libc.so.6[^;]*;libc.so.6[^;]*;main;' out.folded
}

@test "a program in other mount and pid namespaces, where its path means another file" {
	need_namespaces
	mkdir inside
	cp "$BATS_FILE_TMPDIR/app" .
	build_other -o inside/app
	prof-record -q -o out.samples -- unshare --mount --pid --fork \
		sh -c 'mount -t tmpfs none inside && cp app inside && exec inside/app 0.3'
	assert_named
	to_folded out.samples
	refute grep other_ out.folded
}

@test "attaching to a program that has a root of its own" {
	need_namespaces
	mkdir root
	cc -O2 -g -static -o app "$ROOT/examples/workload.c"
	start unshare --mount sh -c 'mount -t tmpfs none root && cp app root && exec chroot root /app 600'
	wait_until grep -q /app "/proc/$PID/maps"
	record_app
	assert_named
}

@test "a path that now leads to a FIFO or through a link is not followed" {
	mkdir first second elsewhere
	cp "$BATS_FILE_TMPDIR/app" first && cp first/app second
	build_other -o elsewhere/app
	local folder
	for folder in first second; do
		start_app "$folder/app"
		rm -r "$folder"
		case $folder in
		first) mkdir first && mkfifo first/app ;;
		second) ln -s elsewhere second ;;
		esac
		record_app
		assert_named
	done
}

@test "a library that is cut short while it is recorded does not harm the recorder" {
	cc -O2 -g -shared -fPIC -o library.so "$FIXTURES/record/plugin.c"
	start /usr/bin/python3 -c '
import ctypes, os, time
library = ctypes.CDLL("./library.so")
content = open("library.so", "rb").read()
while not os.path.exists("go"):
    time.sleep(0.01)
open("library.so", "r+b").truncate(len(content) - 4000)
library.run(ctypes.c_double(200))
os._exit(0)'
	wait_until grep -q library.so "/proc/$PID/maps"
	attach -p "$PID"
	touch go
	finish
	grep -E 'library.so|plugin_work' out.folded
}
