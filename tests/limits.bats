#!/usr/bin/env bats
# Input past a stated limit is refused within 256 MB. Where it can be, the input is endless.

load helpers
load stream

# The sanitizers reserve terabytes of addresses, so under them only the outcome is checked.
capped() {
	(
		readelf --syms "$BUILD/bin/prof-fold" | grep -q __asan_init || ulimit -v $((256 * 1024))
		timeout 120 "$@"
	)
}

# is_refused MESSAGE [OPTION]...: of standard input.
is_refused() {
	run -2 capped prof-fold "${@:2}"
	assert_line --index 0 --partial "$1"
	assert_equal "${#lines[@]}" 2
}

# repeat TIMES TEXT: TEXT has Perl's escapes, and $_ counts.
repeat() {
	perl -e "print qq($2) for 1 .. $1"
}

# endless PREFIX TEXT
endless() {
	perl -e "print qq($1); print qq($2) x 1000 while 1"
}

stream_with() {
	assemble "$PRELUDE" "$@" 'FLUSH 0'
}

@test "stream: a record and a block" {
	is_refused 'a record passes the limit of 1048576' < <(stream_with && endless '\x80\x81\x80\x40' x)
	is_refused 'a block passes the limit of 4194304' < <(stream_with && endless '' '\x80\x01x')
}

@test "stream: a name, a build id, labels, inlining and depth" {
	is_refused "'text'" < <(stream_with "STRING \"$(repeat 65536 x)\"")
	is_refused "'build_id'" < <(stream_with "MODULE 1 0 \"$(repeat 65 x)\" 0 +0 0")
	is_refused "'segments'" < <(stream_with "MODULE 1 0 \"\" 0 +0 65 $(repeat 65 '0 0 0 ')")
	is_refused "'pairs'" < <(stream_with "LABELS 65 $(repeat 65 '1 1 ')")
	is_refused "'symbols'" < <(stream_with "SYMBOLS 1 1025 $(repeat 1025 '1 0 0 0 0 ')")
	is_refused "'entered'" < <(stream_with "SAMPLES 1 1 0 0 0 0 16385 $(repeat 16385 '1 ') +0")
}

@test "stream: the tables, filled with what costs most" {
	fill() { { echo "$PRELUDE" && repeat "$@"; } | "$ROOT/tests/assemble.py" 2>/dev/null; }
	is_refused 'definitions pass the limit of 16 MiB' \
		< <(fill 4000 "SYMBOLS 1 1024 0 0 0 \$_ 0 =$(repeat 1023 0000000000)\nFLUSH 0\n")
	is_refused 'definitions pass the limit of 16 MiB' < <(
		fill 50 "@{[\$_ > 1 ? q() : qq(STRING \"$(repeat 255 x)\"\nMODULE 2 0 0 0 +0 0\n)]}@{[map { qq(FRAME 0 1 1 @{[++\$n]}\n) } 1 .. 10000]}FLUSH 0\n"
	)
	is_refused 'stacks pass the limit of 4194304 frames' < <(
		fill 300 "THREAD +1 +\$_ 0 0 =0000000000000000\nSAMPLES \$_ 1 0 0 0 0 16384 =$(repeat 16384 01) +0\nFLUSH 0\n"
	)
}

@test "compression: the ratio, the window and the layers" {
	is_refused 'expands past the limit of 1000 to 1' < <(endless 'a 1\n' '\n' | zstd)
	is_refused 'expands past the limit of 1000 to 1' < <(endless 'a 1\n' '\n' | head -c 200M | gzip -1 | gzip)
	is_refused 'requires too much memory' < <(echo 'a 1' | zstd --long=30)
	is_refused 'compressed more than twice over' < <(echo 'a 1' | gzip | gzip | gzip)
}

@test "text: a line, a name and depth" {
	is_refused 'line 2: it passes the limit of 16 MiB for a line' < <(endless 'a 1\n' x)
	is_refused 'line 1: a name passes the limit of 65535' < <(repeat 65536 x && echo ' 1')
	is_refused 'line 1: a stack passes the limit of 16384' < <(repeat 16384 'a;' && echo 'a 1')
	is_refused 'line 2: a name passes the limit of 65535' < <(printf 'a 1 e:\n\t1 ' && repeat 65536 x)
	is_refused 'line 16386: a stack passes the limit of 16384' < <(endless 'a 1 e:\n' '\t1 f\n')
	is_refused 'the names of a stack pass the limit' < <(echo 'a 1 e:' && repeat 16000 "\t1 \${_}$(repeat 60000 x)\n")
}

@test "text: what is just within the limits is read" {
	{ repeat 16383 'a;' && repeat 65535 x && echo ' 1'; } >deep.folded
	capped prof-filter deep.folded | capped prof-fold | cmp - deep.folded
}

@test "pprof: its size, its tables, a name and depth" {
	# One sample type, two strings and one location.
	head='\x0a\x02\x08\x01\x32\x00\x32\x01x\x22\x02\x08\x01'
	is_refused 'limit of 64 MiB' < <(endless "$head" '\x32\x01x')
	is_refused 'limit of 2000000 strings' < <(repeat 1 "$head" && repeat 2000000 '\x32\x01x')
	is_refused 'limit of 2000000 strings' < <(repeat 1 "$head" && perl -e 'print "\x22\x1c\x09", pack("Q", $_), "\x32\x11", "x" x 17 for 2 .. 2_100_000')
	is_refused 'a stack passes the limit of 16384' < <(repeat 1 "$head\x12\x85\x80\x01\x0a\x81\x80\x01" && repeat 16385 '\x01')
	is_refused 'a name passes the limit of 65535' < <(repeat 1 '\x0a\x02\x08\x01\x32\x00\x32\x80\x80\x04' && repeat 65536 x)
}

@test "JSON: what it holds, a value, its nesting and a name" {
	is_refused 'pass the limit of 120 MiB' < <(endless '{"profiles":[{"weights":[' '1,')
	is_refused 'pass the limit of 120 MiB' < <(endless '{"nodes":[' '{"id":1},')
	is_refused 'pass the limit of 120 MiB' < <(endless '[' '{"name":"Profile"},')
	is_refused 'pass the limit of 120 MiB' < <(printf '{"shared":{"frames":[' && repeat 1e6 "{\"name\":\"\$_\"},")
	is_refused 'a value passes the limit of 16 MiB' < <(endless '{"a":"' x)
	is_refused 'nested past the limit of 1000 levels' < <(endless '{"a":' '[')
	is_refused 'a name passes the limit of 65535' < <(printf '{"shared":{"frames":[{"name":"%s"}' "$(repeat 65536 x)")
}

@test "filters pass endless new names in bounded memory" {
	repeat 300000 "a 1 \$_.0: e:\n\t1 \${_}$(repeat 900 x) (/m)\n" | capped prof-filter --ignore '^1' |
		capped prof-merge | capped prof-decode | capped prof-filter --time 200000.. --hide x | prof-fold >out.folded
	assert_equal "$(<out.folded)" 'a 100000'
}
