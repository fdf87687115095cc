.PHONY: demo

# Built as most programs are shipped: optimised, and without frame pointers.
$(BUILD)/examples/workload: examples/workload.c
	@mkdir -p $(@D)
	$(CC) -O2 -g -fomit-frame-pointer -o $@ $<

demo: SHELL := bash
demo: .SHELLFLAGS := -o pipefail -c
demo: export PATH := $(abspath $(BUILD))/bin:$(PATH)
demo: all $(BUILD)/examples/workload
	prof-record -- $(BUILD)/examples/workload 2 | prof-symbolize -q -o $(BUILD)/examples/workload.samples
	prof-top --sort total -n 10 $(BUILD)/examples/workload.samples
	prof-report -o $(BUILD)/examples/report $(BUILD)/examples/workload.samples
