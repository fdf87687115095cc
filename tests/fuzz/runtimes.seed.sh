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

# A stack of Python 3.11 in which each of thousands of frames has a line table of a megabyte.
base64 -d >large-line-tables <<'EOF'
AAAAAAAAAAAAAAC/AAAAAFgAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAIAAEAAAAAAA
qAAQAEAAAADQABAAAAAAAPgAEAAAAAAAIAEQAAAAAABIARAAAAAAAHABEAAAAAAAAOgHEAQAAAAA+AAQAAAAAAAgARAAAAAA
AEgBEAAAAABwAAEQAAAAAAAA6AcQBAAAAAAQABAAAAAAADgAEAAAAAAAYAAQAAAAAACIABAAAAAAYAIQAGAAAACIAhAAAAAA
AAAAAAAAAxAAAAA=
EOF
