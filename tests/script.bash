# For the tests of the samplers in Ruby and Perl. The name of the bats file ends in its language.
# shellcheck disable=SC2016,SC2034

case $BATS_TEST_FILENAME in
*ruby.bats)
	SCRIPT_LANGUAGE=ruby SCENES=$FIXTURES/channel/scenes.rb
	LOADER=("RUBYLIB=$BUILD/lib/profpipe/ruby" RUBYOPT=-rprofpipe)
	;;
*perl.bats)
	SCRIPT_LANGUAGE=perl SCENES=$FIXTURES/channel/scenes.pl
	LOADER=("PERL5LIB=$BUILD/lib/profpipe/perl" PERL5OPT=-MProfpipe)
	;;
esac

PHASE='called("[#:](sixty|thirty|ten)$")'
PHASES=(sixty thirty ten)

need_sampler() {
	need "$SCRIPT_LANGUAGE" jq
	[[ -d $BUILD/lib/profpipe/$SCRIPT_LANGUAGE ]] || lacking "the interpreter's headers are not installed"
}

setup_file() {
	prepare need_sampler
}

# play [OPTION]... -- SCENE...: starts recording a scene, whose output goes to ./said.
play() {
	local options=()
	while [[ $1 != -- ]]; do
		options+=("$1")
		shift
	done
	attach --lang "$SCRIPT_LANGUAGE" "${options[@]}" -- "$SCRIPT_LANGUAGE" "$SCENES" "${@:2}" >said
}

# serve SCENE...: starts it as a service file would, with no recorder, and sets SERVICE.
serve() {
	start env "${LOADER[@]}" "$SCRIPT_LANGUAGE" "$SCENES" "$@" >said
	SERVICE=$PID
	wait_until test -s said
}

# place_of COMMENT: the file and line of the scenes that has it.
place_of() {
	echo "$SCENES:$(grep -n "# $1" "$SCENES" | cut -d: -f1)"
}

assert_backend() {
	assert_equal "$(prof-decode --records out.samples | grep -o 'backend="[a-z]*"' | uniq)" "backend=\"$1\""
}

# Each function of the scenes that is on the stack, root first. Ruby may name a block as its method.
OWN='[.frames[].function | capture("^(Object#|main::)(?<name>\\w+)$").name] - ["repeat"] | reverse |
	join(";") | sub("^(?<name>\\w+);\\k<name>"; .name)'
