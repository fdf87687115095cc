# page.js runs the picture, so it comes last.
$(BUILD)/obj/prof-flame.js: $(SHARED_MODULES) $(addprefix cmd/prof-flame/browser/,graph.js words.js page.js)
	$(JOIN_MODULES)

$(BUILD)/obj/cmd/prof-flame/svg.o: $(BUILD)/obj/prof-flame.js cmd/prof-flame/browser/flame.css
$(BUILD)/obj/cmd/prof-flame/svg.o: private OWN_CFLAGS += -Wa,-I$(BUILD)/obj
