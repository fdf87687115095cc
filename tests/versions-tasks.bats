#!/usr/bin/env bats
# Goroutines and asyncio tasks, on the versions that .ci/judges installs and in real servers.

load helpers
load dump
load tasks

@test "each Python's tasks are those of all_tasks()" {
	[[ -d $JUDGES/python ]] || lacking "the Pythons are missing: run .ci/judges/python"
	for version in 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15; do
		echo "Python $version"
		check_asyncio "$JUDGES/python/$version/bin/python3"
	done
}

@test "so are those under uvloop" {
	/usr/bin/python3 -c 'import uvloop' || lacking "uvloop is not installed"
	check_asyncio /usr/bin/python3 uvloop
}

@test "a recent Go's goroutines are those of its profile, in a stripped PIE too" {
	[[ -d $JUDGES/go ]] || lacking "Go is missing: run .ci/judges/go"
	CGO_ENABLED=0 check_goroutines "$JUDGES/go/1.26/bin/go" -buildmode=pie -ldflags='-s -w'
}
