#!/usr/bin/env bash
set -e
cp "$ROOT/tests/golden/tour.samples" tour
gzip <tour >tour.gz
synthesize --samples 20 --stacks 8 --depth 3 --functions 10 --threads 2 --labels 1 --wall --mixed --unknown -o compressed
zstd -dc <compressed >plain
