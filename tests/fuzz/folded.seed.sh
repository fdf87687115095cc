#!/usr/bin/env bash
set -e
prof-fold --annotate "$ROOT/tests/golden/tour.samples" >tour
gzip <tour >tour.gz
printf '\xef\xbb\xbf# comment\r\n\r\na;b 1.5\r\n 2\na 7 1e2 \n[partial] 0' >odd
