#!/usr/bin/env bats
# The completion of options in bash.

load helpers

# completions WORD...: of the last word.
completions() {
	# shellcheck source=.packaging/completion.bash
	source "$ROOT/.packaging/completion.bash"
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
	_profpipe "$1" "${*: -1}" "${*: -2:1}"
	echo "${COMPREPLY[*]}"
}

@test "bash completes options and their values" {
	assert_equal "$(completions prof-fold --by)" '--by-pid --by-tid --by-label'
	assert_equal "$(completions prof-record --mode '')" 'cpu wall'
	assert_equal "$(completions prof-diff --format = j)" 'json junit'
	assert_equal "$(completions prof-record -- prof-fo | tr ' ' '\n' | sort -u)" prof-fold
	assert_equal "$(completions prof-record -- ls --mo)" ''
	assert_regex " $(completions prof-record -p "$$") " " $$ "
}

@test "bash completes every command" {
	# shellcheck source=.packaging/completion.bash
	source "$ROOT/.packaging/completion.bash"
	for folder in "$ROOT"/cmd/prof-*; do
		complete -p "$(basename "$folder")"
	done
}
