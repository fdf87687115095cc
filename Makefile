# make                  build the commands into build/bin
# make setup GOAL       first install the Debian or Ubuntu packages that GOAL needs
# make demo             profile an example program
# make install          into PREFIX (/usr/local), below DESTDIR; make uninstall undoes it
# make static           build/static/prof-record, which needs no shared library
# make dist, deb        pack the source, or a Debian package, into build/
# make CC=COMPILER      build for another processor, with that one's libraries
# make test             run the tests; TESTS=tests/fold.bats runs only those named
#                       TEST_JOBS=1 runs one file at a time
# make test-sanitized   the same under AddressSanitizer and UBSan
# make test-slow        the tests in guests, of packages and of other versions, after .ci/judges/*
# make coverage         the share of lines that the tests run
# make bench            measure speed and accuracy; BENCHES=record runs only those named
# make lint             check format, static analysis, shell scripts and man pages
# make fuzz             fuzz each parser for FUZZ_SECONDS

VERSION := 1.0.0
BUILD ?= build

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# What the machine has is probed while this file is read, so the other goals need a second reading.
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup after-setup $(LATER_GOALS)
setup:
	@.ci/setup $(LATER_GOALS)
$(LATER_GOALS): after-setup
	@:
after-setup: setup
	@$(MAKE) --no-print-directory $(LATER_GOALS)

else

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:
MAKEFLAGS += --no-builtin-rules
all:

# CFLAGS, CPPFLAGS, LDFLAGS and LDLIBS are the user's; what the code needs is added beside them.
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wwrite-strings -Wundef -Wvla $(if $(WERROR),-Werror)
OWN_CPPFLAGS = -D_GNU_SOURCE -DPROFPIPE_VERSION='"$(VERSION)"' -Ilibcommon -Icmd $(DWARF_CPPFLAGS)
# gcc 12 drops stores to a local whose address passes through a struct that is returned by value.
# tests/unit/compiler.c fails without this option.
GCC_ONLY := $(shell $(CC) -Werror -fno-ipa-modref -fsyntax-only -x c /dev/null 2>/dev/null && \
	echo -fno-ipa-modref)
OWN_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(GCC_ONLY)
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS)
LINK = $(CC) $(OWN_CFLAGS) $(CFLAGS) $(LDFLAGS)
JSON_LIBS := -Wl,--push-state,--as-needed -lyajl -Wl,--pop-state
LIBS = $(JSON_LIBS) -lzstd -lz -lm -lrt -ldl $(LDLIBS)

# To build for another processor, set CC. The interpreters of this host are then of no use.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
ifneq ($(MACHINE),$(shell uname -m))
RUBY ?= false
PERL ?= false
endif
SYSROOT := $(patsubst %/,%,$(shell $(CC) -print-sysroot 2>/dev/null))
# These two may be set to choose another copy of libdwarf.
DWARF_CPPFLAGS ?= -isystem $(SYSROOT)/usr/include/libdwarf
DWARF_LIBS ?= -ldwarf
ELF_LIBS := -liberty -llzma -ldeflate

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(1)))
# cmd/prof-record/target holds code that runs inside other programs, and has its own rules.
sources_in = $(filter-out cmd/prof-record/target/%,$(wildcard $(1)/*.c $(1)/*/*.c $(1)/*/*/*.c))
has_header = printf '\#include <%s>\n' $(1) | $(COMPILE) -E -x c - >/dev/null 2>&1
# Of the words HEADER:PACKAGE, the Debian packages whose header the compiler cannot find.
missing_packages = $(shell for pair in $(1); do \
	$(call has_header,"$${pair%:*}") || echo "$${pair#*:}"; done)

# cmd/prof-NAME/needs.mk names the libraries that only that command links: prof-NAME_LIBS has the
# flags, and prof-NAME_NEEDS has HEADER:PACKAGE for each one without which it is left out.
# libcommon/NAME/needs.mk does the same with NAME_NEEDS, for a library that only those commands use.
include $(wildcard cmd/*/needs.mk libcommon/*/needs.mk)
LIBRARIES := $(patsubst libcommon/%/,%,$(wildcard libcommon/*/))
ALL_COMMANDS := $(patsubst cmd/%/main.c,%,$(wildcard cmd/*/main.c))
$(foreach name,$(ALL_COMMANDS) $(LIBRARIES),$(if $($(name)_NEEDS), \
	$(eval $(name)_MISSING := $(call missing_packages,$($(name)_NEEDS)))))
LEFT_OUT := $(foreach name,$(ALL_COMMANDS),$(if $($(name)_MISSING),$(name)))
COMMANDS := $(filter-out $(LEFT_OUT),$(ALL_COMMANDS))
PROGRAMS := $(COMMANDS:%=$(BUILD)/bin/%)
LIBRARY_SOURCES := $(foreach name,$(LIBRARIES), \
	$(if $($(name)_MISSING),,$(call sources_in,libcommon/$(name))))
LIBCOMMON := $(BUILD)/obj/libcommon.a

all: $(PROGRAMS)
	@$(foreach name,$(LEFT_OUT),echo "$(name) is left out: it needs $($(name)_MISSING)" >&2;) :

$(BUILD)/obj/%.o: %.c Makefile | $(BUILD)/obj/prerequisites
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(LIBCOMMON): $(call objects_of,$(LIBRARY_SOURCES))
	@rm -f $@ && $(AR) rcs $@ $^

# All of a command but its main(), so that unit tests and fuzzers can link it too.
$(BUILD)/obj/prof-%.a: $$(call objects_of,$$(filter-out $$(MAIN),$$(call sources_in,cmd/prof-$$*)))
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) rcs $@ $^
MAIN := %/main.c

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%/main.o $(BUILD)/obj/%.a $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $($*_LIBS) $(LIBS)

# A missing library is named by its Debian package, before the compiler can say something obscure.
REQUIRED := stdio.h:build-essential zstd.h:libzstd-dev zlib.h:zlib1g-dev lzma.h:liblzma-dev \
	libdeflate.h:libdeflate-dev libiberty/demangle.h:libiberty-dev libdwarf.h:libdwarf-dev \
	yajl/yajl_parse.h:libyajl-dev

$(BUILD)/obj/prerequisites:
	@missing='$(call missing_packages,$(REQUIRED))'; \
	if [ -n "$$missing" ]; then \
		echo "Missing packages: $$missing" >&2; \
		echo "Install them, or on Debian and Ubuntu run: make setup" >&2; \
		exit 1; \
	fi
	@mkdir -p $(@D) && touch $@

clean:
	rm -rf $(BUILD)

include libcommon/browser/rules.mk $(wildcard libcommon/*/*/rules.mk cmd/*/rules.mk cmd/*/*/rules.mk)
include $(wildcard examples/rules.mk tests/rules.mk tests/*/rules.mk)
include .packaging/rules.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

endif
