#!/usr/bin/env bash
# For each program: a little damage of three kinds, from the start or once it has been read intact.
esbuild --bundle --minify --platform=node --sourcemap=inline --outfile="$BUILD/fuzz/bundle.js" \
	"$FIXTURES/runtimes/bundle/main.ts"
mkdir -p "$BUILD/fuzz/classes"
javac --release 8 -d "$BUILD/fuzz/classes" "$FIXTURES/runtimes/Places.java"
"${JUDGES-}/java/21/bin/javac" -cp "$BUILD/fuzz/classes" -d "$BUILD/fuzz/classes" "$FIXTURES/runtimes/Mounted.java"
for program in {0..9} {a..f}; do
	for kind in 0 1 2; do
		printf %b "\\x0$program\\x0$kind\\x00\\x00\\x00\\x0a\\x01\\x0$kind\\x02" >"$program-$kind"
	done
done
