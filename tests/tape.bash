# For tests that replay tapes which are written by hand, with tests/support/tape.py.

# build_tape_programs: for setup_file. `other` is `program` with other names for its functions.
build_tape_programs() {
	[[ $(uname -m) == x86_64 ]] || skip 'the tapes are of an x86-64 machine'
	local build=(cc -nostdlib -static -no-pie '-Wl,--eh-frame-hdr' "$FIXTURES/tapes/program.S" -o)
	cd "$BATS_FILE_TMPDIR" || return
	"${build[@]}" program
	"${build[@]}" other -Dfirst=other_first -Dsecond=other_second
	"${build[@]}" python -DPYTHON
}

# write_tape <SCRIPT: leaves hand.tape, and the programs that it names.
write_tape() {
	need /usr/bin/python3
	cp "$BATS_FILE_TMPDIR"/{program,other,python} .
	{ echo 'from tape import *' && cat; } | PYTHONPATH=$ROOT/tests/support /usr/bin/python3 -B - >hand.tape
}

# replay OPTION... <SCRIPT: plays the tape that the script writes, at a period of 1 ms. It leaves the
# summary, and sets $output to the folded stacks with their weights in microseconds.
replay() {
	write_tape
	prof-record --replay hand.tape --period 1000000 -o out.samples "$@" 2>summary || fail "$(<summary)"
	prof-symbolize -q -o symbolized.samples out.samples
	show_weights
}

# show_weights [OPTION]...: sets $output again, with those options of prof-filter.
# shellcheck disable=SC2034,SC2120
show_weights() {
	output=$(prof-filter -q "$@" symbolized.samples | prof-fold -q --weight | awk '{ $NF /= 1000; print }' | LC_ALL=C sort)
}

# assert_weights LINE...
assert_weights() {
	assert_output "$(printf '%s\n' "$@")"
}
