.PHONY: test test-slow test-programs unit-tests test-sanitized coverage bench lint lint-format lint-shell lint-man lint-tidy format fuzz fuzzers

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
	$(LINK) $(DRIVER) -o $@ $^ $($(call command_of,$*)_LIBS) $(DWARF_LIBS) $(ELF_LIBS) $(LIBS)

$(BUILD)/obj/tests/%.o: OWN_CPPFLAGS += -Itests

# These boot guests, make builds of their own, or repeat other tests on more versions.
SLOW_TESTS := $(wildcard tests/guest-*.bats) tests/packaging.bats tests/portability.bats \
	$(wildcard tests/versions-*.bats)
# The unit tests are the briefest, so they fill the end.
QUICK_TESTS := $(filter-out $(SLOW_TESTS),$(sort $(wildcard tests/*.bats))) \
	$(sort $(wildcard tests/unit/*.c tests/unit/prof-*/*.c))

test-programs: all $(TEST_PROGRAMS)
unit-tests: $(call programs_in,tests/unit)

test: test-programs
	@BUILD=$(abspath $(BUILD)) tests/run $(or $(TESTS),$(QUICK_TESTS))

test-slow: test-programs
	@BUILD=$(abspath $(BUILD)) tests/run $(SLOW_TESTS)

# Tests that run as another user must be able to add their counts. Tests compare standard error, so
# libgcov must not write there. A process that ends by _exit(), as the symbolizer's and the tracer's
# do, adds nothing.
coverage:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/coverage CFLAGS='-O2 -g --coverage' test-programs
	@find $(BUILD)/coverage -name '*.gcno' | sed 's/gcno$$/gcda/' | xargs -n 1 install -m 666 /dev/null
	@GCOV_ERROR_FILE=/dev/null BUILD=$(abspath $(BUILD))/coverage tests/run $(or $(TESTS),$(QUICK_TESTS) $(filter tests/versions-%,$(SLOW_TESTS)))
	@tests/coverage $(BUILD)/coverage

bench: test-programs
	@BUILD=$(abspath $(BUILD)) tests/bench/run $(BENCHES)

SANITIZERS := -g1 -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SECONDS ?= 600

# These spend their time in a browser, a server or a compiler, and reach no code that others do not.
UNSANITIZED := $(patsubst %,tests/%.bats,browser-% fleet-faults manual unwind-property)

test-sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized CFLAGS='-O1 $(SANITIZERS)' test \
		TESTS='$(or $(TESTS),$(filter-out $(UNSANITIZED),$(QUICK_TESTS)))'

$(FUZZERS): DRIVER := -fsanitize=fuzzer

# To run only the seeds, it is quicker not to optimize.
FUZZ_LEVEL = $(if $(filter 0,$(FUZZ_SECONDS)),0,1)

fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O$(FUZZ_LEVEL) $(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZERS:$(BUILD)/%=$(BUILD)/fuzz/%)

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
