#!/usr/bin/env bash
# Memory in which every word points into that memory, with or without V8's tag.
for runtime in {0..6}; do
	for tag in 0 1; do
		python3 -c 'import struct, sys
runtime, tag = map(int, sys.argv[1:])
words = [runtime] + [0x100000 + (index * 40 + 48) % 2048 + tag * (index % 3 > 0) for index in range(255)]
sys.stdout.buffer.write(struct.pack("256Q", *words))' "$runtime" $tag >"$runtime-$tag"
	done
done

# A PHP in which a generator that delegates runs an included file, and that a function in C.
python3 -c 'import struct, sys
symbols = {line.split()[2]: int(line.split()[0], 16) for line in sys.stdin}
memory = bytearray(1 << 13)
def put(address, *words): struct.pack_into(f"{len(words)}Q", memory, address % len(memory), *words)
free = [at for at in range(1024, len(memory), 512)
	if all((symbols[name] + 512 - at) % len(memory) > 1536 for name in ("executor_globals", "module_registry"))]
core, text, internal, code, leaf, generator = free[:6]
put(0, 7)
put(symbols["module_registry"] + 16, core - 32, 2)
put(core, core + 8, 20220829 << 32)
put(symbols["executor_globals"] + 488, leaf)
put(text, 0, 0, 1, ord("f"))
put(internal, 1, text)
put(code, 2 + (1 << 39), *[0] * 9, 1, code + 256, *[0] * 7, text, 1)
put(code + 256, 0, 0, 2 << 32, 5 + (73 << 32))
put(leaf, 0, 0, 0, internal, 0, 0, leaf + 128)
put(leaf + 128, code + 256, 0, 0, code, 0, 0, generator + 184)
put(generator + 56, leaf + 128)
put(generator + 152, core)
put(generator + 184 + 32, generator)
sys.stdout.buffer.write(memory)' < <(nm -D --defined-only /usr/bin/php) >php

# A stack of Python 3.11 in which each of thousands of frames has a line table of a megabyte.
base64 -d >large-line-tables <<'EOF'
AAAAAAAAAAAAAAC/AAAAAFgAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAEAAAAAAA
qAAQAEAAAADQABAAAAAAAPgAEAAAAAAAIAEQAAAAAABIARAAAAAAAHABEAAAAAAAAOgHEAQAAAAA+AAQAAAAAAAgARAAAAAA
AEgBEAAAAABwAAEQAAAAAAAA6AcQBAAAAAAQABAAAAAAADgAEAAAAAAAYAAQAAAAAACIABAAAAAAYAIQAGAAAACIAhAAAAAA
AAAAAAAAAxAAAAA=
EOF
