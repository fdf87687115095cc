# For the tests of the stream and of the filters.

export GOLDEN=$ROOT/tests/golden

# A timed header with a period of 1000, and one string, thread and frame.
export PRELUDE='HEADER =0100000000000000 +0 +0 0 1000 1 1 "nanoseconds" "" "" "" "" "" 0
STRING "name"
THREAD +1 +1 1 0 =0100000000000000
FRAME 0 0 0'

# assemble LINE...: a plain stream of those records; see assemble.py.
assemble() {
	printf '%s\n' "$@" | "$ROOT/tests/assemble.py"
}

# Equal JSON becomes equal text. jq would round 64-bit numbers.
canonical_json() {
	python3 -m json.tool --json-lines --sort-keys --compact
}

# flip_byte FILE OFFSET
flip_byte() {
	local byte
	byte=$(od -An -tu1 -j "$2" -N 1 "$1")
	printf '%b' "\\x$(printf %02x $((byte ^ 0x55)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# assert_readers_agree FILE [STATUS]
assert_readers_agree() {
	local ours=0 theirs=0
	prof-decode --json "$1" >ours.json || ours=$?
	"$ROOT/examples/read_samples.py" "$1" >theirs.json || theirs=$?
	assert_equal "$ours $theirs" "${2:-0} ${2:-0}"
	assert [ -s ours.json ]
	cmp <(canonical_json <ours.json) <(canonical_json <theirs.json)
}
