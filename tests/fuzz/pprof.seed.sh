#!/usr/bin/env bash
set -e
prof-pprof "$ROOT/tests/golden/tour.samples" >tour.gz
gzip -dc tour.gz >tour
prof-pprof <<<'a;b 1' | gzip -dc >counts
