# Checks that hold for every runtime and version. Each takes the command that runs the fixture.
# shellcheck disable=SC2016 # the dollars are awk's

# shellcheck disable=SC2034
WORK=$FIXTURES/runtimes/work

# A JVM would inline these few instructions, and leave no trace of them.
# shellcheck disable=SC2034,SC2054
CALLS=(-XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Workload::*3' '-XX:CompileCommand=dontinline,Workload::*2')

# attach_to JOB SAMPLES COMMAND...: profiles it as it runs, with the options in OPTIONS.
attach_to() {
	rm -f ready
	start "${@:3}" "$1"
	wait_until test -e ready
	profile --lang auto "${OPTIONS[@]}" -p "$PID" --max-samples "$2"
	kill -KILL "$PID"
}

# Each stop costs the target time, more on a crowded machine, and the low rate keeps that share small.
# The fixtures give each round a random length, so that it cannot keep in step with the samples.
check_split() {
	OPTIONS=(-F "${RATE:-299}")
	attach_to split 5000 "$@"
	local all='sixty|thirty|ten[; ]'
	assert_between "$(folded_share out.folded 'sixty' "$all")" 57 63
	assert_between "$(folded_share out.folded 'thirty' "$all")" 27 33
	assert_between "$(folded_share out.folded 'ten[; ]' "$all")" 7 13
	assert_between "$(folded_share out.folded "$all")" 90 100
	assert_between "$(folded_share out.folded '\[truncated\]')" 0 5
}

# check_turns SAMPLES COMMAND...: each of a1 to c3 may only be called by the one before it.
check_turns() {
	OPTIONS=(-F 4999)
	attach_to turns "$@"
	run -0 awk -F';' '/\[truncated\]/ { next } {
		chain = ""
		for (i = 2; i <= NF; i++)
			if ($i !~ /^block in/ && match($i, /(^|[.:#])[abc][123]( |$)/))
				chain = chain substr($i, RSTART + ($i !~ /^[abc][123]/), 2)
		if (chain !~ /^(a1(a2(a3)?)?|(b1)?(b2(b3)?)?|c1(c2(c3)?)?)$/) print
	}' out.folded
	assert_output ''
	assert_between "$(folded_share out.folded 'a3')" 2 70
	assert_between "$(folded_share out.folded 'b3')" 2 90
}

check_wait() {
	OPTIONS=(--mode wall)
	attach_to wait 20000 "$@"
	prof-filter --state blocked --tid "$(grep . ready || echo "$PID")" symbolized.samples | prof-fold >out.folded
	assert_between "$(folded_share out.folded 'nap[; ]')" 85 100
}

build_java() {
	"$1" -d classes "$FIXTURES/runtimes/Workload.java"
}

# hottest FOLDED REGEX self|total: the functions that match, with their counts, hottest first.
hottest() {
	awk -v pattern="$2" -v kind="$3" '{
		count = $NF; sub(/ [0-9]+$/, ""); depth = split($0, frames, ";"); delete seen
		for (i = kind == "self" ? depth : 2; i <= depth; i++)
			if (frames[i] ~ pattern && !seen[frames[i]]++) sums[frames[i]] += count
	} END { for (name in sums) print sums[name], name }' "$1" | sort -rn
}

# assert_same_hottest REGEX self|total: ranks are noisy, so 8 of the peer's first 10 are among our first 20.
assert_same_hottest() {
	hottest peer.folded "$@" | sed -n 1,10p >peer.hottest
	hottest out.folded "$@" | sed -n 1,20p >our.hottest
	paste peer.hottest our.hottest
	assert_between "$(cut -d' ' -f2 peer.hottest | grep -cFxf <(cut -d' ' -f2 our.hottest))" 8 10
}
