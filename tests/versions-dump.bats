#!/usr/bin/env bats
# The names and locks of threads, on the versions that .ci/judges installs.

load helpers
load dump

@test "each Python's threads have their whole names" {
	[[ -d $JUDGES/python ]] || lacking "the Pythons are missing: run .ci/judges/python"
	for version in 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t; do
		echo "Python $version"
		check_python_names "$JUDGES/python/$version/bin/python3"
	done
}

@test "each Ruby's threads have their whole names" {
	[[ -d $JUDGES/scripts ]] || lacking "the Rubies are missing: run .ci/judges/scripts"
	for version in 3.2 3.3 3.4 4.0; do
		echo "Ruby $version"
		check_ruby_names "$JUDGES/scripts/ruby-$version/bin/ruby"
	done
}

# check_java FOLDER OPTION...: once with each.
check_java() {
	[[ -z $1 || -d $1 ]] || lacking "$1 is missing: run .ci/judges/java"
	for option in "${@:2}"; do
		echo "$option"
		start_java "$1" -XX:+UnlockExperimentalVMOptions "$option"
		prof-dump -p "$PID" -o live.samples
		kill -KILL "$PID"
		assert_java_deadlocks live.samples
	done
}

VARIANTS=(-XX:+UseCompressedOops -XX:-UseCompressedOops -XX:-UseCompressedClassPointers -Dnotified=true)

@test "Java 17's deadlocks are found, whatever its objects look like" {
	need java
	check_java '' "${VARIANTS[@]}"
}

@test "so are Java 8's and 11's" {
	check_java "$JUDGES/java/8/bin/" -XX:+UseCompressedOops -XX:-UseCompressedOops -Dnotified=true
	check_java "$JUDGES/java/11/bin/" -XX:+UseCompressedOops -Dnotified=true
}

@test "so are Java 21's" {
	check_java "$JUDGES/java/21/bin/" "${VARIANTS[@]}" -XX:LockingMode=2
}

@test "so are Java 25's" {
	check_java "$JUDGES/java/25/bin/" "${VARIANTS[@]}" -XX:LockingMode=1 -XX:+UseCompactObjectHeaders
}
