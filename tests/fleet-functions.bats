# A function is the same after a push and a pull.
# What functions and heaps are after a push and a pull.
load helpers
load views
load clickhouse

teardown_file() {
	stop_cluster
}

# heap EVENT RECORDING SECOND: a snapshot of the stacks on standard input. RECORDING is one digit.
heap() {
	"$ROOT/tests/support/stacks.py" "$1" app "$((1700000000 + $3))000000000" |
		sed "s/=01/=0$2/" | "$ROOT/tests/assemble.py"
}

pulled() {
	pull --service shop "$@" -o pulled.samples || echo failed
	prof-fold -q --no-comm pulled.samples | awk '{ print $1, $2 / 2^19 }' | xargs
}

@test "namesakes stay apart, and own code stays own, through ClickHouse" {
	use_fresh_tables
	stream_of >in.samples <<-'END'
		process|script|/app/orders.py:3:4;loads|script|/usr/lib/python3.11/json/__init__.py:9 9
		process|script|/app/emails.py:3:4 2
		Cart.add|script|Cart.java:10 3
		Cart.add|script|Cart.java:20 4
		main|/app#1|main.c:1|0x50;work|/app#1|a.c:3:4|0x100;write|/lib/libc.so.6#2 5
		main|/app#1|main.c:1|0x50;work|/app#1|b.c:3:4|0x200 6
		main|/app#1|main.c:1|0x50;bare|/app#1||0x300 7
		main|/app#1|main.c:1|0x50;bare|/app#1||0x400 8
	END
	push --service shop --no-symbolize in.samples
	pull --service shop -o out.samples
	assert_equal "$(prof-fold out.samples | wc -l)" 8
	diff <(prof-fold in.samples) <(prof-fold out.samples)
	diff <(prof-top --own --json in.samples) <(prof-top --own --json out.samples)
}

@test "a pull takes a recording's last heap, or its largest peak, and all that was allocated" {
	use_fresh_tables
	local event second=$((($(date +%s) - 600) / 10 * 10))
	for event in alloc heap heap-peak; do
		# The last two are of one second.
		stream_of $event app "$((second - 60))000000000" <<<$'first 1\nother 2 pid=2' >1.samples
		stream_of $event app "${second}100000000" <<<'largest 8' >2.samples
		stream_of $event app "${second}200000000" <<<'last 4' >3.samples
		push --service shop --no-symbolize ./?.samples
	done
	assert_equal "$(pulled --event alloc)" 'first 1 largest 8 last 4 other 2'
	assert_equal "$(pulled --event heap)" 'last 4'
	assert_equal "$(pulled --event heap --until "$(date -u -d "@$((second - 30))" +%FT%TZ)")" 'first 1 other 2'
	assert_equal "$(pulled --event heap-peak)" 'largest 8'
	run -2 pull --service shop --event heap --step 10s -o out.samples
	assert_line --partial 'do not add up'
}

@test "a pull adds up no processes of a recording that never lived together, and counts none twice" {
	use_fresh_tables
	for event in heap heap-peak; do
		heap $event 1 0 <<<$'parent 3\nfirst 4 pid=2' >1.samples
		heap $event 1 1 <<<$'parent 1\nsecond 8 pid=3' >2.samples
		heap $event 1 2 <<<$'parent 2\nthird 5 pid=4' >3.samples
		heap $event 2 0 <<<'earlier 32 pid=9' >4.samples
		heap $event 3 1 <<<'later 16 pid=9' >5.samples
		push --service shop --no-symbolize ./?.samples
	done
	assert_equal "$(pulled --event heap)" 'later 16 parent 2 third 5'
	assert_equal "$(pulled --event heap-peak)" 'earlier 32 parent 1 second 8'
}

@test "a heap that has become empty is pulled empty" {
	use_fresh_tables
	mkdir files
	heap heap 1 0 <<<'freed 4' >files/1.samples
	heap heap 1 5 </dev/null >files/2.samples
	heap heap 2 0 <<<'kept 2 pid=2' >files/3.samples
	# Neither a file that is cut short nor an empty piece of the same snapshot says that.
	heap heap 2 1 </dev/null >>files/3.samples
	heap heap 2 5 </dev/null | head -c -1 >cut.samples
	push --service shop files files
	run -3 push --service shop cut.samples
	assert_equal "$(pulled)" 'kept 2'
	assert_equal "$(pulled --until @1700000003)" 'freed 4 kept 2'
}

@test "an empty heap ends a selection by the recording's labels, unless it has other values" {
	use_fresh_tables
	heap heap 1 0 <<<'freed 4' | push --service shop --label own=1 --label pushed=1
	heap heap 1 5 </dev/null | push --service shop --label pushed=2
	assert_equal "$(pulled --label own=1)" ''
	assert_equal "$(pulled --label pushed=1)" 'freed 4'
}
