# What must hold for every version of Go.

# check_go_switches GO: a debugger stops the program on each of the other stacks, for a dump.
check_go_switches() {
	[[ $(uname -m) == x86_64 ]] || skip "time.now is assembly only on x86-64"
	need gdb jq
	GOCACHE=${GOCACHE:-$BUILD/go-cache} GOTOOLCHAIN=local CGO_ENABLED=1 CC=cc \
		"$1" build -ldflags=-w -o switches "$FIXTURES/unwind/switches.go"
	local now
	now=$(nm switches | grep -oE 'time\.now(\.abi0)?$' | sort | tail -n 1)
	local way place script=(-ex 'handle SIGURG nostop noprint' -ex 'break *&'"'main.mark'") resume=run
	for way in runtime.newstack runtime.newproc1 "$now __vdso_clock_gettime" in_c; do
		script+=(-ex "$resume")
		resume='continue'
		for place in $way; do
			script+=(-ex "tbreak *&'$place' thread 1" -ex continue)
		done
		# shellcheck disable=SC2016 # gdb's shell expands it
		script+=(-ex 'pipe info inferiors | pid=$(grep -oP "process \K\d+"); prof-dump -p $pid | prof-filter --tid $pid >>dumps')
	done
	GODEBUG=asyncpreemptoff=1 gdb -nx -batch --readnever -iex 'set auto-load off' -iex 'set language c' "${script[@]}" ./switches >gdb.log 2>&1 ||
		fail "$(<gdb.log)"
	local shown='\[.*|runtime\.(main|newstack|morestack|newproc1?|systemstack|(asm)?cgocall)|main\.[a-zC]*|time\.[nN]ow|in_c'
	named_stacks "$shown|.*clock_gettime" | uniq_frames >ours
	diff - ours <<-'END'
		runtime.main;main.main;main.grow;main.hungry;runtime.morestack;runtime.newstack
		runtime.main;main.main;main.spawn;runtime.newproc;runtime.systemstack;runtime.newproc1
		runtime.main;main.main;main.clock;time.Now;time.now;clock_gettime
		runtime.main;main.main;main.callC;runtime.cgocall;runtime.asmcgocall;in_c
	END
}

# Go calls between its two conventions through wrappers, which have the names of their functions.
uniq_frames() {
	sed -E ':again; s/(^|;)([^;]+);\2(;|$)/\1\2\3/; t again'
}
