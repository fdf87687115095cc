#!/usr/bin/env bash
set -e
cp "$FIXTURES"/formats/small.{cpuprofile,speedscope.json} .
jq -c 'del(.samples, .timeDeltas)' small.cpuprofile >hits
jq -c '[{ name: "Profile", id: "1", pid: 1, tid: 2, args: { data: { startTime } } },
	{ name: "ProfileChunk", id: "1", pid: 1, args: { data: { cpuProfile: { nodes, samples }, timeDeltas } } },
	{ name: "thread_name", pid: 1, tid: 2, args: { name: "main" } }]' small.cpuprofile >trace
