#!/usr/bin/env bats
# prof-symbolize against llvm-symbolizer, on all that compilers and packagers make.

load helpers
load symbolize

# judge BINARY [DEBUG_FILE]: on 10,000 addresses, of which most must have a line.
judge() {
	need llvm-symbolizer eu-addr2line python3
	pick-addresses "$1" >addresses
	run -0 "$ROOT/tests/support/judge_symbols.py" "$@" <addresses
	assert_output --regexp '^10000 addresses, [5-9][0-9]{3} with lines, [0-9]{4} inlined, .* 0 wrong$'
}

# shapes COMPILER [FLAG]...: builds the C++ fixture as ./shapes.
shapes() {
	need "$1"
	"$@" -O2 -g -c "$FIXTURES"/symbols/*.cc
	"$@" -O2 -g -o shapes shapes.o totals.o
}

@test "gcc, DWARF 5; and compressed with zlib, in both forms, and with zstd" {
	shapes g++ -gdwarf-5
	judge shapes
	answers shapes >expected
	for method in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$method shapes packed
		assert [ "$(stat -c %s packed)" -lt "$(stat -c %s shapes)" ]
		assert_same_answers packed
	done
}

@test "gcc, DWARF 4, with discarded functions" {
	shapes g++ -gdwarf-4 -ffunction-sections -Wl,--gc-sections
	judge shapes
}

@test "gcc, 64-bit DWARF, not position-independent" {
	shapes g++ -gdwarf64 -fno-pie -no-pie
	judge shapes
}

@test "gcc, LTO" {
	shapes g++ -flto
	judge shapes
}

@test "gcc, a 32-bit program" {
	# gcc-multilib would supply <asm/>, but it conflicts with cross compilers.
	local m32=(cc -m32 -idirafter "/usr/include/$(cc -print-multiarch)")
	"${m32[@]}" -o app "$NESTED" || lacking "the compiler cannot build 32-bit programs"
	"${m32[@]}" -O2 -g -I"$ROOT/libcommon" -D_GNU_SOURCE -shared -fpic -o base.so \
		"$ROOT"/libcommon/base/{buffer,cursor,escape}.c
	judge base.so
}

@test "clang, DWARF 5, with discarded functions" {
	need ld.lld
	shapes clang++ -gdwarf-5 -ffunction-sections -fuse-ld=lld -Wl,--gc-sections -Qunused-arguments
	judge shapes
}

@test "clang, DWARF 4" {
	shapes clang++ -gdwarf-4
	judge shapes
}

@test "clang, LTO" {
	need ld.lld
	shapes clang++ -flto -fuse-ld=lld -Qunused-arguments
	judge shapes
}

@test "rustc" {
	need rustc
	rustc -O -g -o shapes "$FIXTURES/symbols/shapes.rs"
	judge shapes
}

# split_dwarf PACKER COMPILER [FLAG]...: .dwo files, and then a .dwp, tell what a whole build does.
split_dwarf() {
	need "$1"
	shapes "${@:2}"
	judge shapes
	answers shapes >expected
	shapes "${@:2}" -gsplit-dwarf
	assert_same_answers shapes --no-cache
	"$1" -o shapes.dwp shapes.dwo totals.dwo
	rm ./*.dwo
	assert_same_answers shapes --no-cache
}

@test "split DWARF 4 from gcc" {
	split_dwarf dwp g++ -gdwarf-4
}

@test "split DWARF 5 from gcc" {
	split_dwarf llvm-dwp g++ -gdwarf-5
}

@test "split DWARF 4 from clang" {
	split_dwarf llvm-dwp clang++ -gdwarf-4
}

@test "split DWARF 5 from clang" {
	split_dwarf llvm-dwp clang++ -gdwarf-5
}

@test "split DWARF with type units" {
	shapes g++
	pick-addresses shapes >addresses
	answers shapes >expected
	shapes g++ -gsplit-dwarf -fdebug-types-section
	assert_same_answers shapes
}

@test "dwz, within one file and across files" {
	need dwz
	shapes g++
	judge shapes
	answers shapes >expected
	dwz -o alone shapes
	assert_same_answers alone
	for form in '' --dwarf-5; do
		cp shapes first
		cp shapes second
		dwz $form -m common -M common first second
		assert_same_answers first
		mv common elsewhere
		run -0 answers first
		assert_line --index 0 --partial 'needs common, which is missing'
	done
}

# judge_packaged BINARY PACKAGE
judge_packaged() {
	local debug_file
	debug_file=/usr/lib/debug/$(build_id_path "$1")
	[[ -f $debug_file ]] || lacking "$2 is not installed"
	judge "$1" "$debug_file"
}

@test "libc6-dbg" {
	judge_packaged "$(realpath "$(cc -print-file-name=libc.so.6)")" libc6-dbg
}

@test "python3-dbg" {
	judge_packaged "$(realpath /usr/bin/python3)" python3-dbg
}

@test "a relative folder of compilation is in a path once, as gdb has it" {
	need gdb
	cp "$NESTED" .
	cc -O2 -g -gdwarf-5 -fdebug-prefix-map="$PWD=./lib" -o app nested.c
	run -0 gdb -nx -batch -ex 'list main' -ex 'info source' app
	assert_line 'Compilation directory is ./lib'
	assert_line --regexp '^Current source file is (\./lib/)?nested.c$'
	run -0 prof-symbolize --exe app "$(address_of app main)"
	assert_line --index 2 --regexp '^\./lib/nested\.c:'
}
