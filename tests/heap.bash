# Shared by the tests of -e alloc, -e heap and -e heap-peak.
# shellcheck disable=SC2034 # the tests use these variables

# The targets wait for a recorder however slow it is, so that nothing is lost by chance. What
# happens when their patience runs out has a test of its own.
export PROFPIPE_HEAP_PATIENCE=300000
LIBRARY=$(realpath -m "$BUILD/lib/profpipe/libprofpipe-heap.so")
COUNTED_FLAGS=(-O1 -g -fno-builtin -pthread -D_GNU_SOURCE)

# build_counted: leaves `counted` and `counted++` in a folder that is then on PATH. For setup_file.
build_counted() {
	cc "${COUNTED_FLAGS[@]}" -o "$BATS_FILE_TMPDIR/counted" "$FIXTURES/heap/counted.c"
	c++ -std=c++17 "${COUNTED_FLAGS[@]}" -o "$BATS_FILE_TMPDIR/counted++" "$FIXTURES/heap/counted.cc"
	export PATH=$BATS_FILE_TMPDIR:$PATH
}

# weigh FILE [OPTION]...: folds a recording's bytes into out.folded.
weigh() {
	prof-symbolize -q "$1" | prof-fold -q --weight --short "${@:2}" >out.folded
}

# record_bytes EVENT ARGUMENT...: leaves out.samples, out.folded and summary.
record_bytes() {
	rm -f alloc heap heap-peak
	prof-record -o out.samples -e "$@" 2>summary || fail "status $?: $(<summary)"
	weigh out.samples
}

# by_site FILE: of folded stacks, "FUNCTION BYTES" for each function that counts its own bytes.
by_site() {
	awk 'match($0, /;(by_[a-z_]+|[a-z]+_the_peak|in_thread|in_child|before_[a-z]+|[a-z]+_blocks|on_request)[;( ]/) {
			bytes[substr($0, RSTART + 1, RLENGTH - 2)] += $NF }
		END { for (name in bytes) if (bytes[name]) printf "%s %.0f\n", name, bytes[name] }' "$1" | sort
}

# own_count EVENT: the same, from what the program has written.
own_count() {
	by_site <(sed 's/^/;/' "$1")
}

# assert_exact COMMAND...: with a period of 1, each of the three events has the program's own count.
assert_exact() {
	local event
	for event in ${EVENTS:-alloc heap heap-peak}; do
		record_bytes "$event" --period 1 -- "$@"
		assert [ -s "$event" ]
		assert_equal "$event: $(by_site out.folded)" "$event: $(own_count "$event")"
		assert_equal "$(grep -c '\[lost\]' out.folded)" 0
	done
}
