#!/usr/bin/env bats
# The format of profpipe-stream(5): golden files, a second reader, and input that is not whole.
# shellcheck disable=SC2154 # run --separate-stderr sets stderr_lines

load helpers
load stream

# refused MESSAGE RECORD...: a stream with those records after the prelude is an error.
refused() {
	assemble "$PRELUDE" "${@:2}" 'FLUSH 9' >bad.samples
	run -2 --separate-stderr prof-fold bad.samples
	assert_output ''
	assert_equal "${#stderr_lines[@]}" 2
	assert_regex "${stderr_lines[0]}" "^prof-fold: bad.samples: .*offset [0-9]+.*$1"
}

@test "golden files read as they always have" {
	for file in "$GOLDEN"/*.samples; do
		prof-decode --json "$file" | cmp - "${file%.samples}.json"
		prof-fold --by-tid --lines --annotate "$file" | cmp - "${file%.samples}.folded"
	done
}

@test "the golden tour is what its listing says" {
	"$ROOT/tests/assemble.py" <"$GOLDEN/tour.listing" | cmp - "$GOLDEN/tour.samples"
}

@test "the second reader agrees on the golden files" {
	for file in "$GOLDEN"/*.samples; do
		assert_readers_agree "$file"
	done
}

@test "the second reader agrees on synthetic streams" {
	for seed in 1 2 3; do
		synthesize --seed $seed --samples 600 --threads 9 --processes 3 --labels 4 \
			--segments $seed --wall --mixed --hostile --unknown -o $seed.samples
		assert_readers_agree $seed.samples
	done
	cat 1.samples "$GOLDEN/tour.samples" 3.samples 1.samples >joined.samples
	assert_readers_agree joined.samples
	head -c -100 3.samples >cut.samples
	assert_readers_agree cut.samples 3
	synthesize --partial --plain --samples 9 -o partial.samples
	assert_readers_agree partial.samples 3
}

@test "the second reader agrees on a real recording" {
	prof-record -q --max-samples 200 --label kind=real -o raw.samples -- \
		python3 -c 'import time
while time.process_time() < 0.3: pass'
	assert_readers_agree raw.samples
	prof-symbolize -q raw.samples -o named.samples
	assert_readers_agree named.samples
}

@test "zstd turns a stream into a plain one, and a stream may be compressed again" {
	synthesize --segments 2 -o a.samples
	prof-fold a.samples >expected
	zstd -dc a.samples >plain.samples
	assert_equal "$(head -c 5 plain.samples | tail -c 4)" PROF
	prof-fold plain.samples | cmp - expected
	for compress in zstd gzip; do
		$compress <plain.samples | prof-fold | cmp - expected
		$compress <a.samples | prof-fold | cmp - expected
	done
}

@test "streams joined by cat read as the files do" {
	synthesize --seed 1 -o a.samples
	synthesize --seed 2 --plain -o b.samples
	cat a.samples b.samples a.samples | prof-fold >joined
	prof-fold a.samples b.samples a.samples | cmp - joined
	assert_equal "$(folded_count joined)" 3000
}

@test "a stream without samples is valid" {
	synthesize --samples 0 -o none.samples
	for command in prof-fold 'prof-decode --text' 'prof-decode --json'; do
		run -0 bash -c "$command none.samples"
		assert_output ''
	done
	prof-decode none.samples | prof-decode --records >records
	assert_equal "$(awk '{ print $3 }' records | xargs)" 'HEADER FLUSH END'
}

@test "empty input is an error" {
	for command in prof-fold prof-decode; do
		run -2 $command </dev/null
		assert_output "$command: standard input: the input is empty
  Check that the command that was to write it succeeded."
	done
}

@test "a missing file and a folder are errors" {
	run -2 prof-fold absent.samples
	assert_line --index 0 'prof-fold: cannot open absent.samples: No such file or directory'
	run -2 prof-decode .
	assert_line --index 0 'prof-decode: .: cannot read: Is a directory'
}

@test "a cut stream gives its whole blocks, one warning and status 3" {
	for layout in --plain --quiet; do
		synthesize --samples 1100 $layout | head -c -20 >cut.samples
		run -3 --separate-stderr prof-fold cut.samples -o out.folded
		assert_equal "${#stderr_lines[@]}" 2
		assert_regex "${stderr_lines[0]}" '^prof-fold: warning: cut.samples is partial'
		assert_equal "$(folded_count out.folded)" 1000
		grep -qxF '[partial] 0' out.folded
	done
}

@test "what is made from a partial stream is partial too" {
	synthesize | head -c -20 >cut.samples
	run -3 prof-decode cut.samples -o plain.samples
	run -3 prof-fold plain.samples
	run -3 prof-decode --text plain.samples
	assert_line '# [partial]'
}

@test "damage is reported with its offset, and what precedes it can be saved" {
	for layout in --plain --quiet; do
		synthesize --samples 5000 $layout -o a.samples
		flip_byte a.samples $(($(stat -c %s a.samples) / 2))
		run -2 --separate-stderr prof-fold a.samples
		assert_output ''
		assert_regex "${stderr_lines[0]}" '^prof-fold: a.samples: damaged (at|near) offset [1-9]'
		assert_regex "${stderr_lines[1]}" 'prof-decode FILE >saved.samples'
		run -2 bash -c 'prof-decode a.samples >saved.samples'
		run -3 prof-fold saved.samples -o saved.folded
		# Half of the file is whole, in blocks of 250 samples.
		assert_regex "$(folded_count saved.folded)" '^(2000|2250)$'
	done
}

@test "samples that were held back for their order are saved from damage too" {
	assemble "$PRELUDE" 'SAMPLES 1 1 0 0 0 0 1 1 +5 +5' 'FLUSH 0' 'STRING ""' 'FLUSH 0' >a.samples
	run -2 --separate-stderr prof-decode --json a.samples
	assert_equal "${#lines[@]}" 2
	run -2 bash -c 'prof-decode a.samples >saved.samples'
	run -3 prof-fold saved.samples
	assert_line 'name;[unknown] 2'
}

@test "bytes after the end, and a cut stream followed by another, are damage" {
	synthesize -o a.samples
	run -2 prof-fold <(cat a.samples && echo trailer)
	assert_line --partial "damaged at offset $(stat -c %s a.samples): "
	run -2 prof-fold <(head -c -100 a.samples && cat a.samples)
	assert_line --partial 'damaged'
}

@test "a newer version or required record asks for a newer profpipe" {
	run -2 prof-fold <(printf '\x89PROF\r\n\x1a\x02\x00')
	assert_line --partial 'the stream has version 2'
	assert_line --partial 'Use a newer profpipe'
	refused 'unknown, required type 11' '11 0'
}

@test "what the page says must be rejected is" {
	refused 'no record begins here' '0 0'
	refused 'one header' "$PRELUDE"
	refused 'totals are not those' 'SAMPLES 1 1 0 0 0 0 0 +1' 'END 0 0 1 999 0 0 0 0'
	refused "'module' is missing" 'FRAME 0 0'
	refused 'follow its last field' 'FRAME 0 0 0 0'
	refused "'step' is missing" 'SAMPLES 1 1 0 0 0 0 0'
	refused "'frame'" 'SAMPLES 1 1 0 0 0 0 1 2 +1'
	refused "'thread'" 'SAMPLES 0 1 0 0 0 0 0 +1'
	refused "'left'" 'SAMPLES 1 1 0 0 0 1 0 +1'
	refused "'state'" 'SAMPLES 1 4 0 0 0 0 0 +1'
	refused "'flags'" 'SAMPLES 1 1 64 0 0 0 0 +1'
	refused "'flags'" 'FRAME 0 4 0'
	refused "'kind'" 'FRAME 5 0 0'
	refused "'pid'" 'THREAD -2 +1 0 0 =0000000000000000'
	refused "'key'" 'LABELS 1 0 1'
	refused "'text'" 'STRING "a\0b"'
	refused "'horizon'" 'FLUSH 10'
	refused "'step'" 'SAMPLES 1 1 0 0 0 0 0 +0x3fffffffffffffff +1'
	refused '64 bits' 'SAMPLES 1 1 32 0 0 0 0 +1 0xffffffffffffffff +1 1'
}

@test "unlike units are never added up" {
	synthesize -o cpu.samples
	synthesize --wall -o wall.samples
	run -2 prof-fold cpu.samples wall.samples
	assert_line --partial 'cannot combine unlike units: cpu time and wall time'
	synthesize --wall --samples 0 | prof-fold - cpu.samples | cmp - <(prof-fold cpu.samples)
}

@test "a full disk is an error with a remedy" {
	synthesize -o a.samples
	for command in prof-fold prof-decode 'prof-decode --'{text,json,records}; do
		run -2 bash -c "$command a.samples -o /dev/full"
		assert_output --regexp "^prof-[a-z]+: cannot write /dev/full: No space left on device
  Free some space"
	done
}

@test "a failed run leaves an existing output file as it was" {
	synthesize --samples 3000 -o a.samples
	mkdir out
	echo before >out/kept
	for command in prof-fold prof-decode; do
		run -2 $command a.samples absent.samples -o out/kept
		run -2 with_tiny_files bash -c "$command a.samples -o out/kept"
		assert_line --partial 'File too large'
	done
	assert_equal "$(ls -A out) $(<out/kept)" 'kept before'
}
