#!/usr/bin/env bats
# prof-record --lang, on the versions that .ci/judges installs.
# shellcheck disable=SC2034

load helpers
load record
load runtimes

check_python() {
	local python=$JUDGES/python/$1/bin/python3
	[[ -x $python ]] || lacking "Python $1 is missing: run .ci/judges/python"
	check_split "$python" "$WORK.py"
	check_turns 10000 "$python" "$WORK.py"
}

check_java() {
	local folder=$JUDGES/java/$1/bin
	[[ -x $folder/javac ]] || lacking "Java $1 is missing: run .ci/judges/java"
	build_java "$folder/javac"
	check_split "$folder/java" -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints -cp classes Workload
	check_turns 10000 "$folder/java" "${CALLS[@]}" -cp classes Workload
}

# check_script NAME VERSION FIXTURE
check_script() {
	local interpreter=$JUDGES/scripts/$1-$2/bin/$1
	[[ -x $interpreter ]] || lacking "$1 $2 is missing: run .ci/judges/scripts"
	check_split "$interpreter" "$3"
	check_turns 10000 "$interpreter" "$3"
}

# check_node VERSION [OPTION]...
check_node() {
	local node=("$JUDGES/node/$1/bin/node" "${@:2}")
	[[ -x ${node[0]} ]] || lacking "node $1 is missing: run .ci/judges/node"
	check_split "${node[@]}" "$WORK.js"
	check_turns 20000 "${node[@]}" "$WORK.js"
	check_wait "${node[@]}" "$WORK.js"
	OPTIONS=()
	attach_to names 300 "${node[@]}" --no-opt --no-turbo-inlining "$WORK.js"
	assert_between "$(folded_share out.folded ';names;大きさ;(forEach;)?<anonymous:46>;spin' ';spin')" 90 100
	prof-top --source '^names$' symbolized.samples | grep -q '%.*function names'
}

@test "node 20" {
	check_node 20
}

@test "node 22" {
	check_node 22
}

@test "node 24, whose Maglev compiler does not tell what it has inlined" {
	check_node 24 --no-maglev
	attach_to split 500 "$JUDGES/node/24/bin/node" --no-turbofan "$WORK.js"
	assert_between "$(folded_share out.folded ';split;.*(spin|\[inlined\])' ';split')" 95 100
}

@test "node 26" {
	check_node 26
}

@test "TypeScript's compiler has the hottest functions that --cpu-prof shows" {
	local program=$JUDGES/node/22/bin/node
	[[ -x $program ]] || lacking "node 22 is missing: run .ci/judges/node"
	need tsc jq
	profile --lang node -- "$program" --cpu-prof --cpu-prof-name=peer.json "$(command -v tsc)" --allowJs --checkJs \
		--noEmit --target es2022 --typeRoots . "$ROOT"/libcommon/browser/*.js
	jq -r '(.nodes | INDEX(.id)) as $nodes |
		def fold($stack): "\($stack);\(.callFrame.functionName)" as $own |
			"\($own) \(.hitCount)", ($nodes[.children[]? | tostring] | fold($own));
		.nodes[0] | fold("node")' peer.json >peer.folded
	assert_same_hottest '^(get|resolve|is|scan)[A-Z][A-Za-z]*$' total
}

@test "python 3.9 and 3.10" {
	check_python 3.9
	check_python 3.10
}

@test "python 3.11 and 3.12" {
	check_python 3.11
	check_python 3.12
}

@test "python 3.13 and 3.14" {
	check_python 3.13
	check_python 3.14
}

@test "free-threaded python 3.13 and 3.14" {
	check_python 3.13t
	check_python 3.14t
}

@test "java 21" {
	check_java 21
}

@test "java 25" {
	check_java 25
}

@test "ruby 3.2" {
	check_script ruby 3.2 "$WORK.rb"
}

@test "ruby 3.3" {
	check_script ruby 3.3 "$WORK.rb"
}

@test "ruby 3.4" {
	check_script ruby 3.4 "$WORK.rb"
}

@test "perl 5.26" {
	check_script perl 5.26 "$WORK.pl"
}

@test "perl 5.32" {
	check_script perl 5.32 "$WORK.pl"
}

@test "perl 5.44" {
	check_script perl 5.44 "$WORK.pl"
}
