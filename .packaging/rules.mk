.PHONY: install uninstall static dist deb

PREFIX ?= /usr/local
RELEASE := profpipe-$(VERSION)

# The commands find each other and the samplers by relative paths, so the layout below PREFIX is
# that of the build folder, and an installed tree can be moved.
TREE = "$(DESTDIR)$(PREFIX)"
COMPLETIONS = $(TREE)/share/bash-completion/completions
DOCS = $(TREE)/share/doc/profpipe
EXAMPLES := $(filter-out %.mk,$(wildcard examples/*.*))

install: all
	install -D -m 755 -t $(TREE)/bin $(PROGRAMS)
	find $(wildcard $(BUILD)/include $(BUILD)/lib) -type f | while read -r file; do \
		install -D -m 644 "$$file" $(TREE)/"$${file#$(BUILD)/}" || exit; done
	for page in man/*; do install -D -m 644 -t $(TREE)/share/man/man"$${page##*.}" "$$page" || exit; done
	for name in $(COMMANDS); do install -D -m 644 .packaging/completion.bash $(COMPLETIONS)/$$name || exit; done
	install -D -m 644 -t $(DOCS) README.md
	install -D -m 644 -t $(DOCS)/examples $(filter-out %.sh %.py,$(EXAMPLES))
	install -D -m 755 -t $(DOCS)/examples $(filter %.sh %.py,$(EXAMPLES))

uninstall:
	for name in $(COMMANDS); do rm -f $(TREE)/bin/$$name $(COMPLETIONS)/$$name || exit; done
	for page in man/*; do rm -f $(TREE)/share/man/man"$${page##*.}/$${page#man/}" || exit; done
	rm -rf $(TREE)/include/profpipe.h $(TREE)/lib/profpipe $(DOCS)

static: $(BUILD)/static/prof-record

# YAJL's static form has a name of its own.
$(BUILD)/static/%: JSON_LIBS := -lyajl_s
$(BUILD)/static/prof-record: $(BUILD)/obj/cmd/prof-record/main.o $(BUILD)/obj/prof-record.a $(LIBCOMMON)
	@mkdir -p $(@D)
	$(LINK) -static -o $@ $^ $(prof-record_LIBS) $(LIBS)

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/$(RELEASE).tar.gz --transform 's,^,$(RELEASE)/,S' \
		--sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		Makefile README.md cmd libcommon man tests examples \
		.ci .packaging .clang-format .clang-tidy .gitignore .shellcheckrc

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install PREFIX=/usr DESTDIR=$(BUILD)/deb/tree
	CC='$(CC)' .packaging/deb $(BUILD)/deb $(VERSION)
