# For the tests of the converters and the viewers.

export TOUR=$ROOT/tests/golden/tour.samples

# browse FILE: does what standard input says, and leaves what that prints in $output and $lines.
# The steps are those of support/browse.py.
browse() {
	need_browser
	run -0 "$ROOT/tests/support/browse.py" "$1"
}

need_browser() {
	/usr/bin/python3 -c 'import selenium' 2>/dev/null || lacking 'python3-selenium is not installed'
	if [[ ${TEST_BROWSER:-} == firefox ]]; then
		PATH+=:$JUDGES/geckodriver/bin
		need firefox-esr geckodriver
	else
		need chromedriver
	fi
}

# scenario [--random SEED]: the stream that standard input describes; see support/scenario.py.
scenario() {
	python3 "$ROOT/tests/support/scenario.py" "$@" | "$ROOT/tests/assemble.py"
}

# hostile ARGUMENT...: a stream in which every kind of name would break a careless output.
hostile() {
	synthesize --hostile --mixed --wall --threads 9 --processes 9 --labels 9 --depth 4 \
		--functions 30 --stacks 60 --host $'<i>\e[5m\n\xff"' "$@"
}

# assert_printable FILE: it is UTF-8, with no control character but the ends of lines.
assert_printable() {
	assert [ -s "$1" ]
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
	run -1 env LC_ALL=C.UTF-8 grep -aP '[\x00-\x08\x0b-\x1f\x7f-\x9f]' "$1"
}

# record_tangle: makes ./tangle and its symbolized recording, tangle.samples.
record_tangle() {
	cp "$FIXTURES"/convert/* .
	cc -O2 -g -pthread -o tangle tangle.c twin.c
	prof-record -q -o raw.samples -- ./tangle
	# The loader has a _start of its own, which folded stacks would not tell from the program's.
	prof-symbolize -q --no-cache raw.samples | prof-filter --ignore '^_dl_start' -o tangle.samples
}

# judge FILE: as browse, with the further steps of support/judge_page.py.
judge() {
	need_browser
	run -0 /usr/bin/python3 -B "$ROOT/tests/support/judge_page.py" "$1"
}

# stream_of [MODE [COMMAND [DATE]]]: the stacks on standard input, as support/stacks.py reads them.
stream_of() {
	"$ROOT/tests/support/stacks.py" "$@" | "$ROOT/tests/assemble.py"
}
