#!/usr/bin/env bats
# The readers of runtimes, on the versions that .ci/judges installs.

load helpers
load go
load runtimes

# judge PATH: sets PROGRAM to that one of those that are installed.
judge() {
	PROGRAM=$JUDGES/$1
	[[ -x $PROGRAM ]] || lacking "$1 is missing: run .ci/judges/${1%%/*}"
}

@test "python 3.9" {
	judge python/3.9/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.9: one stack's search for qualified names has a bound" {
	judge python/3.9/bin/python3
	dump_places 2 "$PROGRAM" "$FIXTURES/runtimes/classes.py"
	assert_equal "$(named_stacks '.*__init__')" $'Shop.__init__\n__init__'
}

@test "python 3.10" {
	judge python/3.10/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.11" {
	judge python/3.11/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.12" {
	judge python/3.12/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.13" {
	judge python/3.13/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.13t" {
	judge python/3.13t/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.14" {
	judge python/3.14/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.14t" {
	judge python/3.14t/bin/python3
	check_python "$PROGRAM"
}

@test "python 3.15" {
	judge python/3.15/bin/python3
	check_python "$PROGRAM"
}

@test "ruby 3.2" {
	judge scripts/ruby-3.2/bin/ruby
	check_ruby "$PROGRAM"
}

@test "ruby 3.3" {
	judge scripts/ruby-3.3/bin/ruby
	check_ruby "$PROGRAM"
}

@test "ruby 3.4" {
	judge scripts/ruby-3.4/bin/ruby
	check_ruby "$PROGRAM"
}

@test "ruby 4.0" {
	judge scripts/ruby-4.0/bin/ruby
	check_ruby "$PROGRAM"
}

@test "perl 5.26" {
	judge scripts/perl-5.26/bin/perl
	check_perl "$PROGRAM"
}

@test "perl 5.30" {
	judge scripts/perl-5.30/bin/perl
	check_perl "$PROGRAM"
}

@test "perl 5.32" {
	judge scripts/perl-5.32/bin/perl
	check_perl "$PROGRAM"
}

@test "perl 5.44" {
	judge scripts/perl-5.44/bin/perl
	check_perl "$PROGRAM"
}

@test "php 8.1" {
	judge php/8.1/bin/php
	check_php "$PROGRAM" -n
	check_php_jit "$PROGRAM" -n -dzend_extension=opcache
}

@test "php of this system, with its JITs" {
	need php
	check_php_jit php -n -dzend_extension=opcache
}

@test "php 8.5" {
	judge php/8.5/bin/php
	check_php "$PROGRAM" -n
	check_php_jit "$PROGRAM" -n
}

@test "php-fpm: a worker's stack, with and without opcache" {
	need cgi-fcgi
	local fpm=(/usr/sbin/php-fpm[0-9]*) opcache name pid client resume
	printf '%s\n' '[global]' "error_log=$PWD/log" '[pool]' "listen=$PWD/socket" pm=static pm.max_children=1 >conf
	mkfifo said resume
	for opcache in 0 1; do
		start "${fpm[0]}" -FRn -y conf -dzend_extension=opcache -dopcache.{enable=$opcache,file_update_protection=0}
		wait_until test -S socket
		for name in one two; do
			echo "<?php function $name() { file_put_contents('said', getmypid() . PHP_EOL);
				file('resume'); } $name();" >$name.php
			SCRIPT_FILENAME=$PWD/$name.php REQUEST_METHOD=GET cgi-fcgi -bind -connect socket </dev/null &
			client=$!
			read -r pid <said
			exec {resume}>resume
			wait_until grep -qv running "/proc/$pid/syscall"
			prof-dump -p "$pid" >dumps
			exec {resume}>&-
			wait $client
			echo "{main} $PWD/$name.php:2;$name $PWD/$name.php:2;file null:null" >theirs
			assert_same_places
		done
		kill "$PID"
		wait "$PID"
	done
}

@test "go 1.26: the system stack is joined to its goroutine" {
	judge go/1.26/bin/go
	check_go_switches "$PROGRAM"
}

@test "go 1.26 and 1.27: a stripped program has its inlined calls, in either order of the module data" {
	judge go/1.26/bin/go
	GOCACHE=${GOCACHE:-$BUILD/go-cache} GOTOOLCHAIN=local CGO_ENABLED=1 CC=cc \
		"$PROGRAM" build -ldflags=-s -o old "$FIXTURES/unwind/busy.go"
	objcopy -O binary -j .go.module old module
	# Words 38, 40 and 41 are new: a size of descriptors, and where the itabs are among those.
	python3 -c 'import sys
data = sys.stdin.buffer.read()
zero = bytes(8)
sys.stdout.buffer.write(data[:304] + zero + data[304:312] + 2 * zero + data[312:-24])' <module >reordered
	objcopy --update-section .go.module=reordered old new
	pick-addresses --count 500 old >addresses
	prof-symbolize --no-cache --exe old <addresses >expected 2>messages
	prof-symbolize --no-cache --exe new <addresses 2>>messages | diff expected -
	assert_equal "$(<messages)" ''
	assert [ "$(wc -l <expected)" -gt 1500 ] # more than one function for some address
}

@test "node 20" {
	judge node/20/bin/node
	check_node "$PROGRAM"
	check_node_machinery "$PROGRAM"
}

@test "node 22" {
	judge node/22/bin/node
	check_node "$PROGRAM"
	check_node_machinery "$PROGRAM"
}

@test "node 24" {
	judge node/24/bin/node
	check_node "$PROGRAM"
	check_node_machinery "$PROGRAM"
}

@test "node 26" {
	judge node/26/bin/node
	check_node "$PROGRAM"
	check_node_machinery "$PROGRAM"
}

@test "java 8" {
	judge java/8/bin/java
	check_java "${PROGRAM%java}"
	check_java_machinery "${PROGRAM%java}"
}

@test "java 11" {
	judge java/11/bin/java
	check_java "${PROGRAM%java}"
	check_java_machinery "${PROGRAM%java}"
}

@test "java 21" {
	judge java/21/bin/java
	check_java "${PROGRAM%java}"
	check_java_machinery "${PROGRAM%java}"
}

@test "java 21 and 25: a virtual thread has the callers that it has left in the heap" {
	judge java/21/bin/java
	check_virtual_threads "${PROGRAM%java}" -XX:+UseG1GC -Xint
	judge java/25/bin/java
	check_virtual_threads "${PROGRAM%java}" -XX:+UseCompactObjectHeaders -XX:-UseCompressedOops
}

@test "java 25" {
	judge java/25/bin/java
	check_java "${PROGRAM%java}"
	check_java_stubs "${PROGRAM%java}"
	check_java_machinery "${PROGRAM%java}"
}

@test "python 3.13 with the trampolines of -X perf, and with its JIT" {
	judge python/3.13/bin/python3
	dump_places 11 "$PROGRAM" -X perf "$PLACES.py"
	assert_same_places
	assert_equal "$(named_stacks 'py::.*|\[.*' | sort -u)" ''
	prof-decode --json dumps | jq -r '"/tmp/perf-\(.pid).map"' | xargs rm -f
	PYTHON_JIT=1 step_through mark "$PROGRAM" "$STEPS.py"
	assert_steps_among 'mark a1(a2(a3)) b1(b2(b3)) c1(c2) d1(g1(g2) h1(h2) g2 h2)'
}

@test "ruby 3.4 under YJIT" {
	judge scripts/ruby-3.4/bin/ruby
	check_yjit "$PROGRAM"
}

@test "ruby 4.0 under YJIT" {
	judge scripts/ruby-4.0/bin/ruby
	check_yjit "$PROGRAM"
}
