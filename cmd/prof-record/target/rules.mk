# What goes into other programs: the header, and a sampler for each interpreter that has headers.
# RUBY and PERL name the interpreters to build for.
RUBY ?= ruby
PERL ?= perl
TARGET := cmd/prof-record/target
SAMPLERS := $(BUILD)/lib/profpipe

.PHONY: samplers
all: $(BUILD)/include/profpipe.h samplers

$(BUILD)/include/profpipe.h: $(TARGET)/profpipe.h
	@mkdir -p $(@D)
	cp $< $@

$(SAMPLERS)/%: $(TARGET)/%
	@mkdir -p $(@D)
	cp $< $@

# Each prints the folder that its library belongs in, and then the flags for its headers.
RUBY_FACTS := $(shell $(RUBY) --disable-gems -rrbconfig -e ' \
	folders = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir"); \
	exit unless RUBY_VERSION.to_i >= 3 && File.exist?(folders[0] + "/ruby.h"); \
	puts RUBY_ENGINE + "-" + RUBY_VERSION[/\d+\.\d+/], folders.map { "-isystem " + _1 }' 2>/dev/null)
PERL_FACTS := $(shell $(PERL) -MConfig -e ' \
	exit unless $$] >= 5.026 && -e "$$Config{archlibexp}/CORE/perl.h"; \
	print "$$Config{version}/$$Config{archname} -isystem $$Config{archlibexp}/CORE ", \
		join " ", grep { /^-D(?!_GNU_SOURCE|_FORTIFY)|^-f(wrapv|no-strict)/ } \
		split " ", $$Config{ccflags}' 2>/dev/null)
flags_in = $(wordlist 2,$(words $(1)),$(1))

RUBY_SAMPLER := $(SAMPLERS)/ruby/$(firstword $(RUBY_FACTS))/sampler.so
PERL_SAMPLER := $(SAMPLERS)/perl/$(firstword $(PERL_FACTS))/auto/Profpipe/Profpipe.so
SAMPLER_FILES := $(wildcard $(TARGET)/*.h $(TARGET)/sampler/*) $(TARGET)/rules.mk \
	libcommon/base/clock.h libcommon/process/late_samples.h libcommon/host/time_slice.h

samplers: $(if $(RUBY_FACTS),$(RUBY_SAMPLER) $(SAMPLERS)/ruby/profpipe.rb)
samplers: $(if $(PERL_FACTS),$(PERL_SAMPLER) $(SAMPLERS)/perl/Profpipe.pm)

$(RUBY_SAMPLER): $(wildcard $(TARGET)/ruby/*.[ch])
$(PERL_SAMPLER): $(wildcard $(TARGET)/perl/*.[ch])
$(RUBY_SAMPLER) $(BUILD)/tidy/$(TARGET)/ruby/%: INTERPRETER_FLAGS = $(call flags_in,$(RUBY_FACTS))
$(PERL_SAMPLER) $(BUILD)/tidy/$(TARGET)/perl/%: INTERPRETER_FLAGS = $(call flags_in,$(PERL_FACTS)) \
	-Wno-sign-conversion

# The interpreters are not sanitized, and bring their own symbols. A sampler's thread outlives dlclose().
$(RUBY_SAMPLER) $(PERL_SAMPLER): $(SAMPLER_FILES) | $(BUILD)/obj/prerequisites
	@mkdir -p $(@D)
	$(filter-out -fsanitize%,$(COMPILE) $(LDFLAGS)) $(INTERPRETER_FLAGS) -shared -fPIC \
		-fvisibility=hidden -Wl,-z,nodelete -o $@ $(filter %.c,$^)

$(BUILD)/tidy/$(TARGET)/%: TIDY_FLAGS = $(INTERPRETER_FLAGS)
$(BUILD)/tidy/tests/fixtures/channel/%: TIDY_FLAGS = -I$(TARGET)

# It uses only what glibc and musl both have, so that one build serves programs of either.
HEAP_LIBRARY := $(SAMPLERS)/libprofpipe-heap.so
all: $(HEAP_LIBRARY)

$(HEAP_LIBRARY): $(wildcard $(TARGET)/heap/* $(TARGET)/heap_protocol.h) $(TARGET)/rules.mk \
		| $(BUILD)/obj/prerequisites
	@mkdir -p $(@D)
	$(filter-out -fsanitize% --coverage -static,$(COMPILE) $(LDFLAGS)) -shared -fPIC -fvisibility=hidden \
		-fno-builtin -fno-plt -fno-stack-protector -U_FORTIFY_SOURCE -ftls-model=initial-exec \
		-Wl,-z,now,-z,nodelete -o $@ $(filter %.c,$^) -ldl
