#!/usr/bin/env bats
# prof-top --live, in a terminal that tmux provides, and prof-top --asm.
# shellcheck disable=SC2016

load helpers
load record
load stream

# AddressSanitizer leaves the stack of a cancelled thread poisoned, and trips over that itself when it
# takes the thread's signal stack down.
export ASAN_OPTIONS=use_sigaltstack=0

setup_file() {
	build_programs
	pick-addresses --stream --count 1000 "$BATS_FILE_TMPDIR/app" |
		prof-symbolize -q --no-cache -o "$BATS_FILE_TMPDIR/app.samples"
}

# in_terminal COMMAND: runs it in a shell, which then compares the terminal's settings.
in_terminal() {
	need tmux
	start tmux -S socket -f /dev/null -D </dev/null
	wait_until test -S socket
	tmux -S socket new-session -d -x 120 -y 30 bash -c \
		'trap : INT; stty -g >before; echo marker; eval "$1"; echo $? >status; stty -g >after; sleep 300' - "$1"
}

screen() { tmux -S socket capture-pane -p; }
shows() { screen | grep -Eq -- "$1"; }
lacks() { ! shows "$1"; }
keys() { tmux -S socket send-keys "$@"; }

assert_restored() {
	wait_until test -s after
	assert_equal "$(<status)" "$1"
	cmp before after
	wait_until shows '^marker'
}

@test "--live follows a running program, with keys to filter, pause and see callers" {
	start app 300
	in_terminal "prof-record -q -p $PID 2>/dev/null | prof-symbolize -q | prof-top --live"
	wait_until shows '> compute'
	keys / e v a l Enter
	# A frame is written line by line, so the screen may have parts of two.
	is_filtered() { screen >seen && grep -q '> evaluate' seen && ! grep -q parse seen; }
	wait_until is_filtered
	keys Enter
	has_relatives() { screen >seen && grep -q 'called by main' seen && grep -q 'calls compute' seen; }
	wait_until has_relatives
	keys Escape
	wait_until shows '> evaluate'
	keys Space
	wait_until shows paused
	screen >paused
	sleep 0.6
	screen | cmp paused -
	keys q
	assert_restored 0
}

@test "--live names the functions of a segment that began during a pause" {
	local name number records writer
	for name in older newer; do
		records=()
		for number in {2..201}; do
			records+=("STRING \"$name$number\"" 'FRAME 0 0 0' "SYMBOLS $number 1 $number 0 0 0 0"
				"SAMPLES 1 1 0 0 0 $((number > 2)) 1 $number +1")
		done
		assemble "$PRELUDE" "${records[@]}" 'FLUSH 2000' 'END 3000 0 200 200000 0 0 0 0' >$name
	done
	mkfifo pipe
	in_terminal 'prof-top --live pipe'
	exec {writer}>pipe
	head -c -1 older >&$writer
	wait_until shows '> older'
	keys Space
	wait_until shows paused
	{ tail -c 1 older && head -c 20 newer; } >&$writer
	sleep 0.5
	keys Space
	wait_until lacks paused
	tail -c +21 newer >&$writer
	exec {writer}>&-
	wait_until shows ^ended
	# A sample of the second segment has not gone to a function of the first, which would lead.
	shows ' 0\.2[0-9]?% .*> '
}

@test "--live sorts by own cost, or by total" {
	printf '%s\n' 'root;hot 3' 'root;cold 1' >in.folded
	in_terminal 'prof-top --live in.folded'
	wait_until shows '> hot'
	keys s
	wait_until shows '> root'
	keys s
	wait_until shows '> hot'
}

@test "--live restores the terminal after Ctrl-C, a signal and bad input" {
	in_terminal "prof-top --live $BATS_FILE_TMPDIR/app.samples"
	wait_until shows '^ended'
	keys C-c
	assert_restored 130
	tmux -S socket kill-server
	rm -f socket after
	in_terminal "sh -c 'echo \$\$ >pid; exec prof-top --live $BATS_FILE_TMPDIR/app.samples'"
	wait_until shows '^ended'
	kill -TERM "$(<pid)"
	assert_restored 143
	tmux -S socket kill-server
	rm -f socket after
	in_terminal "printf 'a;b 1\nbad\n' | prof-top --live"
	assert_restored 2
	shows 'prof-top: .*line 2|:2'
}

@test "--live needs a terminal" {
	run -2 prof-top --live "$BATS_FILE_TMPDIR/app.samples"
	assert_line --index 0 --partial 'needs a terminal'
}

@test "--asm shows objdump's instructions among their lines, and their costs add up" {
	need objdump
	prof-top --asm '^parse$' "$BATS_FILE_TMPDIR/app.samples" >listing
	grep -Eq 'workload.c:[0-9]+ +[^ ]' listing
	objdump -d --no-show-raw-insn "$BATS_FILE_TMPDIR/app" >judge
	local address mnemonic count=0
	while read -r address mnemonic; do
		grep -Eq "^ +$address:.(cs )?${mnemonic:0:2}" judge || fail "objdump has no $mnemonic at $address"
		count=$((count + 1))
	done < <(sed -nE 's/^(.* )?  ([0-9a-f]{4,})  ([a-z]+).*/\2 \3/p' listing)
	((count >= 8))

	# The last share of a line is its total. Each of the 1,000 samples is a tenth of 1%.
	local sum whole
	sum=$(sed -nE 's/^(.* )?([0-9.]+)% .* [0-9a-f]{4,}  [a-z].*/\2/p' listing | awk '{ sum += $1 } END { printf "%.1f", sum }')
	whole=$(sed -nE 's/^(.* )?([0-9.]+)% .* app +parse$/\2/p' listing)
	assert_equal "$sum" "$whole"
}

@test "--asm never shows a binary that has been rebuilt" {
	cp "$BATS_FILE_TMPDIR/app" rebuilt
	pick-addresses --stream --count 1000 "$PWD/rebuilt" | prof-symbolize -q -o out.samples
	mkdir -p "root$PWD" && mv rebuilt "root$PWD"
	cc -O0 -o rebuilt "$ROOT/examples/workload.c"
	run -0 prof-top --asm '^parse$' out.samples
	assert_output --partial 'build id'
	refute_output --partial 'workload.c:'
	run -0 prof-top --asm '^parse$' --sysroot root out.samples
	assert_output --partial 'workload.c:'
}

@test "--asm shows the builds of one path in the order of the input" {
	for level in 0 1; do
		cc -O$level -g -o app "$ROOT/examples/workload.c"
		pick-addresses --stream --count 1000 "$PWD/app" | prof-symbolize -q --no-cache -o $level.samples
	done
	# Only the later build is still there, so the earlier one is a complaint.
	order() {
		prof-top --asm '^parse$' "$@" | grep -Eo 'build id|workload.c:' | uniq | paste -sd,
	}
	for _ in {1..8}; do
		assert_equal "$(order 0.samples 1.samples)" 'build id,workload.c:'
		assert_equal "$(order 1.samples 0.samples)" 'workload.c:,build id'
	done
}
