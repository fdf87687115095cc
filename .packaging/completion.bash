# Bash completion for every profpipe command, from the command's own --help.

# Prints each spelling of each option, and after it the name of its value, if it takes one.
_profpipe_options() {
	"$1" --help 2>/dev/null | sed -nE 's/^  ((-.), |    )(--[a-z-]+)( [^ ]+)?.*/\3\4\n\2\4/p' | grep '^-'
}

# _profpipe_values NAME WORD: with no answer, bash offers file names.
_profpipe_values() {
	case $1 in
	*'|'*) compgen -W "${1//|/ }" -- "$2" ;;
	PID*) compgen -W "$(cd /proc && echo [0-9]*)" -- "$2" ;;
	esac
}

_profpipe() {
	local command=$1 word=$2 previous=$3 options
	options=$(_profpipe_options "$command")
	[[ $word != = ]] || word=
	[[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}

	mapfile -t COMPREPLY < <(
		if [[ $previous == -- ]]; then
			[[ $word == */* ]] || compgen -c -- "$word"
		elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
			return
		elif [[ $word == -* ]]; then
			compgen -W "$(cut -d' ' -f1 <<<"$options")" -- "$word"
		else
			_profpipe_values "$(awk -v name="$previous" '$1 == name { print $2 }' <<<"$options")" "$word"
		fi
	)
}

complete -o default -F _profpipe prof-{record,dump,import,symbolize,decode,filter,merge,fold} \
	prof-{callgrind,pprof,firefox,trace,flame,html,top,diff,report,push,pull}
