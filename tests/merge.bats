#!/usr/bin/env bats
# prof-merge.

load helpers
load stream

# recording ID WALL_ORIGIN CLOCK_ORIGIN NAME STEP...: samples of pid 1, the steps apart.
recording() {
	assemble "HEADER =0${1}00000000000000 +$2 +$3 0 1000 1 1 \"nanoseconds\" \"\" \"\" \"\" \"\" \"\" 0" \
		"STRING \"$4\"" "THREAD +1 +1 1 0 =0${1}00000000000000" "SAMPLES 1 1 0 0 0 0 0 ${*:5}" \
		"END 0 0 $(($# - 4)) $((1000 * ($# - 4))) 0 0 0 0"
}

time_line() {
	prof-decode --json | jq -r '"\(.comm)@\(.time_ns)"' | xargs
}

@test "recordings are placed by the wall clock" {
	recording 1 1000 50 a +0 +20 +20 >a.samples
	recording 2 990 7000 b +5 +15 +20 >b.samples
	assert_equal "$(prof-merge a.samples b.samples | time_line)" 'b@5 a@10 b@20 a@30 b@40 a@50'
	assert_equal "$(prof-merge - <(cat b.samples) <a.samples | time_line)" 'b@5 a@10 b@20 a@30 b@40 a@50'
}

@test "files of one recording are placed by its own clock, in whatever order they are named" {
	recording 1 1000 50 early +1 >1.samples
	recording 1 999999 60 late +1 >2.samples
	assert_equal "$(prof-merge 2.samples 1.samples | time_line)" 'early@1 late@11'
	recording 1 5 60 late +1 >2.samples
	assert_equal "$(prof-merge 2.samples 1.samples | time_line)" 'early@1 late@11'
}

@test "perf script text is placed by its timestamps, or beside a recording at its start" {
	printf 'a 1 %s: 1000 cpu-clock:\n' 7.000000010 7.000000030 >a.txt
	printf 'b 1 %s: 1000 cpu-clock:\n' 7.000000000 7.000000020 >b.txt
	assert_equal "$(prof-merge a.txt b.txt | time_line)" 'b@0 a@10 b@20 a@30'
	assert_equal "$(recording 1 1000 50 r +5 | prof-merge a.txt - | time_line)" 'a@0 r@5 a@20'
}

@test "long recordings at different rates come out whole and in time order" {
	synthesize --seed 1 --samples 3000 --threads 5 --segments 3 --depth 2 --mixed -o a.samples
	synthesize --seed 2 --samples 300 --rate 99 --depth 2 -o b.samples
	prof-merge a.samples b.samples -o merged.samples
	assert_equal "$(stat -c %a merged.samples)" 600
	assert_readers_agree merged.samples
	jq .time_ns ours.json | sort -nc
	cmp <(sort ours.json) <(prof-decode --json a.samples b.samples | sort)
	run -0 prof-decode --records merged.samples
	assert_equal "$(grep -c HEADER <<<"$output")" 1
	assert_line --regexp 'HEADER .* rate=0 period=0 .* host="synthetic"'
	assert_line --regexp 'END +duration=3030303000 '
}

@test "equal pids of different hosts, runs and files stay apart" {
	shape=(--stacks 1 --depth 1 --functions 1 --samples 2)
	synthesize "${shape[@]}" --seed 1 --host east -o 1.samples
	synthesize "${shape[@]}" --seed 2 --host east -o 2.samples
	synthesize "${shape[@]}" --seed 3 --host west -o 3.samples
	run -0 prof-fold --by-pid <(prof-merge 1.samples 2.samples | prof-merge - 3.samples)
	assert_equal "$(sed -E 's/#[0-9]//' <<<"$output" | xargs)" \
		'thread0-1000@east;function0 2 thread0-1000@east;function0 2 thread0-1000@west;function0 2'
	recording 0 0 0 a +1 >anonymous.samples
	echo 'a 1/1 1.0: 1000 cpu-clock:' >perf.txt
	for file in anonymous.samples perf.txt; do
		assert_equal "$(prof-merge $file $file | prof-fold --by-pid | xargs)" 'a-1@#1 1 a-1@#2 1'
	done
}

@test "unlike units are refused, unless one side has no samples" {
	synthesize -o cpu.samples
	synthesize --wall -o wall.samples
	echo 'main 1' >counts.folded
	run -2 prof-merge cpu.samples wall.samples -o out.samples
	assert_line --regexp 'cannot combine unlike units: (cpu|wall) time and (cpu|wall) time'
	run -2 prof-merge cpu.samples counts.folded -o out.samples
	assert_line --partial 'unlike units: samples and nanoseconds'
	run -2 prof-merge -o out.samples < <(cat cpu.samples wall.samples)
	refute [ -e out.samples ]
	synthesize --samples 0 | prof-merge - wall.samples | prof-decode --text | grep -c wall-clock: >count
	assert_equal "$(<count)" 1000
}

@test "folded stacks add up" {
	run -0 prof-fold <(prof-merge <(echo 'a;b_[k] 1') <(printf 'a;b_[k] 2\nc 4\n'))
	assert_output $'a;b_[k] 3\nc 4'
}

@test "samples without times, and recordings joined by cat, lose nothing" {
	synthesize --wall --seed 1 -o a.samples
	cat a.samples a.samples >twice.samples
	prof-merge twice.samples "$GOLDEN/tour.samples" -o merged.samples
	cmp <(prof-fold --weight merged.samples) <(prof-fold --weight twice.samples "$GOLDEN/tour.samples")
	assert_equal "$(prof-decode --json merged.samples | grep -c '"time_ns":null')" 1
	prof-decode --records merged.samples | grep -q 'UNKNOWN type=200'
}

@test "one partial input makes the output partial" {
	synthesize --seed 1 -o a.samples
	head -c -20 a.samples >cut.samples
	head -c 3 a.samples >stump.samples
	run -3 prof-merge stump.samples cut.samples a.samples -o out.samples
	run -3 prof-fold out.samples -o out.folded
	assert_equal "$(folded_count out.folded)" 2000
}

@test "more files than there are descriptors can be merged if they follow each other" {
	for second in {100..199}; do
		echo "a 1 $second.0: cycles:" >"$second.txt"
	done
	(ulimit -n 32 && prof-merge ./*.txt -o out.samples)
	assert_equal "$(prof-fold out.samples)" 'a 100'
}
