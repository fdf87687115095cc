#!/usr/bin/env bats
# prof-record beside a service: --trigger, --rotate, --keep, and the recipes that use them.
# shellcheck disable=SC2016,SC2154

load helpers
load record

setup_file() {
	build_programs
}

# arm ARGUMENT...: starts a recorder that waits in ./control, and sets RECORDER.
arm() {
	start prof-record --trigger control "$@" 2>summary
	RECORDER=$PID
	wait_until logged 1 waiting
}

# logged COUNT RE: whether the log has at least so many such lines.
logged() {
	[[ -f control/log ]] && (($(grep -cE "$2" control/log) >= $1))
}

begin() {
	touch control/start
	wait_until test -e control/notify
}

end() {
	touch control/stop
	wait_until test ! -e control/notify
}

# is_growing FOLDER: whether the file being written has a stack.
is_growing() {
	has_samples "$(echo "$1"/*.part)" 1 && grep -q ';.*;' so-far.folded
}

count_files() {
	find "$1" -name '*.samples' | wc -l
}

@test "each start and stop leaves a whole file of its own" {
	local file target
	start app 60
	target=$PID
	arm -p "$target"
	for _ in 1 2 3; do
		begin
		wait_until is_growing control
		end
	done
	assert_equal "$(count_files control)" 3
	for file in control/*.samples; do
		to_folded "$file"
		assert_stacks 'app;_start;main'
		assert_equal "$(stat -c %a "$file")" 600
		logged 1 "^[-0-9]+T[:0-9]+Z wrote ${file#*/}"
		logged 1 "stopped: $(folded_count out.folded) samples"
	done
	assert_equal "$(find control -type f ! -name '*.samples')" control/log
	kill "$target"
	wait "$RECORDER"
}

@test "while it waits, the recorder holds no perf event and traces nothing" {
	start app 60
	local target=$PID
	is_detached() {
		[[ -z $(find "/proc/$RECORDER/fd" -lname '*perf_event*') ]] &&
			grep -qx 'TracerPid:.0' "/proc/$target/status"
	}
	arm -p "$target"
	is_detached
	begin
	run -1 is_detached
	end
	is_detached
}

@test "-d and --max-samples end each forgotten recording, and --keep removes the oldest" {
	local round
	start app 60
	local target=$PID
	arm -p "$target" -d 100ms --keep 2
	for round in 1 2 3; do
		touch control/start
		wait_until logged "$round" 'stopped at the limit'
	done
	assert_equal "$(cd control && ls -- *.samples)" "$(sed -n 's/.* wrote //p' control/log | tail -2)"
	kill "$RECORDER"
	wait "$RECORDER"
	rm -r control
	arm -p "$target" --max-samples 7
	for round in 1 2; do
		touch control/start
		wait_until logged "$round" 'stopped at the limit: 7 samples'
	done
}

@test "requests count in their order, and those that make no sense are only logged" {
	start app 60
	arm -p "$PID"
	kill -STOP "$RECORDER"
	touch control/stop control/start control/stop control/start control/other control/start
	kill -CONT "$RECORDER"
	wait_until logged 1 'start ignored'
	assert_equal "$(cut -d' ' -f2 control/log | xargs)" 'waiting; stop started wrote stopped: started start'
	assert [ -e control/notify ]
}

@test "a start from before the recorder counts, a stop does not, and SIGTERM completes the file" {
	mkdir control
	touch control/{start,stop,notify}
	start app 60
	arm -p "$PID"
	wait_until is_growing control
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	to_folded control/*.samples
	assert [ ! -e control/notify ]
}

@test "all workers of a forking server are recorded, old and new, and its status is passed on" {
	arm -- sh -c 'echo serving; scenes family; exit 5' >output
	wait_until test -e ready
	begin
	touch go
	wait "$RECORDER" || local status=$?
	assert_equal "$status" 5
	assert_equal "$(<output)" serving
	to_folded control/*.samples
	assert_stacks 'scenes;family;'{child_work,grandchild_work} 'late;late_work'
}

@test "-n finds a service anew at each start, and a failed start is logged" {
	local name=svc-$$ target
	cp "$BATS_FILE_TMPDIR/app" "$name"
	start "./$name" 60
	target=$PID
	wait_until grep -qx "$name" "/proc/$target/comm"
	arm -n "$name"
	kill "$target"
	wait "$target" || true
	touch control/start
	wait_until logged 1 'no process has that name'
	start "./$name" 60
	wait_until grep -qx "$name" "/proc/$PID/comm"
	begin
	wait_until is_growing control
	end
	to_folded control/*.samples --by-pid
	assert_equal "$(cut -d';' -f1 out.folded | sort -u)" "$name-$PID"
}

@test "a refusal comes when the trigger is armed" {
	((EUID == 0)) || skip "only root can start a process as another user"
	become_ordinary
	start app 60
	run -2 ordinary ./prof-record --trigger control -p "$PID"
	assert [ ! -e control ]
}

@test "links and pipes in the folder are never written through" {
	local plant
	start app 60
	local target=$PID
	echo precious >victim
	for plant in 'ln -s ../victim' 'ln victim' mkfifo; do
		mkdir control
		$plant control/log
		arm -p "$target"
		rm control/log
		$plant control/log
		$plant control/notify
		touch control/start
		wait_until is_growing control
		end
		logged 1 stopped
		kill "$RECORDER"
		wait "$RECORDER"
		rm -r control
	done
	assert_equal "$(<victim)" precious
}

@test "root serves another user's requests, but follows none of that user's links" {
	((EUID == 0)) || skip "needs root"
	become_ordinary
	start app 60
	local target=$PID
	mkdir elsewhere
	ordinary ln -s elsewhere planted
	run -2 prof-record --trigger planted -p "$target"
	assert_line --index 0 --partial "another user's symbolic link"
	run -2 prof-record --rotate 1 -o planted/deeper -p "$target"
	assert_equal "$(ls elsewhere)" ''

	ordinary mkdir control
	ordinary touch control/20000101T000000.000Z.samples
	arm -p "$target" -d 100ms --keep 1
	ordinary touch control/start
	wait_until logged 1 stopped
	assert_equal "$(count_files control)" 2
}

@test "a folder serves one recorder, which ends if it is removed" {
	start app 60
	local target=$PID
	arm -p "$target"
	ln -s control mine
	run -2 prof-record --trigger mine -p "$target"
	assert_line --index 0 --partial 'another recorder has it'
	rm -r control
	wait "$RECORDER" || local ended=$?
	assert_equal "$ended" 2
	assert_regex "$(<summary)" 'has been removed'
}

@test "rotated files stand alone, follow without a gap, and lose no sample" {
	prof-record --rotate 100ms -o files -- app 0.5 2>summary
	assert [ "$(count_files files)" -gt 1 ]
	prof-fold files/* >/dev/null
	cat files/* >all.samples
	record_field HEADER clock_origin all.samples >starts
	paste starts <(record_field END duration all.samples) | awk '{ printf "%.0f\n", $1 + $2 }' >ends
	assert_equal "$(tail -n +2 starts)" "$(head -n -1 ends)"
	to_folded all.samples
	assert_regex "$(<summary)" " $(folded_count out.folded) samples "
	assert_example app
}

# The recorder's clock starts before its command does, so the command's sleep outlasts -d.
@test "a recorder that is stopped until after the end still ends a file at each boundary" {
	local backend
	for backend in perf ptrace; do
		(exec prof-record -q --backend $backend --rotate 200ms -d 700ms -o $backend -- \
			sh -c 'kill -STOP $0; sleep 0.7; kill -CONT $0' $BASHPID)
		cat $backend/* >all.samples
		assert_equal "$(record_field END duration all.samples | xargs)" '200000000 200000000 200000000 100000000'
	done
}

@test "no file begins after the target's end, so --keep leaves its last moments" {
	local backend
	for backend in perf ptrace; do
		start prof-record -q --backend $backend --mode wall --rotate 100ms --keep 1 -o $backend -- \
			sh -c 'until [ -e "$0.go" ]; do :; done' $backend
		wait_until compgen -G "$backend/*.samples" >/dev/null
		kill -STOP "$PID"
		touch $backend.go
		wait_until pgrep -r Z -P "$PID" >/dev/null
		sleep 0.3 # three boundaries
		kill -CONT "$PID"
		wait "$PID"
		assert [ "$(record_field END weight $backend/*.samples)" -gt 0 ]
	done
}

@test "what a command leaks is in the last file, though boundaries pass before the recorder sees it exit" {
	echo '#include <signal.h>
		#include <stdlib.h>
		#include <unistd.h>
		int main(void) { kill(getppid(), SIGSTOP); return !malloc(1234); }' | cc -fno-builtin -o leak -xc -
	start prof-record -q -e heap --period 1 --rotate 100ms -o files -- ./leak
	wait_until pgrep -r Z -P "$PID" >/dev/null
	sleep 0.2 # two boundaries
	kill -CONT "$PID"
	wait "$PID"
	local files=(files/*.samples)
	prof-symbolize -q "${files[-1]}" | prof-fold -q --weight >out.folded
	assert_equal "$(folded_count out.folded ";main ")" 1234
}

@test "the recording goes on when its folder is cleared" {
	start sleep 600
	start prof-record --rotate 100ms -o files -p "$PID" 2>summary
	# A file may get its name before it is removed.
	has_missed_file() { rm -f files/*.part && grep -q 'was removed while it was being written' summary; }
	wait_until has_missed_file
	kill -TERM "$PID"
	wait "$PID"
}

@test "--keep leaves the newest files, of this run and earlier ones, and nothing else is removed" {
	mkdir files
	touch files/{20000101T000000.000Z.samples,20000101T000001.000Z.samples.part,mine.samples}
	start sleep 60
	prof-record -q --rotate 200ms --keep 2 -d 600ms -o files -p "$PID"
	local kept=(files/2*)
	assert_equal "${#kept[@]}" 2
	assert [ -e files/mine.samples ]
	assert_equal "$(record_field END duration "${kept[0]}")" 200000000
}

@test "after kill -9 only the newest file is partial, and its name says so" {
	start app 60
	start prof-record --rotate 1 -o files -p "$PID"
	is_well_on() { [[ -d files ]] && (($(count_files files) > 0)) && is_growing files; }
	is_stopped() { grep -q '^State:.T' "/proc/$PID/status"; }
	# A file is whole for a moment before it gets its name.
	is_within_file() { ! prof-fold files/*.part &>/dev/null; }
	stopped_well_on() {
		kill -CONT "$PID" && sleep 0.05 && kill -STOP "$PID" && wait_until is_stopped &&
			is_well_on && is_within_file
	}
	wait_until stopped_well_on
	kill -KILL "$PID"
	run -0 prof-fold files/*.samples
	run -3 prof-fold files/*.part
}

@test "--rotate works within a triggered recording" {
	start app 60
	arm -p "$PID" --rotate 100ms
	begin
	wait_until logged 3 wrote
	end
	prof-fold control/*.samples >out.folded
	logged 1 "stopped: $(folded_count out.folded) samples"
}

@test "options that do not go together are refused" {
	local arguments
	touch plain
	for arguments in '--rotate 1' '--rotate 1 -o -' '--rotate 1ms -o files' '--keep 1 -o files' \
		'--trigger control -o files' '--rotate 1 --keep 0 -o files' '--rotate 1 -o plain' \
		'--trigger missing/control' '--trigger='; do
		# shellcheck disable=SC2086
		run -2 prof-record -p $$ $arguments
		assert_equal "${#lines[@]}" 2
	done
}

@test "the systemd unit is valid, and its command records" {
	need systemd-analyze
	local name=svc-$$
	sed "s|^ExecStart=|&$BUILD/bin/|" "$ROOT/examples/profpipe@.service" >profpipe@app.service
	run -0 systemd-analyze verify --man=no ./profpipe@app.service
	refute_output --partial profpipe

	cp "$BATS_FILE_TMPDIR/app" "$name"
	start "./$name" 60
	wait_until grep -qx "$name" "/proc/$PID/comm"
	STATE_DIRECTORY=files bash -c "$(sed -n "s/%i/$name/; s/^ExecStart=//p" profpipe@app.service) --max-samples 10"
	to_folded files/*.samples
	assert_equal "$(folded_count out.folded)" 10
}

@test "the Pyroscope recipe ships each finished file once, and keeps what was not accepted" {
	need curl go jq python3
	local began=$EPOCHSECONDS files ship
	prof-record -q --rotate 200ms -o files -- app 0.5
	files=$(count_files files)
	prof-fold files/* >out.folded
	touch down files/20000101T000000.000Z.samples.part
	start python3 "$FIXTURES/record/ingest_server.py" 2>server.log
	wait_until test -s port
	ship=("$ROOT/examples/ship-to-pyroscope.sh" files shop "http://127.0.0.1:$(<port)" --noproxy '*')

	run ! "${ship[@]}"
	assert_equal "$(count_files files)" "$files"
	rm down
	"${ship[@]}"
	"${ship[@]}"
	assert_equal "$(ls files)" 20000101T000000.000Z.samples.part
	assert_equal "$(jq -s length ./*.query)" "$files"
	run -0 jq -r '"\(.name) \(.format)"' 1.query
	assert_output "shop{host=$HOSTNAME} pprof"
	jq -e --argjson began "$began" '[$began, (.from, .until | tonumber)] | . == sort' 1.query
	run -0 go tool pprof -top -cum -symbolize=none -sample_index=0 ./*.body
	assert_output --regexp "of $(folded_count out.folded) total.* parse"
}
