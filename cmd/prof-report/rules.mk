$(BUILD)/obj/cmd/prof-report/index.o: $(wildcard cmd/prof-report/browser/*)
