#!/usr/bin/env bats
# The examples of the README and the man pages, run as a reader would type them.

load helpers
load clickhouse

# Each page's examples may count on ./app, its recordings, and a running $PID.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	prof-record -q -o raw.samples -- ./app
	prof-symbolize -q -o app.samples raw.samples
}

teardown_file() {
	stop_cluster
}

# The README's examples are its lines that begin with a prompt.
readme_examples() {
	sed -n 's/^    \$ //p' "$ROOT/README.md"
}

# page_examples PAGE: a page's are those, and the one-line displays under EXAMPLES.
page_examples() {
	sed -nE -e '/^\.Bd -literal/,/^\.Ed/ { :join; /\\e$/ { N; s/\\e\n//; b join }; s/^\$ //p }' \
		-e '/^\.Sh EXAMPLES/,/^\.Sh / s/^\.Dl (\$ )?//p' "$1" |
		sed -E 's/\\&//g; s/\\\(dq/"/g; s/\\\(aq/'\''/g; s/\\-/-/g; s/\\e/\\/g'
}

# run_examples NAME: runs each line of standard input, in a folder of that name.
run_examples() {
	local example count=0
	mkdir "$1" && cd "$1" || return
	cp "$BATS_FILE_TMPDIR"/{app,raw.samples,app.samples} .
	start ./app 300
	while IFS= read -r example; do
		# The program takes a CPU only for the examples that record it.
		if [[ $example == *PID* ]]; then kill -CONT "$PID"; else kill -STOP "$PID"; fi
		PID=$PID bash -o pipefail -c "$example" </dev/null >../output 2>&1 ||
			fail "$1: status $? from: $example"$'\n'"$(tail ../output)"
		count=$((count + 1))
	done
	kill -KILL "$PID"
	cd ..
	((count)) || fail "$1 has no example"
}

@test "the examples in the README run" {
	run_examples README < <(readme_examples)
}

@test "the examples in the man pages run" {
	for page in "$ROOT"/man/*.[17]; do
		[[ $page == */prof-push.1 || $page == */prof-pull.1 ]] ||
			run_examples "$(basename "$page")" < <(page_examples "$page")
	done
}

# Each of these pages goes on with the data that the one before has left.
@test "the examples that need a ClickHouse server run" {
	need_clickhouse
	start_cluster
	for page in prof-push.1 prof-pull.1 profpipe-clickhouse.5; do
		run_examples "$page" < <(page_examples "$ROOT/man/$page")
	done
}

@test "the man pages pass mandoc's checks" {
	need mandoc
	run -0 mandoc -Tlint -Wwarning "$ROOT"/man/*
	refute_output
}

@test "the man pages refer to no page of ours that is missing" {
	while read -r name section; do
		assert [ -f "$ROOT/man/$name.$section" ]
	done < <(sed -nE 's/^\.Xr (prof[-a-z]+) ([0-9]).*/\1 \2/p' "$ROOT"/man/* | sort -u)
}

@test "make demo shows where the example program spends its time" {
	run -0 make -s -C "$ROOT" BUILD="${BUILD#"$ROOT"/}" demo
	assert_output --partial parse
	assert_output --partial evaluate
}
