#!/usr/bin/env bats
# Every filter conserves weight, over seeded recordings of many shapes.
# shellcheck disable=SC2317

load helpers

# each_recording CHECK: runs CHECK on a.samples, with COUNT and WEIGHT as its END records give them.
each_recording() {
	local seed flag flags
	RANDOM=1
	for seed in {1..12}; do
		flags=()
		for flag in --wall --mixed --hostile --unknown; do
			((RANDOM % 3 == 0)) || flags+=("$flag")
		done
		synthesize --seed "$seed" --samples $((1 + RANDOM % 900)) --depth $((1 + RANDOM % 12)) \
			--stacks $((1 + RANDOM % 99)) --functions $((1 + RANDOM % 40)) --rate $((1 + RANDOM % 2000)) \
			--threads $((1 + RANDOM % 9)) --processes $((1 + RANDOM % 3)) --labels $((RANDOM % 4)) \
			--segments $((1 + RANDOM % 3)) "${flags[@]}" -o a.samples
		read -r COUNT WEIGHT < <(prof-decode --records a.samples | awk -F '[ =]+' '
			/^ *[0-9]+ +[0-9]+ END / { count += $(NF - 10); weight += $(NF - 8) }
			END { printf "%.0f %.0f\n", count, weight }')
		echo "seed $seed: ${flags[*]}"
		"$1"
	done
}

# assert_holds TIMES FILE...: the files have all of the recording, that many times.
assert_holds() {
	assert_equal "$(prof-fold -q "${@:2}" | folded_count -)" $(($1 * COUNT))
	assert_equal "$(prof-fold -q --weight "${@:2}" | folded_count -)" $(($1 * WEIGHT))
}

@test "prof-fold conserves weight" {
	check() {
		assert_holds 1 a.samples
		assert_holds 1 --no-comm --lines a.samples
		assert_holds 1 --by-tid --annotate a.samples
	}
	each_recording check
}

@test "prof-decode conserves weight" {
	check() {
		prof-decode a.samples >plain
		assert_holds 1 plain
		prof-decode --text a.samples >text
		assert_holds 1 text
		assert_equal "$(prof-decode --json a.samples | jq -sr '"\(map(.count) | add) \(map(.weight) | add)"')" "$COUNT $WEIGHT"
	}
	each_recording check
}

@test "prof-filter splits weight between opposite conditions, and hides none" {
	# splits OPTION VALUE OPTION VALUE
	splits() {
		prof-filter -q "$1" "$2" a.samples >one
		prof-filter -q "$3" "$4" a.samples >other
		assert_holds 1 one other
	}
	check() {
		splits --focus 'n[12]' --ignore 'n[12]'
		splits --time ..150ms --time 150ms..
		splits --state running --state runnable,blocked
		splits --pid 1000 --pid 1001,1002
		prof-filter --hide '[0-5]' a.samples >hidden
		assert_holds 1 hidden
	}
	each_recording check
}

@test "prof-merge conserves weight" {
	check() {
		prof-decode --text a.samples >text
		prof-pprof a.samples >pprof
		prof-merge -q a.samples text pprof a.samples >merged
		assert_holds 4 merged
	}
	each_recording check
}

@test "prof-pprof conserves weight" {
	check() {
		prof-pprof a.samples >pprof
		assert_holds 1 pprof
	}
	each_recording check
}
