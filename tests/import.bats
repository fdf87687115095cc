#!/usr/bin/env bats
# prof-import, on what perf records of programs of known behaviour, and on made-up recordings.
# shellcheck disable=SC2016,SC2154

load helpers
load record

SAMPLING=(-q --no-bpf-event -e cpu-clock:u -F 1999)

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	export HOME=$PWD PATH=$PWD:$PATH # perf keeps copies of binaries under HOME
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	cc -O1 -no-pie -fno-omit-frame-pointer -o chain "$FIXTURES/import/chain.c"
	! command -v perf >/dev/null || perf record "${SAMPLING[@]}" --call-graph dwarf -o dwarf.data -- app 0.2
}

perf_record() {
	need perf
	perf record "${SAMPLING[@]}" "$@"
}

use_dwarf_recording() {
	need perf
	cp "$BATS_FILE_TMPDIR/dwarf.data" perf.data
}

import() {
	prof-import -o out.samples "$@" 2>summary || fail "status $?: $(<summary)"
	to_folded out.samples
}

# make_up [--pipe]: writes the perf.data that standard input describes, in which `chain` may run.
make_up() {
	ln -sf "$BATS_FILE_TMPDIR/chain" .
	"$ROOT/tests/support/perf_data.py" perf.data "$@"
}

# gives FOLDED [OPTION]...: perf.data has exactly these stacks and weights.
gives() {
	import "${@:2}" perf.data
	assert_equal "$(prof-fold -q --weight symbolized.samples)" "$1"
}

# has_perfs_totals FILE [EVENT]: out.samples has the number of samples and the sum of periods that perf reads.
has_perfs_totals() {
	local theirs
	theirs=$(perf script -i "$1" -G -F period,event |
		awk -v event="${2:-cpu-clock}" '$2 ~ event { n++; sum += $1 } END { printf "%d %.0f", n, sum }')
	assert_not_equal "$theirs" '0 0'
	prof-filter -q --ignore '^\[lost\]$' -o kept.samples out.samples
	assert_equal "$(prof-fold kept.samples | folded_count -) $(prof-fold -q --weight kept.samples | folded_count -)" "$theirs"
}

# has_app_stacks [FILE]: main() called each of the example's functions that has samples in FILE, and
# nothing else did. A perf that is late loses samples, so perf is asked which functions those are.
has_app_stacks() {
	local stacks
	mapfile -t stacks < <(perf script -i "${1:-perf.data}" -G -F ip,sym |
		awk '$2 ~ /^(parse|evaluate|print)$/ { print "app;main;" $2 }' | sort -u)
	assert_not_equal "${#stacks[@]}" 0
	assert_stacks "${stacks[@]}"
}

@test "DWARF stacks are unwound, with the samples and periods that perf reads" {
	use_dwarf_recording
	import perf.data
	has_app_stacks
	has_perfs_totals perf.data
	mv out.folded expected
	import <(cat perf.data)
	diff expected out.folded
}

@test "the same when compressed, through perf's pipe, or both" {
	perf_record -z --call-graph dwarf -- app 0.1
	import perf.data
	has_app_stacks
	has_perfs_totals perf.data
	for compression in --no-inherit -z; do
		perf_record $compression -o - --call-graph dwarf -- app 0.1 | tee piped.data | import
		has_app_stacks piped.data
		mv out.folded expected
		import piped.data
		diff expected out.folded
	done
}

# The whole recording fits into perf's ring, so perf loses nothing however late it is.
@test "each page fault of a known program has its stack, in every form of recording" {
	need perf
	cc -O2 -fno-optimize-sibling-calls -fno-ipa-cp -o touches "$FIXTURES/import/touches.c"
	local form record=(perf record -q --no-bpf-event -e page-faults:u -c 1 --call-graph 'dwarf,1024')
	"${record[@]}" -o plain -- ./touches
	"${record[@]}" -z -o compressed -- ./touches
	"${record[@]}" -o - -- ./touches >piped
	"${record[@]}" -z -o - -- ./touches >both
	"${record[@]}" --threads -o folder -- ./touches
	for form in plain compressed piped both folder; do
		import $form
		run grep -o 'main;[a-z]*;touch .*' <(prof-fold -q symbolized.samples | LC_ALL=C sort)
		assert_output $'main;evaluate;touch 20\nmain;parse;touch 30\nmain;print;touch 10'
	done
	run -0 prof-report -o report -e page-faults plain
	refute_output --partial ignored
}

@test "the folder of --threads is read, by its own name or by that of its first file" {
	for compression in --no-buildid-cache -z; do
		perf_record --threads $compression --call-graph dwarf -o folder -- sh -c 'app 0.1 & app 0.1; wait'
		import folder
		grep '^app;' out.folded >apps && mv apps out.folded
		has_app_stacks folder
		has_perfs_totals folder
		prof-import -q folder/data | cmp - out.samples
	done
	prof-report -q -o report folder
	prof-fold report/*.samples | diff - <(prof-fold symbolized.samples)
	mkdir alone && cp folder/data alone
	run -2 prof-import -o out.samples alone/data
	assert_line --index 0 --partial 'its samples are in the files data.0 and on'
	truncate -s -5 "$(find folder -name 'data.*' -size +1 | head -n 1)"
	run -3 prof-import -q -o out.samples folder
	assert_output --regexp 'folder: data.[0-9]+: it is cut'
}

@test "a process that was running has its mappings and its name" {
	start app 60
	perf_record --call-graph dwarf -p "$PID" -- app 0.2
	import perf.data
	has_app_stacks
	has_perfs_totals perf.data
}

@test "python's stacks are perf's wherever those reach the root, and at least as many reach it" {
	need /usr/bin/python3
	perf_record --call-graph dwarf,32768 -- /usr/bin/python3 "$FIXTURES/record/mixed.py" 0.3
	prof-import -q perf.data | prof-decode --json >ours.json
	perf script --no-inline -F ip,dso >theirs.txt
	run -0 /usr/bin/python3 "$ROOT/tests/support/judge_import.py" ours.json theirs.txt
}

@test "a file with another build id is never used, and perf's copy is" {
	cc -O2 -g -o app "$ROOT/examples/workload.c"
	perf_record --call-graph dwarf -- ./app 0.1
	import perf.data
	has_app_stacks
	mv out.folded expected
	mkdir -p "root$PWD" && mv app "root$PWD"
	cc -O0 -g -o app "$ROOT/examples/workload.c"
	import perf.data
	has_app_stacks

	HOME=$PWD import perf.data
	assert_regex "$(<summary)" 'app is not the file that was recorded.*--sysroot'
	assert_equal "$(folded_count out.folded ';(main|parse)[; ]')" 0

	# A sysroot that lacks the file does not hide why the one at its own path was refused.
	mkdir empty
	assert_equal "$(HOME=$PWD prof-import --sysroot empty perf.data 2>&1 >/dev/null | grep -o "([^(]*/app [^)]*)")" \
		"($(realpath app) is not the file that was recorded)"

	HOME=$PWD prof-import --sysroot root perf.data | prof-symbolize --sysroot root | prof-fold | diff expected -
}

@test "a chain of frame pointers is marked where the running function has no frame" {
	make_up <<-'END'
		event('cycles')
		app = Program('chain')
		callers = app.returns('inner', 'outer', 'main', 'start')
		sample(USER, app.call('inner', 'leaf'), *callers, period=1)
		sample(USER, app.at('leaf'), *callers, period=2)
		sample(USER, app.at('inner'), *callers[1:], period=4)
		sample(USER, app.at('thief', 1), *callers, period=8)
		sample(USER, app.at('leaf'), callers[0], period=16)
	END
	gives 'app;[truncated];leaf 16
app;[truncated];thief 8
app;start;main;[truncated];inner 4
app;start;main;outer;[truncated];leaf 2
app;start;main;outer;inner 1'
	assert_regex "$(<summary)" '19.4% of the profile is cut above the running function'
	assert_equal "$(prof-decode --json out.samples | jq -r 'select(.truncated | not).weight')" 1
}

@test "on aarch64, the link register gives the caller of a function that has no frame" {
	need aarch64-linux-gnu-gcc
	aarch64-linux-gnu-gcc -O1 -no-pie -fno-omit-frame-pointer -o arm "$FIXTURES/import/chain.c"
	make_up <<-'END'
		machine('aarch64')
		event('cycles', fields=CALLCHAIN | REGISTERS, registers=1 << 30)
		app = Program('arm', 'aarch64-linux-gnu-objdump')
		link, *callers = app.returns('leaf', 'inner', 'outer', 'main', 'start')
		sample(USER, app.at('leaf'), *callers, period=1, rest=words(2, link))
		sample(USER, app.at('leaf'), *callers, period=2, rest=words(0))
		sample(USER, link, *callers, period=4, rest=words(2, link))
	END
	gives 'app;start;main;outer;[truncated];leaf 2
app;start;main;outer;inner 4
app;start;main;outer;inner;leaf 1'
}

@test "without stacks a sample has the running function, and with --user-callchains the kernel's too" {
	make_up <<-'END'
		machine()
		event('plain', fields=0), event('user')
		app = Program('chain')
		sample(ip=app.at('leaf'))
		sample(USER, *app.returns('leaf', 'inner', 'outer', 'main', 'start'), ip=KERNEL_TEXT, of=2)
	END
	gives 'app;leaf 1000'
	gives 'app;start;main;outer;inner;[kernel.kallsyms] 1000' --event user
}

@test "an LBR call stack gives the callers, whatever frame pointers say" {
	make_up <<-'END'
		machine()
		event('cycles', fields=CALLCHAIN | BRANCHES, branches=1 << 17 | 1 << 11 | 1)
		event('jumps', fields=CALLCHAIN | BRANCHES, branches=1 << 3)
		app = Program('chain')
		def calls(*names):
		    return [word for to, by in zip(names, names[1:]) for word in (app.call(by, to), app.at(to), 0)]
		whole = calls('leaf', 'inner', 'outer', 'main', 'start')
		sample(USER, app.at('leaf'), 0x1234, period=1, rest=words(4, 0, *whole))
		sample(KERNEL, KERNEL_TEXT, period=2, rest=words(4, 0, *whole))
		sample(USER, app.at('leaf'), period=4, rest=words(2, 0, *whole[:6]))
		sample(USER, app.at('leaf'), of=2, rest=words(4, *whole))
	END
	gives 'app;[truncated];outer;inner;leaf 4
app;start;main;outer;inner;leaf 1
app;start;main;outer;inner;leaf;[kernel.kallsyms] 2'
	assert_regex "$(<summary)" "57.1% of the profile is cut where the processor's record of calls ends"
	gives 'app;[truncated];leaf 1000' --event jumps
}

@test "deferred user frames join their samples, from whichever ring and however late" {
	make_up <<-'END'
		machine()
		event('cycles')
		app = Program('chain')
		def frames(cookie, *names, time=None):
		    chain = app.returns(*names, 'main', 'start')
		    record(22, words(cookie, len(chain), *chain), time=time)
		frames(11, 'inner', 'outer', time=9000)
		sample(KERNEL, KERNEL_TEXT, DEFERRED, 11, period=1, time=8000)
		clock[0] = 10000
		sample(KERNEL, KERNEL_TEXT, DEFERRED, 12, period=2)
		sample(KERNEL, KERNEL_TEXT, DEFERRED, 12, period=4)
		for cookie in range(100, 3100):
		    sample(DEFERRED, cookie, ip=app.at('main'), period=1)
		    frames(cookie, 'outer')
		    end_round()
		frames(12, 'leaf', 'inner', 'outer')
		sample(KERNEL, KERNEL_TEXT, DEFERRED, 13, period=8)
	END
	gives 'app;[truncated];[kernel.kallsyms] 8
app;start;main 3000
app;start;main;outer;[kernel.kallsyms] 1
app;start;main;outer;inner;[kernel.kallsyms] 6'
}

@test "each member of a group has the counts that perf reads for it" {
	need perf
	perf record -q --no-bpf-event -e '{cpu-clock:u,page-faults:u}:S' -c 200000 -- python3 -c 'bytearray(20 << 20)'
	for event in cpu-clock page-faults; do
		import --event $event perf.data
		has_perfs_totals perf.data $event
	done
	run -0 prof-decode --records out.samples
	assert_line --regexp 'unit="faults" event="page-faults"'
}

@test "the counts of a single event are read too, past its times and its losses" {
	make_up <<-'END'
		event('cycles', fields=READ, read_format=1 | 2 | 4 | 16)
		app = Program('chain')
		for function, count in ('leaf', 10), ('inner', 10), ('outer', 35):
		    sample(ip=app.at(function), counts=(count, 900, 800, 1, 0))
	END
	gives $'app;leaf 10\napp;outer 25'
}

@test "the first event that has samples is taken, and an exact name wins over a near one" {
	for format in --file --pipe; do
		make_up $format <<-'END'
			event('dummy:u', 1, 9), event('major-faults', 1, 6)
			names = 'cycles:u', 'cycles', 'cycles', 'cpu_core/instructions/', 'cpu_atom/instructions/', None
			ids = [event(name, config=config) for name, config in zip(names, (0, 0, 0, 1, 1, 4))]
			app = Program('chain')
			for of in reversed(ids):
			    sample(USER, app.at('leaf'), of=of, period=1 << of - 3)
		END
		gives 'app;[truncated];leaf 1'
		assert_regex "$(<summary)" 'took cycles:u; --event chooses among cycles:u, cycles, cycles#2, cpu_core.*, branches'
		prof-import -q < <(cat perf.data) | cmp - out.samples
		for case in cycles=2 cycles#2=4 cpu-cycles=1 instructions=24 cpu_atom/instructions/=16 branch-instructions=32; do
			gives "app;[truncated];leaf ${case#*=}" --event "${case%=*}"
		done
		run -2 prof-import --event major-faults -o none.samples perf.data
		assert_line --index 0 --partial 'its event major-faults has no samples'
		run -2 prof-import --event cs -o none.samples perf.data
		assert_line --index 1 --partial 'It has: major-faults, cycles:u, cycles,'
		assert [ ! -e none.samples ]
	done
}

@test "a recording without samples says so, and one that has only a hardware trace is refused" {
	make_up <<<"event('cycles'); name_thread('app')"
	gives ''
	assert_regex "$(<summary)" 'the recording has no samples'
	make_up <<<"event('intel_pt//', 8); add(70, words(1)); name_thread('app')"
	run -2 prof-import -o none.samples perf.data
	assert_line --index 1 --partial 'perf inject --itrace'
}

@test "lost samples count once, for the event that lost them" {
	make_up <<-'END'
		event('cycles'), event('instructions', config=1)
		app = Program('chain')
		sample(USER, app.at('leaf'), period=10), sample(USER, app.at('leaf'), of=2)
		record(2, words(1, 100))  # from a full ring
		record(13, words(2)), record(13, words(4), of=2)  # by the processor
		record(13, words(8), misc=1 << 15)  # on purpose, by a filter
		record(13, words(150), time=0)  # perf's total for the ring
	END
	gives $'[lost] 1520\napp;[truncated];leaf 10'
	assert_equal "$(folded_count out.folded lost)" 152
	assert_regex "$(<summary)" 'perf lost 156 of its samples, 152 of them of cycles'
}

@test "the idle task keeps its name and its kernel stacks" {
	make_up <<-'END'
		machine()
		event('cycles')
		mapping('[kernel.kallsyms]_text', KERNEL_TEXT, 1 << 24, KERNEL_TEXT)
		sample(KERNEL, KERNEL_TEXT, pid=0, period=1)
		name_thread('outside', 0), end_thread(0)
		sample(KERNEL, KERNEL_TEXT, pid=9, tid=0, period=2)
		sample(KERNEL, KERNEL_TEXT, pid=0, period=4, time=5 * 10**9)
	END
	gives $'[kernel.kallsyms] 2\nswapper;[kernel.kallsyms] 5'
}

@test "off-CPU time is waiting, in the stacks of threads that have long ended" {
	for raw in False True; do
		make_up <<-END
			event('cycles'), event('offcpu-time', 1, 10, RAW if $raw else CALLCHAIN)
			app = Program('chain')
			chain = [USER, *app.returns('leaf', 'inner', 'outer', 'main', 'start')]
			end_thread()
			sample(KERNEL, KERNEL_TEXT, pid=0, time=5 * 10**9)
			if $raw:
			    data = struct.pack('<ii', PID, PID) + words(3 * 10**9, len(chain), *chain, 0) + bytes(4)
			    sample(ip=0, of=2, pid=0, period=1, time=-1 << 32, rest=struct.pack('<I', len(data)) + data)
			else:
			    sample(*chain, of=2, period=3 * 10**9, time=-1 << 32)
		END
		gives 'app;start;main;outer;inner 3000000000' --event offcpu-time
		assert_equal "$(prof-decode --json out.samples | jq -c '[.state, .unit, .time_ns]')" '["blocked","nanoseconds",null]'
	done
}

@test "kernel code is in its module, and is named only where perf's list of symbols still holds" {
	mkdir -p cache/.build-id/ab/"$(printf 'ab%.0s' {1..19})"
	printf '%b\n' 'ffffffff81000000 T _text' 'ffffffff81001000 T schedule' 'ffffffffc0400000 t tune\t[radio_fm]' \
		>"$(echo cache/.build-id/ab/*)/kallsyms"
	for case in '0 tune' '0x200000 [radio_fm]'; do
		make_up <<-END
			machine(kernel_id=b'\xab' * 20)
			event('cycles')
			start = KERNEL_TEXT + ${case% *}
			mapping('[kernel.kallsyms]_text', start, 1 << 24, start)
			mapping('/lib/modules/6.1.0/radio-fm.ko.xz', 0xffffffffc0400000, 0x2000)
			record(17, words(0xffffffffc0500000) + struct.pack('<IHH', 64, 1, 0) + text('bpf_prog_filter'))
			sample(KERNEL, 0xffffffffc0500010, 0xffffffffc0400010, start + 0x1010, pid=0)
		END
		PERF_BUILDID_DIR=cache gives "swapper;schedule;${case#* };bpf_prog_filter 1000"
		assert_equal "$(prof-decode --json out.samples | jq -c '[.frames[].module]')" '["[bpf]","[radio_fm]","[kernel.kallsyms]"]'
	done
}

@test "a jitdump file names code as it was at the time of each sample" {
	make_up <<-'END'
		def load(time, name):
		    body = words(time) + struct.pack('<II', PID, PID) + words(0x7000, 0x7000, 16, time) + text(name)
		    return struct.pack('<II', 0, 8 + len(body)) + body
		with open('jit-7.dump', 'wb') as dump:
		    dump.write(struct.pack('<6IQQ', 0x4A695444, 1, 40, 62, 0, PID, 0, 0) + load(10**4, 'first') + load(10**6, 'second'))
		event('cycles', fields=0, clockid=1)
		mapping(os.path.abspath('jit-7.dump'), 0x1000, 0x1000), mapping('//anon', 0x7000, 0x1000)
		sample(ip=0x7004, period=1, time=10**5), sample(ip=0x7004, period=2, time=10**7)
	END
	gives $'first 1\nsecond 2'
	mkdir -p "root$PWD" && mv jit-7.dump "root$PWD"
	gives $'first 1\nsecond 2' --sysroot root
}

@test "node's jitdump file gives the names that perf inject gives" {
	need node
	perf_record -k mono -- node --perf-prof -e 'function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2) }
		while (process.cpuUsage().user < 150000) fib(25)'
	import perf.data
	perf inject --jit -i perf.data -o injected.data
	theirs=$(perf script -i injected.data -F ip,sym | grep -c '[*^~+:]fib ')
	assert_equal "$(folded_count out.folded '[*^~+:]fib ')" "$theirs"
}

@test "the public files have the totals that perf report gives" {
	need_samples
	# tally NAME FILTER [OPTION]...: the samples for each value of that jq expression.
	tally() {
		prof-import -q "${@:3}" "$SAMPLES/perf-data/perf.data.$1" | prof-decode --json |
			jq -rs "map({ key: ($2), count }) | group_by(.key) | map(\"\(.[0].key) \(map(.count) | add)\") | join(\", \")"
	}
	local kind='if .frames[0].function == "[lost]" then "lost" else "kept" end'
	assert_equal "$(tally callgraph-3.8 '.frames[0] | select(.kind == "kernel").module')" \
		'[ath9k] 6, [ath9k_hw] 1, [cfg80211] 1, [kernel.kallsyms] 646, [mac80211] 4'
	assert_equal "$(tally callgraph-3.8 '.comm | select(. == "swapper")')" 'swapper 410'
	assert_equal "$(tally intel_pt-4.14 .unit)" 'cycles 15'
	assert_equal "$(tally lost_samples-4.4 "$kind")" 'kept 97, lost 1'
	assert_equal "$(tally lost_samples-4.4 "$kind" --event branches)" 'kept 14, lost 1'
	assert_equal "$(tally piped.lost_samples-4.4 "$kind")" 'kept 98'
	assert_equal "$(tally piped.lost_samples-4.4 "$kind" --event instructions)" 'kept 79, lost 1'
	assert_equal "$(tally piped.lost_samples-4.4 "$kind" --event branches)" 'kept 14, lost 1'
}

@test "what precedes a cut or damage is kept, with status 3" {
	make_up --pipe <<<"event('cycles'); name_thread('app'); [sample(KERNEL, KERNEL_TEXT) for _ in range(10)]"
	head -c -100 perf.data >cut.data # a sample takes 72 bytes
	run -3 prof-import -q -o out.samples cut.data
	assert_output --regexp 'cut.data: it is cut'
	run -3 prof-fold -o out.folded out.samples
	assert_equal "$(folded_count out.folded)" 8

	run -3 prof-import -q -o out.samples <(cat perf.data && head -c 8 /dev/zero)
	assert_output --partial 'it is damaged'
	run -3 prof-import -q -o out.samples <(cat perf.data && tail -c +17 perf.data)
	assert_output --partial 'another recording begins within it'

	use_dwarf_recording
	truncate -s -100 perf.data
	run -3 prof-import -q -o out.samples perf.data
	assert_output --partial 'it is cut, or perf was killed'
}

@test "other input is refused by name" {
	run -2 prof-import -o out.samples <<<'2ELIFREP and the rest'
	assert_line --index 0 --partial big-endian
	run -2 prof-import -o out.samples <<<'main;work 1'
	assert_line --index 0 'prof-import: standard input: it is no perf.data'
	make_up --pipe <<<'end_round()'
	run -2 prof-import -o out.samples perf.data
	assert_line --index 0 --partial 'it has no event that takes samples'
	run -2 prof-import -o out.samples </dev/null
	assert [ ! -e out.samples ]
}

@test "prof-report runs it, and the filters name it" {
	use_dwarf_recording
	import perf.data
	prof-report -q -o report perf.data
	prof-fold report/*.samples | diff out.folded -
	run -2 prof-fold perf.data
	assert_line --index 1 --partial 'prof-import perf.data'
}

@test "on a pipe, it outlasts one Ctrl-C and finishes the stream" {
	make_up --pipe <<<"event('cycles'); name_thread('app'); sample(KERNEL, 1 << 63)"
	mkfifo pipe
	start env --default-signal=INT prof-import -q -o out.samples pipe
	exec {writer}>pipe
	kill -INT "$PID"
	cat perf.data >&$writer
	exec {writer}>&-
	wait "$PID"
	assert_equal "$(prof-fold out.samples)" 'app;[kernel.kallsyms] 1'
}

@test "it waits for a pipe that is non-blocking" {
	make_up --pipe <<<"event('cycles'); name_thread('app'); sample(KERNEL, 1 << 63)"
	python3 - <<-'END'
		import os, subprocess, time
		reader, writer = os.pipe()
		os.set_blocking(reader, False)
		child = subprocess.Popen(['prof-import', '-q', '-o', 'out.samples'], stdin=reader)
		while open(f'/proc/{child.pid}/stat').read().split()[2] not in 'SZ':
		    time.sleep(0.01)
		os.write(writer, open('perf.data', 'rb').read())
		os.close(writer)
		assert child.wait() == 0
	END
	assert_equal "$(prof-fold out.samples)" 'app;[kernel.kallsyms] 1'
}
