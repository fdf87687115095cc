.PHONY: test test-programs unit-tests test-sanitized bench lint lint-format lint-shell lint-man lint-tidy format fuzz fuzzers

# A program in a folder named after a command, as tests/unit/prof-diff/, links that command's code.
command_of = $(filter prof-%,$(notdir $(patsubst %/,%,$(dir $(1)))))
command_archive = $(patsubst %,$(BUILD)/obj/%.a,$(call command_of,$(1)))
programs_in = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)/*.c $(COMMANDS:%=$(1)/%/*.c)))

# tests/tools holds programs that the tests and benchmarks run, built on libcommon.
TEST_PROGRAMS := $(call programs_in,tests/unit) $(call programs_in,tests/tools)
FUZZERS := $(call programs_in,tests/fuzz)

TEST_SUPPORT := $(call objects_of,$(wildcard tests/support/*.c))

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(TEST_SUPPORT) $$(call command_archive,$$*) $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) $(DRIVER) -o $@ $^ $($(call command_of,$*)_LIBS) $(ELF_LIBS) $(LIBS)

$(BUILD)/obj/tests/%.o: OWN_CPPFLAGS += -Itests

# The longest file begins first, so that it does not run on alone at the end.
LONGEST_TEST := tests/versions-runtimes.bats
ALL_TESTS := $(LONGEST_TEST) $(sort $(wildcard tests/unit/*.c tests/unit/prof-*/*.c)) \
	$(filter-out $(LONGEST_TEST),$(sort $(wildcard tests/*.bats)))

test-programs: all $(TEST_PROGRAMS)
unit-tests: $(call programs_in,tests/unit)

test: test-programs
	@BUILD=$(abspath $(BUILD)) tests/run $(or $(TESTS),$(ALL_TESTS))

bench: test-programs
	@BUILD=$(abspath $(BUILD)) tests/bench/run $(BENCHES)

SANITIZERS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

# These make builds of their own, or only repeat other tests on more versions or in a browser.
UNSANITIZED := tests/packaging.bats tests/portability.bats tests/fleet-faults.bats tests/guest-%.bats tests/versions-%.bats tests/browser-%.bats

test-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZERS)' test \
		TESTS='$(or $(TESTS),$(filter-out $(UNSANITIZED),$(ALL_TESTS)))'

$(FUZZERS): DRIVER := -fsanitize=fuzzer

fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzz/%)

fuzz: test-programs fuzzers
	@BUILD=$(abspath $(BUILD)) tests/fuzz/run $(FUZZ_SECONDS) $(FUZZ_TARGETS)

PROJECT_FILES = $(shell find .ci .packaging cmd libcommon tests examples -type f)
C_FILES = $(filter %.c %.h %.cc,$(PROJECT_FILES))
SHELL_FILES = $(sort $(filter %.bats %.bash %.sh,$(PROJECT_FILES)) \
	$(shell grep -lIE '^#!.*\b(ba)?sh$$' $(PROJECT_FILES)))

lint: lint-format lint-shell lint-man lint-tidy

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_FILES)

# Whether the pages that ours refer to are installed is no matter of ours.
lint-man:
	@mandoc -Tlint -Wwarning man/*
	@! mandoc -Tlint man/* 2>/dev/null | grep -v 'referenced manual not found'

# Each file leaves a stamp, so a second run checks only what has changed.
lint-tidy: $$(patsubst %,$(BUILD)/tidy/%.ok,$$(filter %.c %.cc,$$(C_FILES)))

$(BUILD)/tidy/tests/fixtures/symbols/local/%: TIDY_FLAGS = -DPLACED=noinline

$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(OWN_CPPFLAGS) -Itests $(TIDY_FLAGS) \
		$(if $(filter %.c,$<),-std=gnu11,-std=gnu++17) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@
