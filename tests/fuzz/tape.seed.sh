#!/usr/bin/env bash
set -e
cat >process <<-'END'
	# A comment.
	tick = 4000000
	clock monotonic = 1000
	clock realtime = 2000
	step
	clock of process 7 = 5000
	list /proc/7/task = 0 "7 8"
	read /proc/7/cmdline = 0 "app\x00--password\x00word\x00"
	read /proc/7/status = 0 "Name:\x09app\nNSpid:\x097\x091\n"
	read /proc/7/timens_offsets = 0 "monotonic 5 100\n"
	read /proc/7/task/7/schedstat = 0 "1500 0 1\n"
	read /proc/7/task/7/syscall = 0 "202 0x1 0x2 0x3 0x4 0x5 0x6 0x7ff0 0x1010\n"
	read /proc/7/task/7/stat = 0 "7 (a) b) S 1 7 7 0 -1 64 10 0 1 0 20 30 4 5 20 0 1 0 900 0 0 0 1 2 3\n"
	read /proc/7/task/7/maps = 0 "1000-2000 r-xp 0 08:01 5 /app\n2000-3000 r-xp 0 00:00 0 \n7000-8000 rw-p 0 00:00 0 [stack]\n"
	step
	read /proc/7/task/7/stat = -3
	read /proc/7/task/7/syscall = 0 "running\n"
END
zstd -q -f process
sed -E '/^[^=]*(stat|offsets|clock [a-z]*) =/s/ [0-9]{2,}/ 9223372036854775807/g; s/monotonic 5/monotonic -9223372036854775808/' process >extremes
