#!/usr/bin/env bats
# Whatever is chosen in the page of prof-html, its numbers are those of prof-filter piped to prof-top.

load helpers
load views

# SEEDS='1 2 3' CASES=100 looks further.
@test "for any range, threads, states, labels and hidden code, every view has the sums of the filters" {
	local seed steps=()
	for seed in ${SEEDS:-1 2}; do
		scenario --random "$seed" >"$seed.samples"
		prof-html -q -o "$seed.html" "$seed.samples"
		steps+=("open $seed.html" "agree_at_random $seed.samples $seed ${CASES:-8}")
	done
	judge "$seed.html" < <(printf '%s\n' "${steps[@]}")
	assert_equal "$(grep -c ' functions, 10 rows' <<<"$output")" $((${#steps[@]} * ${CASES:-8} / 2))
}

@test "a real program: every view agrees, as a range is dragged, reloaded and undone" {
	record_tangle
	prof-html -o page.html tangle.samples
	judge page.html <<-'EOF'
		agree tangle.samples
		press l DOWN DOWN
		agree tangle.samples
		escape
		drag '#ruler' 0.2 0.6
		agree tangle.samples --time
		script "location.hash"
		reload
		agree tangle.samples --time
		back
		agree tangle.samples
	EOF
	assert_line --index 0 --regexp '^[1-9][0-9]* functions, [1-9][0-9]* rows, [0-9]+ calls, [1-9][0-9]* lines'
	assert_line --index 3 --partial 'range='
}

@test "the switches, the menus and the rows of the timeline narrow every view" {
	scenario --random 3 >wall.samples
	prof-html -q -o page.html wall.samples
	judge page.html <<-'EOF'
		resize 1280 1300
		click '[data-key=blocked]'
		agree wall.samples --state=blocked
		escape
		choose '[data-key="label request"]' request=b
		agree wall.samples --label=request=b
		click .condition
		click '#tracks .thread .id' 31
		agree wall.samples --tid=31
		click '#tracks .program .name'
		agree wall.samples --tid=20,30,31
		text .condition
		escape
		press m
		agree wall.samples --own
		press m
		choose '#modules' '[kernel]'
		agree wall.samples '--hide-module=^\[kernel]'
	EOF
	assert_line --index 4 '2 processes of worker'
}

@test "imported, differential and empty profiles" {
	printf 'main;parse 6000\nmain;print 4000\n' >base.folded
	printf 'main;parse 19000\nmain;print 4000\nmain;check 500\n' >new.folded
	prof-pprof "$TOUR" >tour.pb.gz
	prof-html -o folded.html new.folded
	prof-html -q -o pprof.html tour.pb.gz
	prof-html --share --diff base.folded -o diff.html new.folded
	prof-filter --pid 1 -o empty.samples "$TOUR"
	prof-html -o empty.html empty.samples
	judge folded.html <<-'EOF'
		agree new.folded
		open pprof.html
		agree tour.pb.gz
		open diff.html
		agree_on_change base.folded new.folded
		text '#findings'
		open empty.html
		agree empty.samples
	EOF
	assert_line --index 3 --partial parse
	assert_line --index 4 '0 functions, 0 rows'
}
