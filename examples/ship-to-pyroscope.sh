#!/usr/bin/env bash
# Sends the finished recordings in a folder to a Pyroscope server as pprof, and removes each one
# that the server has accepted. Run it every minute, from cron or a timer, on the machine that
# recorded them, where the binaries are:
#
#     ship-to-pyroscope.sh /var/lib/profpipe/nginx nginx http://pyroscope.example:4040
#
# Further arguments go to curl, as in: --netrc --header 'X-Scope-OrgID: team'
#
# By default Pyroscope takes profiles of up to 16,000 distinct samples and 4 MiB. A file that has
# more is cut in two at its middle sample, as often as it takes. A file that is damaged, or that the
# server rejects for another reason, is renamed to NAME.refused: by default, one over an hour old.
# After any other failure the file stays for the next run.
#
# The request follows Pyroscope's documentation of POST /ingest. The tests run this script against
# a stand-in that keeps each request, and read the bodies back with `go tool pprof`. It has not
# been run against a real Pyroscope server.
set -euo pipefail
shopt -s nullglob

# cron's PATH is only /usr/bin and /bin. Look also where this script was installed, or built.
here=$(dirname "$(readlink -f "$0")")
PATH=$PATH:/usr/local/bin:$here/../../../../bin:$here/../build/bin
hash prof-decode prof-filter prof-symbolize prof-pprof curl

if (($# < 3)); then
	echo "usage: $0 FOLDER SERVICE URL [CURL-OPTION]..." >&2
	exit 2
fi
folder=$1 service=$2 url=$3
shift 3

# The URL is spelled with no escapes but those of the braces.
if [[ ! $service =~ ^[[:alnum:]_.-]+$ ]]; then
	echo "$0: the name of the service may have only letters, digits and _.-" >&2
	exit 2
fi

# A run that is slow must not have its files sent again by the next.
exec 9>>"$folder/.shipping"
flock --nonblock 9 || exit 0

profile=$(mktemp) reason=$(mktemp)
trap 'rm -f "$profile" "$reason" "$folder"/.{early,late}' EXIT
status=0

set_aside() {
	echo "$0: $1 is set aside: $2" >&2
	mv --backup=numbered "$1" "$1.refused"
	status=1
}

# halve RECORDING: leaves its first half in it, and queues that and a new file with the rest.
# It fails if all samples have one time.
halve() {
	local middle late
	middle=$(prof-decode -q --json "$1" | sed -n 's/.*"time_ns": *\([0-9]*\).*/\1/p' | sort -nu |
		awk '{ time[NR] = $1 } END { if (NR > 1) print time[int(NR / 2) + 1] }')
	late=${1%Z.samples}+${middle}Z.samples
	[[ $middle ]] &&
		prof-filter -q --time "..${middle}ns" "$1" -o "$folder/.early" &&
		prof-filter -q --time "${middle}ns.." "$1" -o "$folder/.late" &&
		touch -r "$1" "$folder"/.{early,late} &&
		mv "$folder/.late" "$late" && mv "$folder/.early" "$1" &&
		queue=("$1" "$late" "${queue[@]}")
}

queue=("$folder"/*Z.samples)
while ((${#queue[@]})); do
	recording=${queue[0]} queue=("${queue[@]:1}")
	name=${recording##*/}
	# The recorder's --keep may have removed it meanwhile.
	until=$(stat -c %Y "$recording" 2>/dev/null) || continue
	from=$(date -u +%s -d "${name:0:8} ${name:9:2}:${name:11:2}:${name:13:2}" 2>/dev/null) ||
		from=$until

	if ! prof-symbolize -q "$recording" | prof-pprof -q >"$profile"; then
		status=1
		prof-decode -q "$recording" >/dev/null 2>&1 || set_aside "$recording" 'it is damaged'
		continue
	fi
	# If the server cannot be reached, the script ends here.
	answer=$(curl --silent --show-error --max-time 60 --data-binary "@$profile" \
		--output "$reason" --write-out '%{http_code}' \
		--header 'Content-Type: application/octet-stream' "$@" \
		"${url%/}/ingest?format=pprof&from=$from&until=$until&name=$service%7Bhost=$HOSTNAME%7D")
	case $answer in
	2??) rm -f "$recording" ;;
	400 | 413 | 415 | 422)
		if [[ $answer == 413 ]] || grep -qE 'exceeds the (size|samples count) limit' "$reason"; then
			halve "$recording" && continue
		fi
		set_aside "$recording" "the server answered $answer"
		;;
	*)
		echo "$0: $recording stays: the server answered $answer" >&2
		status=1
		# These say nothing about the file, so the others would fare no better.
		[[ $answer != @(401|403|404|429|502|503|504) ]] || break
		;;
	esac
done
exit "$status"
