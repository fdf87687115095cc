#!/usr/bin/env bash
# prof-html on a million samples with 100,000 distinct stacks.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

SPEEDSCOPE=${JUDGES:-$ROOT/build/judges}/viewers/node_modules/speedscope/dist/release/index.html
synthesize --samples 1000000 --stacks 100000 --threads 8 >big.samples

measure_best 3 prof-html -o page.html big.samples
row "page of a million samples: written, s" "$WALL" - - "ours <= 2"
row "page of a million samples: size, MB" "$(calculate "$(stat -c %s page.html) / 1e6")" - - "ours < 10"

timed() {
	echo "script \"(async () => { const began = performance.now(); $1; await new Promise(requestAnimationFrame);" \
		"await new Promise(setTimeout); return performance.now() - began })()\""
}
go() {
	timed "location.hash = '$1'; await new Promise(done => addEventListener('hashchange', done))"
}
{
	echo 'script performance.now()'
	for i in 1 2 3; do
		go "range=$((10 * i))..$((10 * i + 60))"
		go ''
		go "search=function$i"
		echo 'press g DOWN DOWN'
		timed "document.querySelector('#graph').dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'}))"
	done
} | "$ROOT/tests/support/browse.py" page.html >milliseconds

if [[ -e $SPEEDSCOPE ]]; then
	prof-fold big.samples >big.folded
	echo "speedscope.loadFileFromBase64('big.folded', '$(base64 -w0 big.folded)')" >load.js
	peer=$("$ROOT/tests/support/browse.py" "$SPEEDSCOPE#localProfilePath=$PWD/load.js" <<-'EOF'
		wait "document.title.includes('big')"
		script performance.now()
	EOF
	)
fi
row "page of a million samples: opened, ms" "$(head -n 1 milliseconds)" "${peer:--}" speedscope "ratio <= 1"
row "page of a million samples: a range, ms" "$(sed -n '2~4p' milliseconds | median)" - - "ours < 100"
row "page of a million samples: a search, ms" "$(sed -n '4~4p' milliseconds | median)" - - "ours < 100"
row "page of a million samples: a zoom, ms" "$(sed -n '5~4p' milliseconds | median)" - - "ours < 100"
