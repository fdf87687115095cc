#!/usr/bin/env bash
# For each program: a little damage of each kind, which begins when the tasks have been found.
GOCACHE=${GOCACHE:-$ROOT/build/go-cache} go build -o "$BUILD/fuzz/parked" "$FIXTURES/tasks/parked.go"
for program in 0 1 2 3; do
	for kind in 0 1 2 3 4 5; do
		printf %b "\\x0$program\\x03\\x06\\x01\\x0$kind\\x02" >"$program-$kind"
	done
done
