#!/usr/bin/env bash
# shellcheck disable=SC2016
set -e
work=(sh -c 'i=0; while [ $((i += 1)) -lt 3000 ]; do :; done')
record=(perf record -q -N -e cpu-clock:u --no-bpf-event)
"${record[@]}" -o dwarf --call-graph dwarf,256 -- "${work[@]}"
"${record[@]}" -o compressed -z -g -e page-faults:u -- "${work[@]}"
"${record[@]}" -o - -g -- "${work[@]}" >pipe
