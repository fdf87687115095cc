#!/usr/bin/env bats
# The ptrace back end harms nothing where Yama is on: on the oldest kernel, and on aarch64.
# shellcheck disable=SC2154

load helpers
load guest

# check_guest KIND COMPILER...
check_guest() {
	need_guest "$1"
	"${@:2}" -O2 -pthread -o unharmed "$FIXTURES/record/unharmed.c" -lutil
	guest_run "$1" "$ROOT/tests/guests/ptrace.sh"
	assert_equal "$(cat recorded.out recorded.status)" "$(cat alone.out alone.status)"
	assert_equal "$(<alone.status)" 7
	prof-symbolize -q out.samples | prof-fold >out.folded
	grep -q '^unharmed;_start;' out.folded
}

@test "Linux 5.10" {
	check_guest x86_64-5.10 cc
}

@test "aarch64" {
	check_guest aarch64 "${AARCH64_CC[@]}"
}
