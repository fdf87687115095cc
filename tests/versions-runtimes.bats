#!/usr/bin/env bats
# The readers of runtimes, on the versions that .ci/judges installs.

load helpers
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

@test "perl 5.26" {
	judge scripts/perl-5.26/bin/perl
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

@test "node 20" {
	judge node/20/bin/node
	check_node "$PROGRAM"
}

@test "node 22" {
	judge node/22/bin/node
	check_node "$PROGRAM"
}

@test "node 24" {
	judge node/24/bin/node
	check_node "$PROGRAM"
}

@test "node 26" {
	judge node/26/bin/node
	check_node "$PROGRAM"
}

@test "java 21" {
	judge java/21/bin/java
	check_java "${PROGRAM%java}"
}

@test "java 25" {
	judge java/25/bin/java
	check_java "${PROGRAM%java}"
}
