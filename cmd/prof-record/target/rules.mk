# What goes into other programs: the header, and a sampler for each interpreter that has headers.
TARGET := cmd/prof-record/target

all: $(BUILD)/include/profpipe.h

$(BUILD)/include/profpipe.h: $(TARGET)/profpipe.h
	@mkdir -p $(@D)
	cp $< $@

$(BUILD)/tidy/tests/fixtures/channel/%: TIDY_FLAGS = -I$(TARGET)
