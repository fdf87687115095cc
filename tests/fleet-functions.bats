# A function is the same after a push and a pull.

load helpers
load views
load clickhouse

teardown_file() {
	stop_cluster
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
