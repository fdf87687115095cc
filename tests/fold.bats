#!/usr/bin/env bats
# prof-fold. What the tour holds is written out in golden/tour.listing.

load helpers
load stream

TOUR=$GOLDEN/tour.samples

@test "a line has the thread, the functions from the root, and the count" {
	run -0 prof-fold "$TOUR"
	assert_output 'app;[lost] 3
app;[truncated];JS:*fib a:b;Object#each;next_token;[unknown] 1
app;[unsampled] 2
app;main;libfoo.so+0x1a20 1
app;main;libfoo.so+0x4010;[libfoo.so];[unknown] 1
app;main;named_later 1
app;main;parse(char const*);next_token 3
imported 2000
worker 7;main;libfoo.so+0x1a20;schedule 2
worker_7 1'
}

@test "--no-comm leaves the thread out" {
	run -0 prof-fold --no-comm "$TOUR"
	assert_line 'main;parse(char const*);next_token 3'
	assert_line '[unknown] 1'
	run -0 prof-fold --no-comm <(synthesize --stacks 37 --threads 5)
	assert_equal "${#lines[@]}" 37
}

@test "--by-pid and --by-tid keep processes and threads apart" {
	run -0 prof-fold --by-pid "$TOUR"
	assert_line 'app-200;[lost] 3'
	assert_line 'worker 7-100 1'
	run -0 prof-fold --by-tid "$TOUR"
	assert_line 'worker 7-100/101 1'
	run -0 prof-fold --by-pid --no-comm "$TOUR"
	assert_line '200;[lost] 3'
}

@test "equal pids of different recordings stay apart" {
	synthesize --seed 1 --host east --stacks 1 --depth 1 --functions 1 --samples 3 -o a.samples
	synthesize --seed 2 --host west --stacks 1 --depth 1 --functions 1 --samples 4 -o b.samples
	run -0 prof-fold --by-pid a.samples b.samples
	assert_output 'thread0-1000@east#1;function0 3
thread0-1000@west#2;function0 4'
	run -0 prof-fold a.samples b.samples
	assert_output 'thread0;function0 7'
}

@test "--lines adds the place in the source" {
	run -0 prof-fold --lines "$TOUR"
	assert_line 'app;main (main.cc:12);parse(char const*) (main.cc:31);next_token (lexer.h:7) 3'
	assert_line 'app;main (main.cc:12);named_later 1'
}

@test "--annotate marks kernel, inlined and JIT frames" {
	run -0 prof-fold --annotate "$TOUR"
	assert_line 'app;[truncated];JS:*fib a:b_[j];Object#each;next_token_[i];[unknown]_[i] 1'
	assert_line 'app;main;parse(char const*);next_token_[i] 3'
	assert_line 'worker 7;main;libfoo.so+0x1a20;schedule_[k] 2'
}

@test "--weight prints nanoseconds" {
	run -0 prof-fold --weight "$TOUR"
	assert_line 'app;[unsampled] 2100000'
	assert_line 'app;main;parse(char const*);next_token 3000000'
}

@test "the counts are those that jq makes of the samples" {
	synthesize --samples 2000 --stacks 300 --functions 20 --threads 3 --segments 2 -o a.samples
	prof-decode --json a.samples | jq -r '[.comm] + (.frames | reverse | map(.function)) | join(";")' |
		LC_ALL=C sort | uniq -c | awk '{ print $2, $1 }' >expected
	prof-fold a.samples | cmp - expected
}

@test "hostile names stay text, and each line stays one stack" {
	synthesize --hostile --threads 9 --depth 4 --stacks 200 | prof-fold --lines >out.folded
	assert_equal "$(folded_count out.folded)" 1000
	assert_equal "$(awk -F ';' '{ print NF }' out.folded | sort -u)" 5
	LC_ALL=C sort -c out.folded
	iconv -f UTF-8 -t UTF-8 out.folded >/dev/null
	run -1 env LC_ALL=C.UTF-8 grep -P '[\x00-\x1f\x7f-\x9f]|^#| [0-9]+ [0-9]+$' out.folded
	grep -qF 'line\x0abreak' out.folded
	grep -qF 'größe_関数_🔥' out.folded
}

@test "the deepest stack that is allowed comes out whole" {
	run -0 prof-fold --no-comm <(synthesize --depth 16384 --stacks 1 --samples 1)
	assert_equal "$(tr ';' '\n' <<<"$output" | wc -l)" 16384
}

@test "--by-label puts each value at the root, over the stacks that prof-filter gives for it" {
	synthesize --labels 4 -o a.samples
	assert_equal "$(prof-fold --by-label parity a.samples | sed -n 's/^parity=odd;//p')" \
		"$(prof-filter --label parity=odd a.samples | prof-fold)"
	run -0 prof-fold -q --by-label absent "$TOUR"
	assert_line '[no absent];imported 2000'
}

@test "--short merges no two functions" {
	run -0 prof-fold --short <(printf '%s\n' 'List<int>::sum(int);add(int) 2' 'List<int>::sum(int);add(long) 1')
	assert_output $'List::sum;add(int) 2\nList::sum;add(long) 1'
}

@test "the marks of folded input are kept, whichever input comes first" {
	echo 'main;read_[k] 4' >marked.folded
	printf 'app 1 1.0: event:\n\t10 main (/app)\n' >script.txt
	for inputs in 'marked.folded script.txt' 'script.txt marked.folded'; do
		# shellcheck disable=SC2086
		run -0 prof-fold $inputs
		assert_line 'main;read_[k] 4'
	done
}
