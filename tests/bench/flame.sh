#!/usr/bin/env bash
# A flame graph of 100,000 distinct stacks: to write it, and to use it in Chromium.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

synthesize --stacks 100000 --samples 300000 --depth 25 --functions 5000 -o large.samples
measure_best 5 prof-fold large.samples
folding=$WALL
measure_best 5 prof-flame large.samples
row 'flame graph of 100,000 stacks, 25 deep: seconds to write' "$WALL" "$folding" prof-fold 'ours < 1'
row 'flame graph of 100,000 stacks: peak MB' "$PEAK" - - -

# timed CODE: a step that prints the milliseconds from running the code to the next picture.
timed() {
	echo settle
	echo "script \"new Promise(done => { const began = performance.now(); $1;" \
		'requestAnimationFrame(() => setTimeout(() => done(performance.now() - began))); })"'
}

click() {
	timed "$1.dispatchEvent(new MouseEvent('click', {bubbles: true}))"
}

prof-flame -o large.svg large.samples
{
	echo "script \"performance.getEntriesByType('navigation')[0].duration\""
	for label in {2..12}; do
		click "document.querySelectorAll('#boxes text')[$label].previousSibling"
		click "document.querySelector('#reset')"
	done
	for query in function{11..15}; do
		timed "Object.assign(document.querySelector('#search'), {value: '$query'}).dispatchEvent(new Event('input'))"
	done
} | "$ROOT/tests/support/browse.py" large.svg >milliseconds
row 'flame graph of 100,000 stacks: ms to open in Chromium' "$(head -1 milliseconds)" - - -
row 'flame graph of 100,000 stacks: median ms to zoom' "$(sed -n 2,23p milliseconds | median)" - - 'ours < 100'
row 'flame graph of 100,000 stacks: median ms to search' "$(tail -5 milliseconds | median)" - - -
