#!/usr/bin/env bash
# prof-symbolize beside llvm-symbolizer and addr2line on 10,000 addresses, and on a parallel build.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

debug_file_of() {
	readelf --notes "$1" | sed -nE 's|.*Build ID: (..)(.*)|/usr/lib/debug/.build-id/\1/\2.debug|p'
}

# Ceph's manager has about 150 MB of DWARF. Its package is unpacked once, and not installed.
large_debug_file() {
	local folder=$BUILD/bench/cxx
	if [[ ! -d $folder ]]; then
		apt-get download -qq ceph-mgr-dbg >&2
		mkdir -p "$BUILD/bench"
		dpkg-deb -x ceph-mgr-dbg*.deb "$folder.part"
		mv "$folder.part" "$folder"
	fi
	find "$folder" -name '*.debug' -printf '%s %p\n' | sort -n | sed -n '$s/^[0-9]* //p'
}

# on_addresses RUNS COMMAND...
on_addresses() {
	# shellcheck disable=SC2016
	measure_best "$1" sh -c 'exec "$@" <addresses' - "${@:2}"
}

# The peaks of prof-symbolize and of its worker together, in MB. time(1) gives only the larger.
both_peaks() {
	local pid worker
	rm -f questions && mkfifo questions
	cat addresses - <<<0 >ended.addresses
	exec {answers}< <(exec prof-symbolize --no-cache --exe "$1" <questions)
	pid=$!
	exec {asking}>questions
	cat ended.addresses >&"$asking" &
	grep -qx '0x0*' <&"$answers"
	worker=$(pgrep -P "$pid")
	awk '/^VmHWM/ { sum += $2 } END { print sum / 1024 }' "/proc/$pid/status" "/proc/$worker/status"
}

# compare NAME FILE RUNS
compare() {
	local llvm_wall llvm_cpu llvm_peak own_cpu
	pick-addresses "$2" >addresses
	on_addresses "$3" llvm-symbolizer --obj "$2"
	llvm_wall=$WALL llvm_cpu=$CPU llvm_peak=$PEAK
	on_addresses "$3" prof-symbolize --no-cache --exe "$2"
	own_cpu=$CPU
	row "$1: CPU s, no cache" "$CPU" "$llvm_cpu" llvm-symbolizer 'ratio <= 0.3'
	row "$1: MB, no cache" "$(both_peaks "$2")" "$llvm_peak" llvm-symbolizer 'ratio <= 1/3'
	on_addresses 4 prof-symbolize --exe "$2"
	row "$1: s, cached" "$WALL" "$llvm_wall" llvm-symbolizer 'ratio <= 0.1'
	on_addresses 1 addr2line -a -f -i -C -e "$2"
	row "$1: CPU s, no cache" "$own_cpu" "$CPU" addr2line -
}

compare libc6-dbg "$(debug_file_of "$(cc -print-file-name=libc.so.6)")" 5
compare python3-dbg "$(debug_file_of /usr/bin/python3)" 5
large=$(large_debug_file)
compare ceph-mgr-dbg "$large" 2

# Three seconds of building this project. The recorder waits for make, so make is what is stopped.
prof-record -q -o make.samples -- timeout 3 make -C "$ROOT" -j2 BUILD="$PWD/build" >/dev/null 2>&1 ||
	(($? == 124))
processes=$(prof-fold -q --by-pid make.samples | cut -d';' -f1 | sort -u | wc -l)
measure_best 3 prof-symbolize --no-cache make.samples
row "make -j2, $processes processes: s, no cache" "$WALL" - - 'ours < 1'
