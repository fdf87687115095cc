#!/usr/bin/env bash
# The CPU time that -e heap-peak adds, the recorder's included, and how the recorder's memory grows.
# MEMRAY names a Python that has memray, such as that of conda-forge's package.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

ROUNDS=${ROUNDS:-15}
RECORD=(prof-record -q -e heap-peak -o out.samples)

# added ROUNDS PREFIX... -- COMMAND...: in percent. The median of pairs of runs, with it and without.
added() {
	local rounds=$1 prefix=() plain
	for (( ; ; )); do
		shift
		[[ $1 != -- ]] || break
		prefix+=("$1")
	done
	while ((rounds--)); do
		measure "${@:2}"
		plain=$CPU
		measure "${prefix[@]}" "${@:2}"
		calculate "100 * ($CPU / $plain - 1)"
	done | median
}

# compare WHAT COMMAND...
compare() {
	local ours
	ours=$(added "$ROUNDS" "${RECORD[@]}" -- "${@:2}")
	row "$1: CPU added, %" "$ours" - - 'ours < 5'
	row "$1: the same" "$ours" "$(added 1 heaptrack -o track -- "${@:2}")" heaptrack 'ratio <= 0.1'
}

cc -O2 -g -o churn "$FIXTURES/heap/churn.c"
compare "little but malloc" ./churn 60
row "the same, with the library idle: CPU added, %" \
	"$(added "$ROUNDS" env LD_PRELOAD="$BUILD/lib/profpipe/libprofpipe-heap.so" -- ./churn 60)" - - -

printf '#include <regex>\nbool is_word(const char *text) { return std::regex_match(text, std::regex("a+")); }\n' |
	c++ -E -x c++ -o regex.ii -
compare cc1plus "$(c++ -print-prog-name=cc1plus)" -quiet -fpreprocessed regex.ii -o /dev/null

python=("${MEMRAY:-/usr/bin/python3}" "$FIXTURES/heap/cache.py" 600000)
peer=- goal=-
# shellcheck disable=SC2016
[[ -z ${MEMRAY:-} ]] || goal="ratio <= 0.25" peer=$(added 3 \
	sh -c 'exec "$0" -m memray run -qf --trace-python-allocators -o memray.bin "$@"' -- "${python[@]}")
row "Python with --lang: CPU added, %" "$(added "$ROUNDS" "${RECORD[@]}" --lang auto -- "${python[@]}")" \
	"$peer" memray "$goal"

measure "${RECORD[@]}" --period 16KB ./churn 10
short=$PEAK
measure "${RECORD[@]}" --period 16KB ./churn 100
row "the recorder's memory, for a run 10 times as long: MB" "$PEAK" "$short" "the short run" 'ratio <= 1.2'

for version in 3.9 3.10 3.11 3.12 3.13 3.14 3.15; do
	PROFPIPE_HEAP_SEED=1 "${RECORD[@]}" --period 32KB --lang auto -- \
		"${JUDGES:-$ROOT/build/judges}/python/$version/bin/python3" "$FIXTURES/heap/cache.py" 300000
	row "Python $version: % of the peak that is charged to the function that keeps nothing" \
		"$(prof-fold -q --weight out.samples | awk '{ all += $NF } /;churn/ { its += $NF } END { print 100 * its / all }')" - - -
done

# verdicts PREFIX...: those of Python's own tests, where the python3 on the PATH has them.
verdicts() {
	"$@" python3 -m test -v test_threading test_subprocess test_os 2>&1 </dev/null |
		grep -E '^(FAIL|ERROR|Total tests):' | sort || true
}
if python3 -c 'import test.test_os' 2>/dev/null; then
	verdicts env >without
	row "Python's tests of threading, subprocess and os: verdicts that change" \
		"$(verdicts "${RECORD[@]}" --period 16KB --lang auto -- | diff - without | grep -c '^[<>]')" - - 'ours == 0'
fi
