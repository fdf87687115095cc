#!/usr/bin/env bats
# --lang auto for every runtime, as root and as an ordinary user, on aarch64 and on Linux 5.10.
# shellcheck disable=SC2154

export BATS_TEST_TIMEOUT=1200
load helpers
load guest

# check_runtimes KIND NODE_ROOT
check_runtimes() {
	need_guest "$1"
	need javac
	javac --release 17 -d . "$FIXTURES/guest/Spin.java"
	echo "NODE_ROOT=${2@Q} source \$ROOT/tests/guests/runtimes.sh" >script
	guest_run "$1" script -smp 1
	local folder=$PWD
	for name in {python,ruby,perl,node,java}-{root,user}; do
		BATS_FILE_TMPDIR=$folder guest_step "$name"
		# Each runtime puts its own prefix before a function's name.
		sed -E 's/^[^;]*/script/; s/;[^;]*[.:#](outer|inner)\b/;\1/g' "$name.out" >out.folded
		assert_stacks "script;outer;inner" || fail "$name: $(sort -u <<<"$stderr$output" | head -n 20)"
	done
}

@test "each runtime's own functions are shown on aarch64" {
	check_runtimes aarch64 "$GUESTS/aarch64/node"
}

@test "each runtime's own functions are shown on Linux 5.10" {
	check_runtimes x86_64-5.10 /
}
