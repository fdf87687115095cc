# What a function is, and which functions are the program's own, in every filter.

load helpers
load views

# assert_folded [OPTION]... <<<EXPECTED: what prof-fold makes of in.samples after prof-filter.
assert_folded() {
	local expected
	expected=$(cat)
	assert_equal "$(prof-filter "$@" in.samples | prof-fold --no-comm)" "$expected"
}

@test "namesakes in scripts get the least that tells them apart" {
	stream_of >in.samples <<-'END'
		<module>|script|/app/main.py:1;process|script|/app/orders.py:3:4 9
		<module>|script|/app/main.py:1;process|script|/app/orders.py:3:5 1
		<module>|script|/app/main.py:1;process|script|/app/emails.py:3 2
		<module>|script|/app/a/__init__.py:1;alone|script|/app/a/__init__.py:7 3
		<module>|script|/app/b/__init__.py:1 4
		step|script|/app/app.js:12 5
		step|script|/app/app.js:30 6
	END
	assert_folded <<-'END'
		<module> (a/__init__.py);alone 3
		<module> (b/__init__.py) 4
		<module> (main.py);process (emails.py) 2
		<module> (main.py);process (orders.py) 10
		step (app.js:12) 5
		step (app.js:30) 6
	END
	assert_folded --focus 'process \(emails.py|step \(app.js:30\)|<module> \(b/' <<-'END'
		<module> (__init__.py) 4
		<module> (main.py);process 2
		step 6
	END
	run -0 prof-top --json in.samples
	assert_equal "$(jq -c '.[0] | [.function, .name, .file, .start_line, .self]' <<<"$output")" \
		'["process","process (orders.py)","/app/orders.py",3,10]'
	assert_equal "$(prof-top --json --callers '^process$' in.samples | jq length)" 2
	assert_equal "$(prof-top --json --callers 'process .emails' in.samples | jq -c 'map(.self)')" '[2]'
}

@test "static functions of two files are two, inlined or not, and with no debug information" {
	stream_of >in.samples <<-'END'
		main|/app|main.c:1;work|/app|a.c:3:4|0x100 1
		main|/app|main.c:1;work|/app|b.c:3:4|0x200 2
		main|/app|main.c:1;>work||b.c:3:5 4
		a|/app|a.c:9;>tiny||a.c:5:6 32
		b|/app|b.c:9;>tiny||b.c:5:6 64
		main|/app|main.c:1;bare|/app||0x300 8
		main|/app|main.c:1;bare|/app||0x400 16
	END
	assert_folded <<-'END'
		a;tiny (a.c) 32
		b;tiny (b.c) 64
		main;bare (app+0x300) 8
		main;bare (app+0x400) 16
		main;work (a.c) 1
		main;work (b.c) 6
	END
}

@test "a function is one across included lines, copies of a header, and builds" {
	stream_of >in.samples <<-'END'
		eval|/app|eval.c:700:710|0x100 1
		eval|/app|cases.h:700:705|0x100 2
		eval|/app|eval.c:700:720|0x900 4
		max|/app|../include/max.h:3|0x200 1
		max|/app|/src/include/max.h:3|0x300 2
		main|/app|main.c:1;>min||min.h:30:31 1
		main|/app|main.c:1;>min||main.c:30:2 2
		main|/app|main.c:1;>min||main.c:30:33 4
		main|/app|main.c:1;>min||other.h:30:35 8
		moved|/app#1|/v1/a.c:10|0x400 1
		moved|/app#2|/v2/a.c:14|0x500 2
	END
	assert_folded <<-'END'
		eval 7
		main;min 15
		max 3
		moved 3
	END
}

@test "namesakes stay apart through pprof, and not through perf's text, which has no files" {
	stream_of >in.samples <<-'END'
		main|script|/app/main.py:1;process|script|/app/orders.py:3 9
		main|script|/app/main.py:1;process|script|/app/emails.py:3 2
	END
	assert_equal "$(prof-pprof in.samples | prof-fold --no-comm)" \
		$'main;process (emails.py) 2\nmain;process (orders.py) 9'
	assert_equal "$(prof-decode --text in.samples | prof-fold --no-comm)" 'main;process 11'
}

@test "namesakes in two modules are marked where one function calls both" {
	stream_of >in.samples <<-'END'
		main|/app;run|/plugins/a.so 1
		main|/app;run|/plugins/b.so 2
		main|/app;read|/app;read|/lib/libc.so.6 4
	END
	assert_folded <<-'END'
		main;read;read 4
		main;run (a.so) 1
		main;run (b.so) 2
	END
}

@test "no two rows read alike where a script and other code without a module share a name" {
	stream_of >in.samples <<-'END'
		step|script|/app/app.js:12 1
		step 2
	END
	assert_equal "$(prof-top --json in.samples | jq -c 'map([.name, .self])')" \
		'[["step",2],["step (app.js)",1]]'
	# Single waits need times, which pprof's format lacks.
	diff <(prof-pprof "$TOUR" | prof-top -q --json | jq 'del(.[].waits, .[].longest_wait)') \
		<(prof-top --json "$TOUR" | jq 'del(.[].waits, .[].longest_wait)')
}

layers() {
	stream_of >in.samples <<-'END'
		_start|/app;__libc_start_main|/lib/libc.so.6;main|/app|m.c:1;write|/lib/libc.so.6;vfs_write|kernel 1
		main|/app|m.c:1;>std::sort||/usr/include/c++/12/algo.h:9;>less||m.c:20 2
		[truncated];parse|/opt/libparse.so;malloc|/lib/libc.so.6;[kernel] 4
		start_thread|/lib/libc.so.6;poll|/lib/libc.so.6 8
		Py_Main|/usr/bin/python3.11;job|script|/srv/job.py:1;loads|script|/usr/lib/python3.11/json/__init__.py:9;[gc] 16
	END
}

@test "--own charges own functions with what they call, and keeps a stack that has none" {
	layers
	assert_folded --own <<-'END'
		[truncated];parse 4
		job 16
		main 1
		main;less 2
		start_thread;poll 8
	END
	assert_equal "$(prof-top --own --json in.samples)" "$(prof-filter --own in.samples | prof-top --json)"
}

@test "--own-module and --hide-module say otherwise" {
	layers
	assert_folded --own --own-module /json/ --hide-module 'libparse|job' <<-'END'
		[truncated];parse;malloc;[kernel] 4
		loads 16
		main 1
		main;less 2
		start_thread;poll 8
	END
	assert_folded --hide-module 'libc\.so|python3|^\[kernel]$' <<-'END'
		[truncated];parse;[kernel] 4
		_start;main 1
		job;[gc] 16
		main;std::sort;less 2
		start_thread;poll 8
	END
}

@test "each language's runtime, standard library and packages are not own code" {
	sed 's/^/own|script|\/srv\/own.py:1;/; s/$/ 1/' <<-'END' | stream_of >in.samples
		f|script|<frozen importlib._bootstrap>:1
		f|script|/srv/.venv/lib/python3.12/site-packages/flask/app.py:1
		f|script|node:internal/timers:1
		f|script|/srv/node_modules/express/index.js:1
		f|script|/var/lib/gems/3.1.0/gems/rack/lib/rack.rb:1
		f|script|/usr/share/perl/5.36/strict.pm:1
		java.util.HashMap.get|script|java/util/HashMap.java:1
		Integer#times|script
		f|/opt/conda/lib/libstdc++.so.6
		f|/opt/node/bin/node
		f|/srv/.venv/lib/python3.12/site-packages/numpy/core.so
		net/http.(*conn).serve|/srv/app|/usr/local/go/src/net/http/server.go:1
		go.uber.org/zap.New|/srv/app|/home/u/go/pkg/mod/go.uber.org/zap@v1.0.0/logger.go:1
		serde::de::f|/srv/app|/home/u/.cargo/registry/src/serde/de.rs:1
		<u8 as core::fmt::Debug>::fmt|/srv/app|/rustc/abc/library/core/src/fmt.rs:1
		memcpy@plt|/srv/app
	END
	assert_folded --own <<<'own 16'
	sed 's/^/f|\/lib\/libc.so.6;/; s/$/ 1/' <<-'END' | stream_of >in.samples
		a|/usr/bin/redis-server
		b|/usr/lib/gcc/x86_64-linux-gnu/12/cc1
		c|/usr/bin/node_exporter
		com.shop.Cart.add|script|com/shop/Cart.java:1
		core::Engine::run|/srv/app|/srv/engine.cc:1
		go.example.com/shop.Run|/srv/app|/srv/shop.go:1
		main.run|/srv/app|/srv/main.go:1
	END
	assert_folded --own < <(printf '%s 1\n' a b c com.shop.Cart.add core::Engine::run go.example.com/shop.Run main.run)
}
