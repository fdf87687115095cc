#!/usr/bin/env bash
set -e
flags=(-O2 -g -shared -fpic -nostartfiles -ffunction-sections -D_GNU_SOURCE -I"$ROOT/libcommon")
for compiler in gcc clang; do
	for version in 4 5; do
		$compiler "${flags[@]}" -gdwarf-$version -o library "$ROOT/libcommon/base/arena.c"
		objcopy --only-keep-debug --remove-section='.debug_loc*' library $compiler-$version
	done
done
clang -O2 -g -gsplit-dwarf -c -o library "$FIXTURES/symbols/names.c"
llvm-dwp -o package library.dwo
rm library library.dwo
