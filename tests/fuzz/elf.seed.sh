#!/usr/bin/env bash
set -e
echo 'V1 { global: *; }; V2 { global: store; } V1;' >versions
small=(gcc -O2 -g1 -shared -fpic -nostartfiles "-Wl,-z,noseparate-code,-z,norelro,--version-script=versions")
"${small[@]}" -o zlib -gz -Dcheck=_ZN4shop5checkIiEEvT_ "$FIXTURES/symbols/names.c"
"${small[@]}" -o stripped -s -fcf-protection -Wl,-z,ibtplt -Dcheck=_RNvC4shop5check "$FIXTURES/symbols/names.c"
objcopy --compress-debug-sections=zstd --add-gnu-debuglink=versions zlib zstd
objcopy --compress-debug-sections=zlib-gnu --only-keep-debug zlib debug
rm versions

# The tables of Go 1.20 for one function with an inlined call. A real program's are too large.
gcc -nostdlib -static -s -Wl,-z,noseparate-code,-z,norelro -o go -x assembler - <<'END'
	.globl _start
_start:	.fill 64
	.section .gopclntab, "a"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 1, 0, names - table, units - table, files - table, values - table, starts - table
names:	.string "main.outer", "main.inner"
units:	.long 0
files:	.string "main.go"
values:	.byte 0, 2, 32, 0, 32, 0
starts:	.long 0, func - starts, 64
func:	.long 0, 0, 0, 0, 1, 1, 1, 3, 0, 7, 4 << 24, 0, 0, 1, 0, 0, 0, 0
calls:	.long 0, 11, 4, 9
	.section .noptrdata, "aw"
	.balign 8
	.quad table, names
	.fill 20, 8
	.quad _start
	.fill 14, 8
	.quad 1, 1, 0, calls
END
