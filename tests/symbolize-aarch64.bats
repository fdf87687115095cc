#!/usr/bin/env bats
# prof-symbolize on arm64 binaries, on a host of any processor.

load helpers
load symbolize
load guest

need_arm64_root() {
	need aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump
	[[ -e $AARCH64_ROOT/packages ]] || lacking "the arm64 packages are missing: run .ci/judges/guests"
}

# judge_arm64 PATH: Debian's binary, with its debug file.
judge_arm64() {
	need_arm64_root
	need llvm-symbolizer eu-addr2line python3
	local debug_file
	debug_file=$AARCH64_ROOT/usr/lib/debug/$(build_id_path "$AARCH64_ROOT$1")
	pick-addresses "$AARCH64_ROOT$1" >addresses
	run -0 "$ROOT/tests/support/judge_symbols.py" "$debug_file" <addresses
	assert_output --regexp '^10000 addresses, 9[0-9]{3} with lines, [0-9]{4} inlined, .* 0 wrong$'
	answers "$debug_file" >expected
	assert_same_answers "$AARCH64_ROOT$1" --sysroot "$AARCH64_ROOT"
}

@test "arm64 libc agrees with llvm-symbolizer" {
	judge_arm64 /lib/aarch64-linux-gnu/libc.so.6
}

@test "arm64 python3 agrees with llvm-symbolizer" {
	judge_arm64 /usr/bin/python3.11
}

@test "every instruction of a PLT entry is named as objdump names the entry" {
	need_arm64_root
	need ld.lld
	mkdir lld && ln -s "$(command -v ld.lld)" lld/ld
	for flags in '' -Wl,-z,now -Wl,-z,pac-plt '-Wl,-z,force-bti,-z,pac-plt -no-pie' -Blld; do
		# shellcheck disable=SC2086
		"${AARCH64_CC[@]}" -O2 -s $flags -o app "$ROOT/examples/workload.c" 2>/dev/null
		aarch64-linux-gnu-objdump -d -j .plt app | awk '
			/>:$/ { name = substr($2, 2, length($2) - 3) }
			name ~ /^[_a-z0-9]+@plt$/ && /^ +[0-9a-f]+:/ { print $1, name }' >stubs
		assert grep -q __libc_start_main@plt stubs
		cut -d: -f1 stubs >addresses
		assert_equal "$(answers app | awk 'NR % 3 == 2')" "$(cut -d' ' -f2 stubs)"
	done
}

@test "the symbols that mark code and data are no functions, and do not cut one short" {
	need_arm64_root
	printf '%s\n' .text '.globl bare' 'bare: b 1f' '.word 7' '1: ret' >bare.s
	"${AARCH64_CC[@]}" -shared -nostdlib -o bare.so bare.s
	# shellcheck disable=SC2016
	assert grep -qF '$d' <(readelf --symbols bare.so)
	for offset in 0 4 8; do
		address=$(printf %x $((0x$(address_of bare.so bare) + offset)))
		assert_equal "$(function_at bare.so "$address")" bare
	done
}

@test "a stream from an arm64 machine is symbolized under --sysroot" {
	need_arm64_root
	"${AARCH64_CC[@]}" -O2 -g -o app "$NESTED"
	probe "$PWD/app" >app.samples
	mkdir -p "root$PWD" && mv app "root$PWD"
	assert_whole_chain --sysroot root app.samples
}
