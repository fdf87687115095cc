# page.js runs the picture, so it comes last.
FLAME_MODULES := $(filter-out %/page.js,$(sort $(wildcard cmd/prof-flame/browser/*.js)))
$(BUILD)/obj/prof-flame.js: $(SHARED_MODULES) $(FLAME_MODULES) cmd/prof-flame/browser/page.js
	$(JOIN_MODULES)

$(BUILD)/obj/cmd/prof-flame/svg.o: $(BUILD)/obj/prof-flame.js cmd/prof-flame/browser/flame.css
$(BUILD)/obj/cmd/prof-flame/svg.o: private OWN_CFLAGS += -Wa,-I$(BUILD)/obj
