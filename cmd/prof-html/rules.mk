# main.js runs the page, so it comes last.
HTML_MODULES := $(filter-out %/main.js,$(sort $(wildcard cmd/prof-html/browser/*.js)))
$(BUILD)/obj/prof-html.js: $(SHARED_MODULES) $(HTML_MODULES) cmd/prof-html/browser/main.js
	$(JOIN_MODULES)

$(BUILD)/obj/cmd/prof-html/page.o: $(BUILD)/obj/prof-html.js $(wildcard cmd/prof-html/browser/*)
$(BUILD)/obj/cmd/prof-html/page.o: private OWN_CFLAGS += -Wa,-I$(BUILD)/obj
