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
