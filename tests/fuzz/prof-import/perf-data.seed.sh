#!/usr/bin/env bash
# shellcheck disable=SC2016
set -e
work=(sh -c 'i=0; while [ $((i += 1)) -lt 3000 ]; do :; done')
record=(perf record -q -N -e cpu-clock:u --no-bpf-event)
"${record[@]}" -o dwarf --call-graph dwarf,256 -- "${work[@]}"
"${record[@]}" -o compressed -z -g -e page-faults:u -- "${work[@]}"
"${record[@]}" -o - -g -- "${work[@]}" >pipe
for format in --file --pipe; do
	"$ROOT/tests/support/perf_data.py" "made-up$format" $format <<-'END'
		machine(kernel_id=b'\xab' * 20)
		event('offcpu-time', 1, 10, RAW)
		event('cycles', fields=READ | CALLCHAIN | BRANCHES, read_format=4 | 8, branches=1 << 11)
		name_thread('app'), mapping('//anon', 0x7000, 0x1000), mapping('/jit-7.dump', 0x1000, 0x1000)
		mapping('[kernel.kallsyms]_text', KERNEL_TEXT, 1 << 24, KERNEL_TEXT), mapping('/a.ko', 2**64 - 2**20, 99)
		record(17, words(2**64 - 2**16, 64) + text('bpf_prog'))
		sample(KERNEL, KERNEL_TEXT, DEFERRED, 5, of=2, counts=(1, 9, 2), rest=words(1, 0x7000, 0x7010, 0))
		record(22, words(5, 1, 0x7000)), record(2, words(1, 9)), record(13, words(9), time=0), end_round()
		sample(ip=0, rest=struct.pack('<III', 44, PID, PID) + words(9, 2, USER, 0x7000) + bytes(4))
	END
done
