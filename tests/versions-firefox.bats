#!/usr/bin/env bats
# The tests of the page and of the flame graph again, in Firefox.

load helpers
load views

# Each test here is a whole file of them.
export TEST_BROWSER=firefox BATS_TEST_TIMEOUT=900

in_firefox() {
	need_browser
	run -0 bats --tap --print-output-on-failure "$ROOT/tests/browser-$1.bats"
	refute_output --partial '# skip'
}

@test "in Firefox: the flame graph" {
	in_firefox flame
}

@test "in Firefox: the page" {
	in_firefox html
}

@test "in Firefox: the timeline" {
	in_firefox timeline
}

@test "in Firefox: the sums" {
	SEEDS=3 in_firefox sums
}
