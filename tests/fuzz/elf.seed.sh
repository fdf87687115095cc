#!/usr/bin/env bash
set -e
echo 'V1 { global: *; }; V2 { global: store; } V1;' >versions
small=(gcc -O2 -g1 -shared -fpic -nostartfiles "-Wl,-z,noseparate-code,-z,norelro,--version-script=versions")
"${small[@]}" -o zlib -gz -Dcheck=_ZN4shop5checkIiEEvT_ "$FIXTURES/symbols/names.c"
"${small[@]}" -o stripped -s -fcf-protection -Wl,-z,ibtplt -Dcheck=_RNvC4shop5check "$FIXTURES/symbols/names.c"
objcopy --compress-debug-sections=zstd --add-gnu-debuglink=versions zlib zstd
objcopy --compress-debug-sections=zlib-gnu --only-keep-debug zlib debug
rm versions
