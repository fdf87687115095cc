#!/usr/bin/env bash
set -e
cp "$FIXTURES/runtimes/places.js" .
esbuild --bundle --minify --platform=node --sourcemap=both --outfile=app.js "$FIXTURES/runtimes/bundle/main.ts"
jq -c '.sourceRoot = "file:///a%20b" | { sections: [{ offset: { line: range(2), column: 1 }, map: . }] }' app.js.map >index
