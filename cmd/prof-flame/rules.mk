$(BUILD)/obj/cmd/prof-flame/svg.o: $(wildcard cmd/prof-flame/browser/*)
