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
