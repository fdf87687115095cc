#!/bin/bash
# Attaches to an ordinary user's script in each runtime, as that user and as root.
# The folder holds Spin.class, and $NODE_ROOT is the root folder of a node whose version is known.

# attach PID: until the script's functions have been seen, or for a minute.
attach() {
	local -x XDG_CACHE_HOME=/tmp/cache-$EUID
	local deadline=$((SECONDS + 60)) stacks=''
	until grep -q 'outer;[^;]*inner' <<<"$stacks" || ((SECONDS > deadline)); do
		stacks=$(prof-record --lang auto -F 99 --max-samples 20 -p "$1" |
			prof-symbolize -q | prof-fold) || return
		echo "$stacks"
	done
}
export -f attach

# try_runtime NAME ROOT COMMAND...
try_runtime() {
	mkfifo "$1.ready"
	# Without nice, the script would take half of the emulator's time from the pipeline.
	nice -n 19 chroot --userspec=65534:65534 "${@:2}" >"$1.ready" &
	read -r _ <"$1.ready"
	step "$1-root" attach $!
	step "$1-user" as_user attach $!
	kill -KILL $!
}

mount -t tmpfs none /usr/lib/debug # which takes long to read, and names no script
echo 2 >/proc/sys/kernel/perf_event_paranoid
try_runtime python / python3 "$FIXTURES/guest/spin.py"
try_runtime ruby / ruby --disable-gems "$FIXTURES/guest/spin.rb"
try_runtime perl / perl "$FIXTURES/guest/spin.pl"
try_runtime node "$NODE_ROOT" node -e "$(<"$FIXTURES/guest/spin.js")"
try_runtime java / /usr/lib/jvm/default-java/bin/java -XX:+UseSerialGC -cp "$PWD" Spin
