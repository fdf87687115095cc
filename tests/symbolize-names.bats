#!/usr/bin/env bats
# Which of its names prof-symbolize gives a function, and how it stands in for addr2line.

load helpers
load symbolize

# names [FLAG]...: builds names.so.
names() {
	echo 'V1 { global: *; }; V2 { global: store; } V1;' >versions
	gcc -O2 -g -shared -fpic -Wl,--version-script=versions -o names.so "$@" \
		"$FIXTURES/symbols/names.c"
}

@test "aliases and versions give one name, with DWARF, with .symtab and with .dynsym alone" {
	names
	objcopy --strip-debug names.so symtab.so
	strip -o dynsym.so names.so
	for library in names.so symtab.so dynsym.so; do
		assert_equal "$(function_at $library "$(address_of names.so local)")" fetch
		assert_equal "$(function_at $library "$(address_of names.so __store_1)")" store
		assert_equal "$(function_at $library "$(address_of names.so __store_2)")" store
	done
}

@test "the cold part of a function has the function's name" {
	names
	objcopy --strip-debug names.so symtab.so
	objcopy --strip-all --keep-section='.debug_*' names.so dwarf.so
	for library in names.so symtab.so dwarf.so; do
		assert_equal "$(function_at $library "$(address_of names.so check.cold)")" check
	done
}

@test "PLT entries are named as objdump names them" {
	need ld.lld
	for flags in '' -Wl,-z,now '-fcf-protection -Wl,-z,ibtplt' -fuse-ld=lld; do
		# shellcheck disable=SC2086
		names -s $flags
		objdump -d names.so | sed -nE 's/^([0-9a-f]+) <([_a-z]+@plt)>:$/\1 \2/p' >stubs
		assert grep -q puts@plt stubs
		while read -r address name; do
			assert_equal "$(function_at names.so "$address")" "$name"
		done <stubs
	done
}

@test "--exe prints what addr2line -a -f -i -C does, for lines and for operands" {
	cc -O2 -g -o app "$NESTED"
	printf '%s\n' "$(pick-addresses --count 1 --section probe app)" "$(address_of app main)" \
		, 0xffffffffffffffff '' " 0X$(address_of app outer)"$'\r' >addresses
	printf 1 >>addresses
	addr2line -a -f -i -C -e app <addresses >expected
	assert_same_answers app
	run -0 prof-symbolize -e app "$(head -n 1 addresses)"
	assert_output "$(head -n 7 expected)"
}

@test "--exe accepts addr2line's own arguments" {
	build_probed app
	address=$(address_of app outer)
	run -0 prof-symbolize -a -f -i -C -e app "$address"
	assert_output "$(addr2line -a -f -i -C -e app "$address")"
}

@test "--exe answers each line before it is given the next" {
	cc -O2 -g -o app "$NESTED"
	coproc SYMBOLIZER { exec prof-symbolize --no-inline --exe app 3>&-; }
	STARTED+=($!)
	for function in main outer main; do
		address_of app $function >&"${SYMBOLIZER[1]}"
		{ read -rt 60 && read -rt 60 name && read -rt 60; } <&"${SYMBOLIZER[0]}"
		assert_equal "$name" $function
	done
}

@test "--exe refuses a missing file, one that is no binary, and an endless line" {
	run -2 prof-symbolize --exe missing 0
	assert_output --partial 'cannot open missing'
	run -2 prof-symbolize --exe "$NESTED" 0
	assert_output --partial 'not an ELF file'
	run -2 prof-symbolize --exe /bin/sh </dev/zero
	assert_output --partial 'a line is over 4096 bytes'
}

# library_of SYMBOL...: builds symbols.so with these functions, and lists their addresses.
library_of() {
	local name
	for name; do
		printf '.type "%s", @function\n"%s": .byte 0\n.size "%s", 1\n' "$name" "$name" "$name"
	done >symbols.s
	cc -shared -nostdlib -Wa,--noexecstack -o symbols.so symbols.s
	nm -n symbols.so | awk '$2 == "t" { print $1 }' >addresses
}

@test "Rust's legacy names are decoded, whatever their letters" {
	need rustc
	cat >letters.rs <<-'EOF'
		pub trait Work { fn work(&self) -> u8; }
		pub struct Maß<T>(T);
		impl Work for Maß<(&[u8; 2], *const u8)> { #[inline(never)] fn work(&self) -> u8 { 1 } }
		pub mod cold { pub mod part { pub struct Größe; } }
		impl Work for cold::part::Größe { #[inline(never)] fn work(&self) -> u8 { 2 } }
		#[inline(never)] pub fn 計算() -> u8 { 3 }
		#[inline(never)] pub fn 𐐷() -> u8 { 4 }
	EOF
	rustc -A warnings --crate-type lib --emit obj -C link-dead-code -o letters.o letters.rs
	mapfile -t symbols < <(nm letters.o | awk '$2 == "T" { print $3 }')
	library_of "${symbols[@]}"
	run -0 answers symbols.so
	assert_line --regexp '^(<letters::Maß<\(&\[u8; 2\], ?\*const u8\)> as letters::Work>)::work$'
	assert_line '<letters::cold::part::Größe as letters::Work>::work'
	assert_line 'letters::計算'
	assert_line 'letters::𐐷'
}

@test "suffixes of copies are dropped, and those that tell functions apart are kept" {
	# shellcheck disable=SC2016
	library_of nested.0 copy.constprop.0.isra.0 main._omp_fn.1 _ZL4workv.__uniq.123.llvm.456 \
		'_ZN1a5b$u7$17h0000000000000000E.llvm.7' _RNvC1a1b.llvm.8
	assert_equal "$(answers symbols.so | awk 'NR % 3 == 2' | paste -sd ' ')" \
		"nested copy main._omp_fn.1 work() a::b\$u7\$ a::b"
}

@test "an inlined function loses its suffix, as it does when it is called" {
	need clang
	clang -O2 -g -funique-internal-linkage-names -o app "$NESTED"
	assert grep -q __uniq app
	probe "$PWD/app" >app.samples
	prof-symbolize -q app.samples | prof-fold --no-comm >app.folded
	assert_equal "$(<app.folded)" 'outer();middle();inner() 1'
}

@test "imported names are demangled as recorded ones are, and keep their mangled form" {
	printf '%s\n' 'main;_ZN3app3runEi.cold;_ZN4core3fmt5write17h0123456789abcdefE 7' \
		'_Zero;_ZdlPv@plt;_Znwm@@GLIBCXX_3.4;main.cold 1' >in.folded
	prof-pprof -o in.pb in.folded
	for input in in.folded in.pb; do
		run -0 stacks $input
		assert_line 'main;app::run(int);core::fmt::write 7'
		assert_line '_Zero;operator delete(void*)@plt;operator new(unsigned long);main.cold 1'
	done
	assert grep -qa _ZN3app3runEi <(zstd -dcf symbolized.samples)
}

@test "names that would keep the demanglers busy for ever pass through as they are" {
	cxx=_Z1f1ADp$(printf 'S_I%.0s' {1..35})iiE$(printf 'S%s_E' {0..9} {A..X})
	printf '%s 1\n' _RMYFGzzzzzz_ "$cxx" _ZN3app3runEi >in.folded
	run -0 stacks in.folded
	assert_output "$(printf '%s 1\n' _RMYFGzzzzzz_ "$cxx" 'app::run(int)')"
}

@test "names that need a great deal of stack are demangled, or pass through" {
	local templates references
	templates=1bI$(printf '1aIiE%.0s' {1..50})E
	references=1bI$(printf 'RT_%.0s' {1..50})E
	wide=_Z1fIiEv$(printf "$templates%.0s" {1..30})$(printf "$references%.0s" {1..50})
	deep=_Z1f$(printf 'P%.0s' {1..16000})i
	printf '%s 1\n' "$wide" "$deep" >in.folded
	ulimit -s 4096
	run -0 stacks in.folded
	assert_line --regexp '^void f<int>\((b<(a<int>,? ?)+>, )+(b<(int&,? ?)+>,? ?)+\) 1$'
	assert_line "$deep 1"
}

# functions_in BINARY: the name of every function at any of its addresses, as a stream gets them.
functions_in() {
	pick-addresses --stream --count 5000 "$PWD/$1" | prof-symbolize -q | prof-decode --json |
		jq -r '.frames[].function' | sort -u
}

@test "a function that is local to a C++ file has one name, whether g++ inlines it or not" {
	local source=$FIXTURES/symbols/local/local.cc
	g++ -O0 -DPLACED=noinline -c "$source"
	nm --demangle local.o | sed -n 's/^[0-9a-f]* t //p' | sort -u >symbols
	assert_equal "$(wc -l <symbols)" 19
	for flags in -gdwarf-5 '-gdwarf-4 -gsplit-dwarf' -flto; do
		# shellcheck disable=SC2086
		g++ -O2 -g $flags -DPLACED=always_inline -o inlined "$source" -Wl,--undefined=_ZN4shop5serveEj
		refute grep -q lambda <(nm --demangle inlined)
		run -0 comm -23 symbols <(functions_in inlined)
		refute_output
	done
}

@test "the closures of a Rust function have names of their own" {
	need rustc
	cat >closures.rs <<-'EOF'
		#[inline(never)] fn call(work: &dyn Fn(u64) -> u64) { println!("{}", work(3)) }
		fn opaque(x: u64) -> u64 { unsafe { std::ptr::read_volatile(&x) } }
		fn main() {
			call(&|x| opaque(x) * 3);
			call(&|x| (0..x).map(|y| opaque(y) * 5).sum());
		}
	EOF
	rustc -O -g -C prefer-dynamic closures.rs
	run -0 functions_in closures
	assert_line 'closures::main::{closure#0}'
	assert_line 'closures::main::{closure#1}'
	assert_line 'closures::main::{closure#1}::{closure#0}'
}
