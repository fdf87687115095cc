#!/usr/bin/env bats
# The folder between the recorder and whatever sends its files on.

load helpers

@test "files that were set aside count against --keep, and removing one is reported" {
	mkdir files
	touch files/20000101T00000{1.000Z.samples.refused,2.000Z.samples.1.refused,3.000Z.samples} \
		files/20000101T000004.000Z.samples.refused files/notes.refused
	run -0 prof-record -q --rotate 1h --keep 2 -o files -- true
	assert_output - <<-'END'
		prof-record: warning: --keep has removed files/20000101T000002.000Z.samples.1.refused, which was set aside
		prof-record: warning: --keep has removed files/20000101T000001.000Z.samples.refused, which was set aside
	END
	assert_equal "$(echo files/*.refused files/2000*.samples)" \
		'files/20000101T000004.000Z.samples.refused files/notes.refused files/2000*.samples'
}

@test "the Pyroscope recipe cuts a file with too many samples, and ships each sample once" {
	need curl python3
	mkdir files
	synthesize --wall --mixed --threads 3 --samples 400 --stacks 400 -o whole.samples
	cp whole.samples "files/$(date -u +%Y%m%dT%H%M%S).000Z.samples"
	echo 150 >limit
	start python3 "$FIXTURES/record/ingest_server.py" 2>server.log
	wait_until test -s port
	"$ROOT/examples/ship-to-pyroscope.sh" files shop "http://127.0.0.1:$(<port)" --noproxy '*'
	assert_equal "$(ls files) $(echo ./*.body)" ' ./1.body ./2.body ./3.body ./4.body'
	prof-fold -q --weight ./*.body | diff - <(prof-pprof -q whole.samples | prof-fold -q --weight)
}
