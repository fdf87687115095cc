# Passwords on command lines stay out of recordings, and out of all that is made of old ones.

load helpers
load views

CONVERTERS=(html flame pprof callgrind firefox trace top 'top --by process' filter merge symbolize 'decode --json')

# has_password FILE: in any compression.
has_password() {
	zstd -dcf "$1" | grep -ac hunter2 >/dev/null
}

@test "a recording has no password, in its header or its processes, unless it is asked to" {
	prof-record -q -o masked.samples -- sh -c : app --password=hunter2
	run -1 has_password masked.samples
	run -0 --separate-stderr prof-top masked.samples
	assert_line --index 0 'sh -c : app --password=***'

	prof-record -q --keep-secrets -o kept.samples -- sh -c : app --password=hunter2
	run -0 --separate-stderr prof-top <(prof-symbolize -q kept.samples)
	assert_line --index 0 'sh -c : app --password=hunter2'
}

@test "a password with spaces is masked whole, and other arguments keep theirs" {
	prof-record -q -o masked.samples -- sh -c ': a b' app '--password=x hunter2' --token 'y hunter2 z' last
	run -1 has_password masked.samples
	run -0 --separate-stderr prof-top masked.samples
	assert_line --index 0 'sh -c : a b app --password=*** --token *** last'
}

@test "an old recording loses its password in every converter, unless it is asked not to" {
	"$ROOT/tests/support/stacks.py" cpu 'app --password=hunter2' <<<'main|/app 5' |
		sed '/^HEADER/s/ 1 0 "nano/ 1 1 "nano/; $i PROCESS =0100000000000000 +1 +0 +0 +0 0 0 "/app" "app db://u:hunter2@h"' |
		"$ROOT/tests/assemble.py" >old.samples
	for converter in "${CONVERTERS[@]}"; do
		# shellcheck disable=SC2086
		prof-$converter -q -o out old.samples
		run -1 has_password out
	done
	run -0 prof-top --keep-secrets --by process old.samples
	assert_line --index 0 'app --password=hunter2'
	assert_line --partial '(app db://u:hunter2@h)'
}
