#!/usr/bin/env bats
# What every command has in common, and the build.
# shellcheck disable=SC2016

load helpers

each_command() {
	local folder
	for folder in "$ROOT"/cmd/prof-*; do
		basename "$folder"
	done
}

# The options that --help lists, but for those that profpipe(7) describes once for all.
own_options() {
	"$1" --help | sed -nE 's/^  (-., |    )--([a-z-]+).*/\2/p' |
		grep -vxE 'help|version|quiet|output|from|keep-secrets|event'
}

@test "every command answers --help and --version" {
	for command in $(each_command); do
		run -0 "$command" --help
		assert_line --index 0 --regexp "^usage: $command "
		assert_output --partial '-q, --quiet'
		assert_output --partial '-o, --output'
		run -0 "$command" --version
		assert_output --regexp "^$command \\(profpipe\\) [0-9]+\\.[0-9]+\\.[0-9]+\$"
	done
}

@test "every command refuses an unknown option and points to --help" {
	for command in $(each_command); do
		run -2 "$command" --no-such-option
		assert_line --index 0 "$command: unknown option --no-such-option"
		assert_line --index 1 "  See '$command --help'."
	done
}

@test "an option without its value, or with a bad one, is named" {
	run -2 prof-fold -o
	assert_line 'prof-fold: -o needs a value'
	run -2 prof-fold --lines=3
	assert_line 'prof-fold: --lines takes no value'
	run -2 prof-fold --by-label=key -Zq
	assert_line 'prof-fold: unknown option -Z'
	run -2 prof-fold --from xml
	assert_line --partial "bad --from: 'xml' is not one of"
}

@test "every option is in its command's man page" {
	for command in $(each_command); do
		for option in $(own_options "$command"); do
			grep -qE "Fl -$option( |\$)" "$ROOT/man/$command.1" ||
				fail "$command.1 lacks --$option"
		done
	done
}

@test "includes point only to the left" {
	local -A allowed=([base]=base [stream]='base|stream' [formats]='base|stream|formats'
		[profile]='base|stream|formats|profile' [gate]='base|stream|formats|profile|gate'
		[browser]=browser [clickhouse]='base|stream|clickhouse' [elf]='base|elf'
		[symbols]='base|elf|symbols' [arch]='base|elf|arch' [unwind]='base|elf|arch|unwind'
		[runtimes]='base|formats|elf|arch|unwind|runtimes'
		[observation]='base|stream|elf|arch|unwind|runtimes|observation'
		[host]='base|stream|elf|arch|unwind|symbols|observation|host'
		[process]='base|stream|elf|arch|unwind|symbols|runtimes|observation|host|process'
		[ptrace]='base|arch|host|ptrace'
		[perf]='base|stream|elf|arch|unwind|runtimes|observation|host|perf')
	for folder in "$ROOT"/libcommon/*/; do
		folder=$(basename "$folder")
		[[ -v allowed[$folder] ]] || fail "this table lacks libcommon/$folder"
		run -1 grep -rnP "#include \"(?!(${allowed[$folder]})/)" "$ROOT/libcommon/$folder"
	done
}

@test "only prof-symbolize links libdwarf" {
	for command in $(each_command); do
		run -0 readelf --dynamic "$BUILD/bin/$command"
		case $command in
		prof-symbolize) assert_output --partial libdwarf ;;
		*) refute_output --partial libdwarf ;;
		esac
	done
}

@test "make names a missing package" {
	mkdir hidden
	echo '#error not installed' >hidden/zstd.h
	run -2 make -C "$ROOT" BUILD="$PWD/build" CPPFLAGS="-I$PWD/hidden"
	assert_line 'Missing packages: libzstd-dev'
	assert_line --partial 'make setup'
}

@test "no file takes the place of a closed standard stream" {
	run -0 timeout 60 bash -c 'prof-symbolize --no-cache -e "$(command -v prof-fold)" 0x1 2>&-'
	head -c -1 "$ROOT/tests/golden/tour.samples" >cut.samples
	run -3 prof-filter -o with.samples cut.samples
	assert_output --partial 'prof-filter: '
	run -3 bash -c 'prof-filter -o without.samples <cut.samples 2>&-'
	cmp with.samples without.samples
	run -2 bash -c 'prof-fold -q cut.samples >&-'
	assert_output --partial 'Bad file descriptor'
}

@test "-o writes through a link to a file that does not exist yet" {
	ln -s target link
	prof-fold -o link <<<'main 1'
	assert [ -L link ]
	assert_equal "$(<target)" 'main 1'
}

@test "a filter that was started with SIGINT ignored leaves it so" {
	mkfifo pipe
	start env --ignore-signal=INT prof-fold -o out.folded pipe
	exec {writer}>pipe
	for _ in 1 2 3; do kill -INT "$PID" && sleep 0.05; done
	echo 'main 1' >&$writer
	exec {writer}>&-
	wait "$PID"
}
