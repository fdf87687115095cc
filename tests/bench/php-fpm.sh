#!/usr/bin/env bash
# php-fpm serves Debian's dokuwiki, which must be installed, and is recorded by attach.
# shellcheck source=tests/bench/common.bash
source "$(dirname "$0")/common.bash"

WIKI=/usr/share/dokuwiki/doku.php
[[ -e $WIKI && $EUID == 0 ]] || exit 0
printf '%s\n' '[global]' "error_log=$PWD/log" '[pool]' "listen=$PWD/socket" pm=static pm.max_children=2 >conf

request() {
	SCRIPT_FILENAME=$WIKI SCRIPT_NAME=/doku.php REQUEST_METHOD=GET QUERY_STRING=$1 SERVER_PORT=80 \
		REMOTE_ADDR=127.0.0.1 HTTP_HOST=localhost cgi-fcgi -bind -connect socket </dev/null >page
}

# serve NAME OPTION...
serve() {
	local fpm=(/usr/sbin/php-fpm[0-9]*) server recorder peak
	"${fpm[0]}" -FR -y conf "${@:2}" &
	server=$!
	until [[ -S socket ]]; do sleep 0.05; done
	prof-record -q --lang php -F 99 -p $server -o out.samples &
	recorder=$!
	for _ in {1..150}; do
		request 'id=wiki:syntax&purge=true'
		request 'do=search&q=wiki'
	done
	peak=$(awk '$1 == "VmHWM:" { print $2 / 1024 }' /proc/$recorder/status)
	kill $server
	wait $server $recorder
	row "dokuwiki, $1: whole and exact stacks, %" "$(prof-fold -q out.samples | awk '{ all += $NF }
		/\[(truncated|approximate|script frames missed)\]/ { marked += $NF }
		END { print 100 - 100 * marked / all }')" - - "ours >= 95"
	row "dokuwiki, $1: the recorder's memory, MB" "$peak" - - "ours < 100"
}

serve opcache
serve JIT -dopcache.{jit=tracing,jit_buffer_size=64M}
