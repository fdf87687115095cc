# Loaded by every bats file. Each test runs in an empty folder, with the commands on its PATH.

bats_require_minimum_version 1.5.0
export BATS_LIB_PATH=${BATS_LIB_PATH:-}:/usr/lib/bats:/usr/lib:/usr/local/lib
bats_load_library bats-support
bats_load_library bats-assert

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ROOT BUILD=${BUILD:-$ROOT/build}
export FIXTURES=$ROOT/tests/fixtures SAMPLES=$ROOT/../shared/samples
export JUDGES=${JUDGES:-$ROOT/build/judges} # where the scripts in .ci/judges install
export PATH=$BUILD/bin:$BUILD/tests/tools:$PATH
export BATS_TEST_TIMEOUT=${BATS_TEST_TIMEOUT:-300}
export GOCACHE=${GOCACHE:-$ROOT/build/go-cache}
export CCACHE_DISABLE=1 # some tests are about the compiler's own work
unset DEBUGINFOD_URLS MAKEFLAGS MAKELEVEL MFLAGS

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR/cache
	STARTED=()
	[[ ! -e $BATS_FILE_TMPDIR/skipped ]] || skip "$(<"$BATS_FILE_TMPDIR/skipped")"
}

# prepare COMMAND...: for setup_file, where bats 1.8 cannot skip. If it skips, every test does.
prepare() (
	# shellcheck disable=SC2317 # the command calls it
	skip() {
		echo "$1" >"$BATS_FILE_TMPDIR/skipped"
		exit 0
	}
	"$@"
)

# describe_recording: what a failed test has recorded last, since its files do not outlive the run.
describe_recording() {
	[[ -f out.folded ]] || return 0
	[[ ! -f summary ]] || cat summary
	echo "The heaviest stacks of out.folded end in:"
	awk '{ print $NF, substr($0, length > 200 ? length - 200 : 1) }' out.folded | sort -rn | sed -n 1,30p
}

teardown() {
	local pid
	for pid in "${STARTED[@]}"; do
		kill -KILL "$pid" 2>/dev/null && wait "$pid" 2>/dev/null
	done
	[[ -n $BATS_TEST_COMPLETED ]] || describe_recording
	return 0
}

# start COMMAND...: runs it in the background until the test ends, and sets PID.
# For a program, it returns after the exec: until then, PID is a copy of this shell.
start() {
	"$@" 3>&- &
	PID=$!
	STARTED+=("$PID")
	[[ $(type -t "$1") == file ]] || return 0
	while cmp -s "/proc/$PID/cmdline" "/proc/$$/cmdline"; do :; done
}

# lacking REASON: skips for want of a package. CI installs them all, so there it fails.
lacking() {
	[[ -z ${CI:-} ]] || fail "$1"
	skip "$1"
}

# need PROGRAM...
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || lacking "$program is not installed"
	done
}

need_samples() {
	[[ -d $SAMPLES ]] || skip "the public sample files are not in ../shared/samples"
}

# wait_until COMMAND...: polls for up to a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "still false after a minute: $*" || return
		sleep 0.02
	done
}

# folded_count FILE [RE]: the samples on the lines of folded stacks that match.
folded_count() {
	PATTERN=${2:-} awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { printf "%.0f\n", sum }' "$1"
}

# assert_stacks STACK...: out.folded has each of these, and no whole stack that none of them begins.
# A STACK is 'COMM;FRAME;...'. Frames that no STACK names are passed over, but for [truncated], and
# a function that calls itself counts once.
assert_stacks() {
	local findings
	findings=$(compare_stacks "$@" <out.folded) || fail "$findings"
}

# compare_stacks STACK...: does that for standard input, and prints what is missing or unknown.
compare_stacks() {
	awk -f "$ROOT/tests/support/compare_stacks.awk" <(printf '%s\n' "$@") -
}

# with_tiny_files COMMAND...: no file may grow past 1 KB. That would spoil the counts of make coverage.
with_tiny_files() (
	ulimit -f 1
	GCOV_PREFIX=/dev/null GCOV_ERROR_FILE=/dev/null exec "$@"
)
