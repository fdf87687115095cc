#!/usr/bin/env bats
# All of profpipe, built for aarch64 and run in a guest.
# shellcheck disable=SC2154,SC2016

load helpers
load record
load guest
load heap

FRAMED='-fno-omit-frame-pointer -mbranch-protection=pac-ret'

# build NAME COMPILER SOURCE OPTIONS
build() {
	local compiler=("aarch64-linux-gnu-$2")
	[[ $2 != clang* ]] || compiler=("$2" --target=aarch64-linux-gnu)
	# shellcheck disable=SC2086
	"${compiler[@]}" $4 "$COUNTED_CLOCK" -D_GNU_SOURCE -g -pthread -o "$1" "$3"
}

# A recording of this host, and in x86 the files that it needs.
record_host() {
	local file
	cc -O2 -g -o host-app "$ROOT/examples/workload.c"
	HOME=$PWD perf record -q -N --no-bpf-event -e cpu-clock:u -F 199 --call-graph dwarf -o x86.data -- ./host-app 1
	for file in $(perf buildid-list -i x86.data | grep -o ' /.*') /lib/x86_64-linux-gnu/libc.so.6; do
		install -D "$(realpath "$file")" "x86$(realpath "$file")"
	done
}

run_in_guest() {
	need_guest aarch64
	need clang perf
	cd "$BATS_FILE_TMPDIR" || return
	build app-gcc gcc "$ROOT/examples/workload.c" '-O2 -fomit-frame-pointer'
	build app-gcc-framed gcc "$ROOT/examples/workload.c" "-O2 $FRAMED"
	build app-clang clang "$ROOT/examples/workload.c" '-O2 -fomit-frame-pointer'
	build app-clang-framed clang "$ROOT/examples/workload.c" "-O2 $FRAMED"
	aarch64-linux-gnu-gcc -O2 -g -pthread -o waits "$FIXTURES/record/waits.c"
	build scenes gcc "$FIXTURES/record/scenes.c" -O2
	aarch64-linux-gnu-gcc "${COUNTED_FLAGS[@]}" -o counted "$FIXTURES/heap/counted.c"
	for seed in 1 2 3 4; do
		"$ROOT/tests/support/call_graph.py" write $seed >"source-$seed.cc"
	done
	build graph-1 g++ source-1.cc '-O2 -fomit-frame-pointer'
	build graph-2 g++ source-2.cc "-O3 $FRAMED"
	build graph-3 clang++ source-3.cc '-O2 -fomit-frame-pointer'
	build graph-4 clang++ source-4.cc "-O1 $FRAMED"
	record_host
	echo 'for command in decode fold top flame callgrind pprof filter firefox trace html; do
		prof-$command -q "$ROOT/tests/golden/tour.samples" | cksum; done' >filters.sh
	guest_run aarch64 "$ROOT/tests/guests/aarch64.sh"
}

setup_file() {
	prepare run_in_guest
}

# judge NAME [OPTION]...: symbolizes a recording of the guest here, into out.folded.
judge() {
	guest_step "$1"
	prof-symbolize -q --sysroot "$AARCH64_ROOT" -o symbolized.samples "$1.samples"
	prof-fold "${@:2}" symbolized.samples >out.folded
}

@test "the unit tests pass, but for the long ones" {
	guest_step unit
	refute_line --regexp '^not ok'
	assert_line 'ok an_address_space_agrees_with_a_table_of_pages'
}

@test "the filters give the same bytes as on this host" {
	guest_step filters
	assert_output "$(bash filters.sh)"
}

@test "the example's stacks by gcc and clang, with and without frame pointers and pointer authentication" {
	for name in app-{gcc,clang}{,-framed} ptrace; do
		judge "$name"
		assert_example "$(cut -c 1-15 <<<"${name/ptrace/app-gcc}")"
	done
}

@test "no unmarked stack has a call that the program never makes" {
	for seed in 1 2 3 4; do
		judge graph-$seed
		"$ROOT/tests/support/call_graph.py" judge $seed out.folded
	done
}

@test "stacks go through the dynamic linker as it binds a function" {
	judge lazy
	"$ROOT/tests/support/call_graph.py" judge 3 out.folded
	grep -q ';_start;.*;main;.*_dl_fixup' out.folded
}

@test "-e cycles samples a hardware counter" {
	judge cycles --weight
	assert_example app-gcc
	run -0 prof-top symbolized.samples
	assert_output --partial cycles
}

@test "wall mode, on both back ends and for an ordinary user" {
	for name in wall{,-user,-ptrace}; do
		judge "$name"
		assert_duty
	done
}

@test "--deep reads on past the copy" {
	judge deep
	assert_stacks 'scenes;_start;main;large_frame;early_work'
}

@test "python's native stacks reach the root" {
	judge python
	assert_stacks 'python3;_start;Py_BytesMain'
	assert_roots python3
}

@test "a perf.data from either processor is imported, named and disassembled on the other" {
	guest_step foreign
	assert_line --regexp ' imulq? +%r'
	# Which of the loop's instructions the timer falls on depends on the processor.
	assert_line --regexp '%.* [0-9a-f]+ +(mov|add|sub|imul)[lq]? .*%[er]'
	prof-fold foreign.samples >out.folded
	assert_example host-app
	guest_step perf
	prof-import --sysroot "$AARCH64_ROOT" perf.data | prof-symbolize --sysroot "$AARCH64_ROOT" -o arm.samples
	prof-fold arm.samples >out.folded
	assert_example app-gcc
	run -0 prof-top --asm '^parse$' arm.samples
	assert_line --regexp ' (ldr|str|madd) +x[0-9]'
}

@test "each function has its own count of bytes, with a whole stack" {
	local event
	for event in alloc heap heap-peak; do
		judge "$event" --weight
		assert_equal "$(by_site out.folded)" "$(own_count "$event.count")"
		assert_equal "$(grep -cE 'truncated|lost' out.folded)" 0
	done
}
