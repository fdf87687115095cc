#!/usr/bin/env bats
# Goroutines and asyncio tasks, in prof-dump, prof-record and prof-report.

load helpers
load dump
load tasks

PYTHON=/usr/bin/python3

@test "goroutines have the stacks, states and labels that Go gives them, when stripped too" {
	need go
	check_goroutines go -ldflags='-s -w'
}

@test "asyncio tasks are those of all_tasks(), below the tasks that await them" {
	check_asyncio $PYTHON
}

@test "a backtrace groups the tasks that are alike" {
	need go
	go build -o parked "$FIXTURES/tasks/parked.go"
	start_parked ./parked
	prof-dump --tasks -p "$PID" | prof-symbolize -q | prof-decode --backtrace >shown
	run -0 grep -A1 -E '^3 tasks: "[0-9]+", "[0-9]+", "[0-9]+"$' shown
	assert_line --index 1 --regexp '^  blocked in (semacquire|sync.Mutex.Lock)$'
}
