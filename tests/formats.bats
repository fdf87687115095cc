#!/usr/bin/env bats
# Folded stacks, perf script text and pprof as input.
# shellcheck disable=SC2154 # run --separate-stderr sets stderr

load helpers
load record
load stream

PERF=$FIXTURES/formats/perf.txt
export GOCACHE=${GOCACHE:-$BUILD/go-cache}

# reads_as TEXT FOLDED [OPTION]...: TEXT has backslash escapes.
reads_as() {
	run -0 --separate-stderr prof-fold "${@:3}" < <(printf '%b' "$1")
	assert_output "$2"
}

# is_refused TEXT MESSAGE [OPTION]...
is_refused() {
	run -2 prof-fold "${@:3}" < <(printf '%b' "$1")
	assert_line --index 0 --partial "$2"
	assert_equal "${#lines[@]}" 2
}

# What stackcollapse-perf.pl does to names. It cuts them at a parenthesis, but keeps their mark.
damage_names() {
	perl -ne '($stack, $count) = /(.*) (\d+)$/; @names = split /;/, $stack;
		for (@names) {
			$mark = s/(_\[[kj]\])$// ? $1 : "";
			s/\((?!anonymous namespace\)).*//; tr/"\x27//d; s/^L// if m{/};
			$_ .= $mark;
		}
		$sums{join ";", @names} += $count;
		END { print "$_ $sums{$_}\n" for keys %sums }' | LC_ALL=C sort
}

@test "folded to folded is the identity on sorted input" {
	LC_ALL=C sort >in.folded <<-'END'
		main 0
		main;a b;operator()(int, char const*) 18446744073709551000
		main;größe;sys_read_[k];leaf_[i];js_[j];waker_[w] 3
		main;worker 7 100
		thread;[truncated];back\slash 5
	END
	prof-fold in.folded | cmp - in.folded
	prof-filter in.folded | prof-decode | prof-fold | cmp - in.folded
	synthesize --hostile --mixed --threads 9 | prof-fold --annotate --lines >made.folded
	prof-fold made.folded | cmp - made.folded
}

@test "folded marks and markers mean what they do in a stream" {
	run -0 jq -c '[.truncated, .count, .unit, (.frames[] | [.function, .kind, .inlined])]' \
		<(prof-decode --json <<<'app;[truncated];i_[i];j_[j];k_[k] 4')
	assert_output '[true,4,"samples",["k","kernel",false],["j","jit",false],["i","native",true],["[truncated]","marker",false],["app","native",false]]'
}

@test "fractions are rounded so that their sum holds, and that is said" {
	reads_as 'a 0.4\nb 0.4\nc 2.2\nd 1e3\n' $'a 0\nb 1\nc 2\nd 1000'
	assert_regex "$stderr" 'rounded'
	reads_as 'a 2.0\n' 'a 2'
	assert_equal "$stderr" ''
}

@test "two counts on every line are pointed out" {
	reads_as 'a 1 2\nb 3 4\n' $'a 1 2\nb 3 4'
	assert_regex "$stderr" 'each line ends in two numbers'
}

@test "a line that cannot be read is an error with its number" {
	is_refused 'a 1\n\n# note\nb;c\n' 'standard input: line 4: it does not end in a count'
	is_refused 'hello world\n' 'line 1: it does not end in a count'
	is_refused 'a 1\nb 1,000\n' 'line 2: it does not end in a count'
	is_refused 'a 1\nb -1\n' 'line 2: its count is negative'
	is_refused 'a 99999999999999999999\n' 'line 1: its count is negative or too large'
	is_refused 'a 1\n17\n' 'line 2: it has a count but no stack'
	is_refused 'a 1\rb 2\r' 'line 1: it has a carriage return'
	is_refused 'a 1\nb\0 2\n' 'line 2: it has a zero byte' --from folded
	is_refused 'a 1 1.0: e:\n\t1 f (/m)\nWarning: lost\n' 'line 3: it is neither a sample nor a frame'
	is_refused 'a 1 1.0: e:\n\t1 f (/m)\nlost chunks 3\n' 'line 3: it lacks the fields'
	is_refused '\n\t1 f (/m)\n' 'line 2: a frame comes before any sample'
	is_refused 'a 1 1.0: 5 e:\na 1 1.0: e:\n' 'line 2: only some samples of its event have a period'
}

@test "files as people save them give the same result as clean ones" {
	prof-fold -q "$PERF" >clean.folded
	for file in "$PERF" clean.folded; do
		prof-decode -q --json "$file" >expected
		for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 'G' '1s/^/\n \n/' 's/$/ \t/' 'i# a comment' \
			's/\t/        /' '/^$/d'; do
			sed "$edit" "$file" | prof-decode -q --json | cmp - expected
		done
		printf %s "$(<"$file")" | prof-decode -q --json | cmp - expected
		gzip <"$file" | prof-decode -q --json | cmp - expected
		zstd <"$file" | prof-decode -q --json | cmp - expected
	done
}

@test "compressed text that is cut is partial, with no broken line or stack" {
	synthesize --samples 5000 --stacks 5000 -o a.samples
	prof-fold a.samples >whole.folded
	prof-decode --text a.samples >whole.txt
	for file in whole.folded whole.txt; do
		gzip <$file | head -c 20000 >cut.gz
		run -3 prof-fold cut.gz -o cut.folded
		assert_not_equal "$(folded_count cut.folded)" 0
		assert_equal "$(grep -vxFf whole.folded cut.folded)" '[partial] 0'
	done
}

@test "the marks of partial input are recognised in every format" {
	synthesize --partial -o a.samples
	for command in prof-fold 'prof-decode --text' prof-pprof; do
		run -3 bash -c "$command a.samples >converted"
		run -3 prof-fold converted -o out.folded
		assert_equal "$(folded_count out.folded)" 1000
		assert_equal "$(grep -cF '[partial]' out.folded)" 1
	done
}

@test "what is no profile is named, with what to do" {
	printf 'PERFILE2h\0\0\0' >perf.data
	run -2 prof-fold perf.data
	assert_line --index 1 --partial 'perf script -i perf.data'
	is_refused '\xff\xfea\0 \0001\0' 'UTF-16'
	is_refused '\x7fELF\x02\x01\x01\0\0\0' 'not a profile'
	is_refused ' \n\n' 'the input is empty'
}

@test "formats that are not read are named" {
	is_refused '\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10\x27' "CPU profile in pprof's legacy format"
	is_refused 'heap profile: 1: 8 [1: 8] @ heap/1048576\n1: 8 [1: 8] @ 0x1\n' "heap profile in pprof's legacy"
	is_refused '--- mutex:\ncycles/second=1000\n' "mutex profile in pprof's legacy"
	is_refused '--- contention:\r\ncycles/second=1000\r\n' "contention profile in pprof's legacy"
	is_refused 'goroutine profile: total 4\n' "one of Go's text dumps"
	is_refused '\xef\xbb\xbfthreadcreate profile: total 7\r\n6 @\r\n' "one of Go's text dumps"
	is_refused 'goroutine 1 [running]:\nmain.main()\n\t/a.go:5 +0x1\n' "one of Go's text dumps"
	is_refused 'go 1.19 trace\0\0\0' 'an execution trace of Go'
	is_refused '```json\n{"nodes":[]}\n' 'a code fence of Markdown'
	is_refused '// saved today\n{"nodes":[]}\n' 'JSON with comments'
	is_refused 'PERFILE2h\0\0\0' "perf's own binary format"
	assert_line --partial 'prof-import'
	reads_as '{main};goroutine profile 4\n' '{main};goroutine profile 4'
}

@test "a folded line without a stack may stand anywhere" {
	local expected
	expected=$(prof-fold --from folded <<<$'a;b 10\n 5\nc 3')
	assert_equal "$(folded_count - <<<"$expected")" 18
	for text in ' 5\na;b 10\nc 3' 'a;b 10\n 5\nc 3' 'a;b 10\r\n 5.0\r\nc 3' ' 2\n 3\na;b 10\nc 3'; do
		reads_as "$text" "$expected"
	done
}

@test "perf script: an event is one, whichever kind of core counts it" {
	local names text
	for names in 'cpu_core/cycles/ cpu_atom/cycles/' 'cpu_core/cycles/P cpu_atom/cycles/P' \
		'cpu_core/cycles:Pu/ cpu_atom/cycles:Pu/' 'armv8_cortex_a53/cycles/u armv8_cortex_a72/cycles/u'; do
		text="a 1 1.0: 5 ${names% *}:\n\t1 f (/m)\n\na 1 2.0: 7 ${names#* }:\n\t1 g (/m)\n"
		reads_as "$text" $'a;f 5\na;g 7' --weight
		assert_equal "$stderr" ''
		reads_as "$text" $'a;f 5\na;g 7' --weight --event cycles
		reads_as "$text" 'a;g 7' --weight --event "${names#* }"
	done
	reads_as 'a 1 1.0: 5 cycles:u:\n\t1 f (/m)\n\na 1 2.0: 7 cycles:k:\n\t1 g (/m)\n' 'a;f 1'
	reads_as 'a 1 1.0: 5 raw 0x1a8:\n\t1 f (/m)\n\na 1 2.0: 7 raw 0x3c:\n\t1 g (/m)\n' 'a;g 7' \
		--weight --event 'raw 0x3c'
	run -0 prof-decode --json <<<'a 1 1.0: 5 cpu-clock/period=5/u:'
	assert_output --partial '"unit":"nanoseconds"'
}

@test "perf script: fields that need other hardware, or a newer perf, change nothing" {
	local head='app 8 5.25: 9 cycles:' frame='           4005b1 f+0x5 (/m)'
	for tail in ' 0x4/0x5/P/-/-/0  0x6/0x7/M/-/-/12' ' f+0x1/g+0x2/P/-/-/0/COND' $' \t IPC: 0.50 (1/2)' \
		'       1a2b3c4d0 4K 2M'; do
		reads_as "$head $frame$tail\n" 'app;f 1'
		reads_as "$head\n\t$frame\n$tail\n$head\n\t$frame\n" 'app;f 2'
	done
	reads_as "$head prev_comm=a b: 12 ==> next_prio=120 ffffffff81a2b3c4 schedule+0x1 ([kernel.kallsyms])\n" 'app;schedule 1'
	reads_as "$head\n\t$frame\n\n\tf+5:\n\t00000000004005b1\tinsn: 75 f0\t# PRED\n" 'app;f 1'
	reads_as "$head\n\t1 [unknown] (/lib/m.so+0x1a)\n" 'app;[m.so] 1'
}

@test "perf script: no choice of fields changes the stacks of a real recording" {
	need perf
	local chain fields
	cc -O1 -g -fno-omit-frame-pointer -o app "$ROOT/examples/workload.c"
	# With --show-round-events perf does not sort, and would misname a target that has changed CPUs.
	taskset -p -c "$(first_cpu)" "$BASHPID"
	for chain in -g --no-inherit; do
		perf record -q -N -o perf.data -e cpu-clock:u -F 499 -k CLOCK_MONOTONIC $chain --sample-cpu -d -W \
			--phys-data --data-page-size --code-page-size --intr-regs=sp --user-regs=sp -- ./app 0.05 ||
			lacking 'perf cannot record here'
		perf script --no-inline | prof-fold >expected
		assert_equal "$(folded_count expected '^app[; ]')" "$(perf script -G -F tid | wc -l)"
		for fields in +misc,+tod,+addr,+data_src,+weight,+ins_lat +iregs,+uregs,+insn,+insnlen \
			+phys_addr +phys_addr,+data_page_size,+code_page_size +srcline,+insn +srccode \
			comm,ip,sym,dso comm,tid,ip,sym,dso,insn comm,misc,time,addr,ip,sym,dso \
			comm,event,weight,ip,sym,dso comm,tid,misc,period,ip,sym,dso comm,cpu,tod,ip,sym,dso; do
			perf script --no-inline --show-round-events -F "$fields" >text
			prof-fold text | diff expected - || fail "with -F $fields and $chain"
		done
	done
}

@test "pprof: frames are dropped and units are scaled as go tool pprof does it" {
	need go
	"$FIXTURES/formats/pruned.py" >pruned.pb
	run -0 prof-fold pruned.pb
	assert_output $'main 1024\nmain;load 6144\nmain;tc_kept 8192\nmalloc;start 16384'
	diff <(go tool pprof -traces -unit B pruned.pb |
		awk '/^-/ { if (stack) sums[stack] += size; stack = ""; body = 1; next }
			body && NF == 2 { size = $1 + 0 } body { stack = $NF (stack ? ";" stack : "") }
			END { for (stack in sums) print stack, sums[stack] }' | LC_ALL=C sort) - <<<"$output"
	run -0 prof-top pruned.pb
	assert_line --index 0 --partial '31.0 KiB'
}

@test "--from overrides what the content looks like" {
	reads_as 'worker 7\n' 'worker 7'
	reads_as 'worker 7\n' 'worker 1' --from perf
	is_refused 'a 1 1.0: e:\n' 'line 1: it does not end in a count' --from folded
	is_refused 'main 1\n' 'not a sample stream' --from stream
	is_refused 'main 1\n' 'bad pprof profile' --from pprof
}

@test "perf script: names with spaces, parentheses and offsets stay whole" {
	run -0 --separate-stderr prof-fold --annotate --weight --by-tid "$PERF"
	assert_output 'Web Content 2-10/11;main;std::vector<int>::at(unsigned long) const;check_[i];operator+ 1000
Web Content 2-10/11;main;write;ext4_write_[k];[nf_tables]_[k];memcpy_[k] 2000
_1 worker-10/12;[libc.so.6];[unknown] 3000
java-20/20;outer_[i];Lcom/Foo:::run_[j];JS:~f (a b.js:3)_[j] 4000'
}

@test "perf script: inlined functions belong to the frame at their address" {
	run -0 jq -c 'select(.weight == 1000) | [.time_ns, .pid, .tid, .host, .unit, (.frames[] | [.module, .inlined])]' \
		<(prof-decode -q --json "$PERF")
	assert_output '[0,10,11,"example","cycles",["/opt/my app (v2)/lib.so (deleted)",false],["/opt/smile :)/app",true],["/opt/smile :)/app",false],["/opt/smile :)/app",false]]'
}

@test "perf script: each field is optional" {
	for line in 'my app 7/8 [001] 5.25: 9 cycles:u:' 'my app 7/8 5.25: cycles:' 'my app 8 [001] cycles:' \
		'my app 8 9 cycles:' 'my app 8 5.250000001:' 'my app 5.25: 9' 'my app 7/8' 'my app [001] 5.25:' \
		'my app cycles:' 'my app' 'my app 8 [001] 5.25: sched:sched_switch: prev_comm=x a: 1.5: = 0'; do
		reads_as "$line \n\t  4005b1 leaf+0x5 (/m)\n\t  4005c0 main\n\n" 'my app;main;leaf 1'
	done
	reads_as '  my app 8 5.25: 9 cycles:  4005b1 f(int)+0x5 (/m)\n  dd 9 5.5: 9 cycles:  12 g (/m)\n' $'dd;g 1\nmy app;f(int) 1'
	reads_as 'a 8 5.25: 9 cycles: 7ffd0 data (/m)\n\t1 f (/m)\n' 'a;f 1'
	reads_as 'a 8 5.25: e:\n\t1 f\n  x.h:3 (inlined)\n\t1 g (/m)\n  x.c:7\n\t2 h (/m)\n  m[2]\n' 'a;h;g (x.c:7);f (x.h:3) 1' --lines
	reads_as 'a 0 0.0: PERF_RECORD_COMM: a:8/8\na 8 5.0: PERF_RECORD_MMAP2 8/8: x\n# b 9 5.1: e:\na 8 5.25: e:\n' 'a 1'
}

@test "perf script: without a time, the columns tell a name, a tid and a period apart" {
	local line expected
	while IFS='|' read -r line expected; do
		for frames in '      559ca3a14e77 f\n' ' \n\t    559ca3a14e77 f\n\n'; do
			printf '%s%b' "$line" "$frames" "$line" "$frames" >in.txt
			assert_equal "$(prof-decode -q --json in.txt | jq -c '[.comm, .tid, .weight]' | uniq)" "$expected"
		done
	done <<-'END'
		worker 1  9408|["worker 1",9408,1]
		worker 1 19408|["worker 1",19408,1]
		worker 1  9408    1000000|["worker 1",9408,1000000]
		app 1234 250000|["app",1234,250000]
		app 12/13 250000|["app",13,250000]
		app 12 [001] 250000|["app",12,250000]
		worker    1000000|["worker",null,1000000]
		 9408    1000000|[null,9408,1000000]
	END
	assert_equal "$(prof-decode -q --json in.txt | jq -r .unit | uniq)" events
}

@test "pprof: the time that Go's threads were blocked is not added to CPU time" {
	need go
	go run "$FIXTURES/formats/block.go" >block.pb.gz
	printf 'a 8 5.25: 1000 cpu-clock:\n\t1 f\n' >cpu.txt
	run -2 prof-top -q cpu.txt block.pb.gz
	assert_output --partial 'cannot combine unlike units: cpu-clock and delay'
	run -2 prof-top -q "$FIXTURES/formats/small.cpuprofile" block.pb.gz
	run -0 prof-top block.pb.gz block.pb.gz
	assert_equal "$(prof-decode -q --text block.pb.gz | awk '/^[^#\t]/ { print $NF }' | sort -u)" delay:
	run -0 prof-top cpu.txt <(prof-pprof -q "$FIXTURES/formats/small.speedscope.json")
}

@test "perf script: a line with only a tid or a name begins a sample, also where a read ends" {
	for line in '   1234' 'my app'; do
		printf '#%*s\n%s\n\t1 f (/m)\n' $((256 * 1024 - ${#line} - 3)) '' "$line" >in.txt
		assert_equal "$(prof-decode --from perf --json in.txt | jq -c '[.frames[].function]')" '["f"]'
	done
}

@test "perf script: of several events the first is taken, and --event chooses" {
	run -0 --separate-stderr prof-fold "$PERF"
	assert_regex "$stderr" 'taking the event cycles:ppp; --event can choose: page-faults:u$'
	for event in page-faults page-faults:u; do
		run -0 prof-fold --weight --event $event "$PERF"
		assert_output 'java;main 17'
	done
	run -2 prof-fold --event branches "$PERF"
	assert_line '  Give --event one of: cycles:ppp, page-faults:u'
	run -0 prof-fold --event cycles <<<'main 1'
	assert_line --partial -- '--event is ignored'
}

@test "perf script: an event's exact name wins over a near one that comes first" {
	local text='a 1 1.0: cycles:u:\n\t1 f (/m)\n\na 1 2.0: cycles:k:\n\t1 g (/m)\n\n' late='a 1 3.0: cycles:\n\t1 h (/m)\n'
	reads_as "$text$late" 'a;h 1' --event cycles
	assert_equal "$stderr" ''
	reads_as "$text" 'a;f 1' --event cycles
	assert_regex "$stderr" 'taking the event cycles:u; --event can choose: cycles:k$'
	perl -e "print qq($text) x 400_000, qq($late)" >long.txt
	run -2 prof-fold --event cycles long.txt
	assert_line --index 1 --partial -- '--event cycles:'
	assert_equal "$(prof-fold --event cycles: long.txt)" 'a;h 1'
}

@test "perf script: real output in any layout has the samples that perf report counts" {
	need perf
	perf record -q -N -o perf.data -F 499 -e cpu-clock:u -g -- \
		python3 -c 'sum(range(3_000_000))' || lacking 'perf cannot record here'
	total=$(perf report -i perf.data --stats | awk '/SAMPLE events/ { print $3; exit }')
	for layout in '--header' '-G' '-F +pid,-period' '-F comm,tid,ip,sym' '--ns --show-task-events'; do
		read -ra options <<<"$layout"
		perf script -i perf.data --no-inline "${options[@]}" | prof-fold >out.folded
		assert_equal "$(folded_count out.folded)" "$total"
	done
	run -2 prof-fold perf.data
	assert_line --partial 'perf script -i perf.data'
}

@test "the public perf script samples give their expected stacks" {
	need_samples
	local -A last=([dd]='dd;[unknown];system_call_[k] 10101010' [iperf]='iperf;[unknown];[unknown];[iperf] 1'
		[mirageos]='mir-console;camlMain__fun_1418;camlLwt__return_1285 1')
	for file in "$SAMPLES"/perf-script/*.txt; do
		name=$(basename "$file" .txt)
		dropped=${last[$(cut -d - -f 2 <<<"$name")]:-}
		diff <(prof-fold -q --annotate --weight "$file" | damage_names) \
			<({ cat "$SAMPLES/perf-script/expected/$name.folded" && echo "$dropped"; } | grep . | damage_names)
	done
}

@test "the public pprof sample has the times that go tool pprof gives" {
	need_samples
	run -0 prof-fold --weight "$SAMPLES/pprof/go-sample.pb.gz" -o out.folded
	assert_output --partial 'taking the sample type cpu; --event can choose: samples'
	assert_equal "$(folded_count out.folded)" 1760000000
	assert_equal "$(folded_count out.folded ';runtime.mapiternext [0-9]+$')" 1280000000
	assert_equal "$(zcat "$SAMPLES/pprof/go-sample.pb.gz" | zstd | prof-fold -q | folded_count -)" 176
}

@test "pprof: a heap profile of Go's runtime has the values that go tool pprof shows" {
	need go
	go run "$FIXTURES/formats/heap.go" >heap.pb.gz
	for type in alloc_objects inuse_space; do
		expected=$(go tool pprof -top -unit B -sample_index $type heap.pb.gz | awk '$6 == "main.hoard" { print $1 + 0 }')
		assert_equal "$(prof-fold --event $type heap.pb.gz | folded_count - ';main.hoard [0-9]+$')" "$expected"
	done
	run -0 prof-decode --json heap.pb.gz
	assert_line --partial 'taking the sample type inuse_space'
	assert_line --regexp '"unit":"bytes","labels":\{"bytes":"4096"\}.*"function":"main.hoard","file":"[^"]*heap.go"'
	run -2 prof-fold --event cpu heap.pb.gz
	assert_line --partial 'alloc_objects, alloc_space, inuse_objects, inuse_space'
}

@test "pprof: milliseconds, unpacked fields and a missing count" {
	# cpu/milliseconds, with a period of 10; one sample of 30 in f.
	head='\x0a\x04\x08\x01\x10\x02\x5a\x04\x08\x01\x10\x02\x60\x0a'
	tail='\x22\x06\x08\x07\x22\x02\x08\x09\x2a\x04\x08\x09\x18\x03\x32\0\x32\x03cpu\x32\x0cmilliseconds\x32\x01f'
	reads_as "$head\x12\x04\x08\x07\x10\x1e$tail" 'f 3'
	reads_as "$head\x12\x04\x08\x07\x10\x1e$tail" 'f 30000000' --weight
	is_refused "$head\x12\x04\x08\x06\x10\x1e$tail" 'that it lacks'
	is_refused "$head\x12\x02\x08\x07$tail" 'one value for each sample type'
	is_refused "$head\x12\x0d\x08\x07\x10\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01$tail" 'negative value'
	is_refused "$head$tail$tail" 'used twice'
	is_refused "$head${tail%f}" 'cut short'
}

@test "stream to text or pprof to folded equals stream to folded" {
	synthesize --hostile --mixed --wall --threads 9 --processes 3 --labels 3 --stacks 200 -o made.samples
	for file in made.samples "$FIXTURES"/tasks/{aiohttp,net-http}.samples "$GOLDEN/compressed.samples"; do
		prof-decode --text "$file" >text
		prof-pprof "$file" >pprof
		for option in --quiet --weight --annotate --by-tid; do
			prof-fold $option "$file" >expected
			prof-fold $option text | diff - expected
			prof-fold -q $option pprof | diff - expected
		done
		prof-fold -q --lines pprof | diff - <(prof-fold --lines "$file")
	done
}

@test "labels, states and threads survive pprof" {
	synthesize --wall --mixed --threads 3 --labels 3 --samples 300 -o a.samples
	summary='group_by([.comm, .pid, .tid, .state, .syscall, .labels, .truncated, .stitched])
		| map([(.[0] | del(.time_ns, .count, .weight, .frames, .recording)), (map(.weight) | add)])'
	cmp <(prof-decode --json a.samples | jq -s "$summary") <(prof-pprof a.samples | prof-decode -q --json | jq -s "$summary")
}

@test "prof-decode --records refuses what is no stream" {
	run -2 prof-decode --records <<<'main 1'
	assert_line --partial 'the input is no stream'
}
