# What the tests of prof-symbolize share.

NESTED=$FIXTURES/symbols/nested.c
export PATH=$PATH:$HOME/.cargo/bin

# probe BINARY: a stream of one sample, at the innermost line of a build of nested.c.
probe() {
	pick-addresses --stream --count 1 --section probe "$1"
}

# build_probed NAME [FLAG]...: builds nested.c as NAME, and writes NAME.samples.
build_probed() {
	cc -O2 -g -o "$1" "$NESTED" "${@:2}"
	probe "$PWD/$1" >"$1.samples"
}

# stacks [OPTION]... FILE: symbolized and folded, with lines. Messages go to the file "messages".
stacks() {
	prof-symbolize "$@" >symbolized.samples 2>messages || return
	prof-fold --no-comm --lines symbolized.samples
}

# line_of WORDS: the number of the line of nested.c that has them.
line_of() {
	grep -n "$1" "$NESTED" | cut -d: -f1
}

# assert_whole_chain [OPTION]... FILE: the probed sample has all its functions and lines.
assert_whole_chain() {
	local function chain=
	for function in outer middle inner; do
		chain+=";$function (nested.c:$(line_of "in $function"))"
	done
	run -0 stacks "$@"
	assert_output "${chain#;} 1"
}

# assert_nameless [OPTION]... FILE: the probed sample has only its module and an address.
assert_nameless() {
	run -0 stacks "$@"
	assert_output --regexp '^[a-z]+\+0x[0-9a-f]+ 1$'
}

# assert_message RE
assert_message() {
	grep -qE -- "$1" messages || fail "no message like '$1' in: $(<messages)"
}

# build_id_path BINARY: where a debug folder has its debug file.
build_id_path() {
	readelf --notes "$1" 2>/dev/null | sed -nE 's|.*Build ID: (..)(.*)|.build-id/\1/\2.debug|p'
}

# split_off BINARY DEBUG_FILE
split_off() {
	mkdir -p "$(dirname "$2")"
	objcopy --only-keep-debug "$1" "$2"
	strip "$1"
}

# address_of BINARY SYMBOL
address_of() {
	nm "$1" | awk -v name="$2" '$3 == name { print $1 }'
}

# function_at BINARY ADDRESS: the outermost.
function_at() {
	prof-symbolize --no-inline --exe "$1" "$2" | sed -n 2p
}

# answers BINARY [OPTION]...: for those in the file "addresses", warnings included.
answers() {
	prof-symbolize --exe "$@" <addresses 2>&1
}

# assert_same_answers BINARY [OPTION]...: as are in the file "expected".
assert_same_answers() {
	answers "$@" | diff expected - >differences || fail "$(head differences)"
}
