#!/usr/bin/env bash
# Sends the finished recordings in a folder to a Pyroscope server as pprof, and removes each one
# that the server has accepted. The rest stay for the next run. Run it every minute, from cron or a
# timer, on the machine that recorded them, where the binaries are:
#
#     ship-to-pyroscope.sh /var/lib/profpipe/nginx nginx http://pyroscope.example:4040
#
# Further arguments go to curl, as in: --netrc --header 'X-Scope-OrgID: team'
#
# The request follows Pyroscope's documentation of POST /ingest. The tests run this script against
# a stand-in that keeps each request, and read the bodies back with `go tool pprof`. It has not
# been run against a real Pyroscope server.
set -euo pipefail
shopt -s nullglob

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

profile=$(mktemp)
trap 'rm -f "$profile"' EXIT
status=0

for recording in "$folder"/*Z.samples; do
	name=${recording##*/}
	from=$(date -u +%s -d "${name:0:8} ${name:9:2}:${name:11:2}:${name:13:2}")
	until=$(stat -c %Y "$recording")

	# One damaged file does not hold up the others; a server that is down does.
	if ! prof-symbolize -q "$recording" | prof-pprof -q >"$profile"; then
		status=1
		continue
	fi
	curl --silent --show-error --fail --max-time 60 --data-binary "@$profile" \
		--header 'Content-Type: application/octet-stream' "$@" \
		"${url%/}/ingest?format=pprof&from=$from&until=$until&name=$service%7Bhost=$HOSTNAME%7D"
	rm -f "$recording"
done
exit "$status"
