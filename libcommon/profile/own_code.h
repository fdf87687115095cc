/*
 * Which code is the program's own: all but the kernel, system libraries, runtimes, their standard
 * libraries and installed packages. An executable is its own code wherever it is installed, unless
 * it is an interpreter.
 *
 * trimmer.h applies this to stacks. A view that does so itself must follow the rule given there.
 */
#pragma once

#include "base/options.h"
#include "stream/model.h"

/* What the user says. Each is matched against the paths of modules and of source files. */
struct own_code {
	struct pattern added;  /* --own-module */
	struct pattern hidden; /* --hide-module; this one wins */
};

/* The two rows of a table of options. `offset` is that of the struct own_code. */
#define OWN_CODE_OPTIONS(offset) \
	{ "own-module", \
	  0, \
	  "RE", \
	  option_pattern, \
	  (offset) + offsetof(struct own_code, added), \
	  .help = "count modules and source files that match as the program's own" }, \
	{ \
		"hide-module", 0, "RE", option_pattern, \
			(offset) + offsetof(struct own_code, hidden), \
			.help = "charge modules and source files that match to their callers" \
	}

/* Whether it is the executable of a runtime, as python3 is. */
bool module_is_interpreter(const struct module *module);

/* Whether it is of the system, of a runtime or of an installed package. */
bool module_is_foreign(const struct module *module);

/* These judge function `index` of the frame, innermost first. A marker is neither. */
bool own_code_includes(const struct own_code *own, const struct frame *frame, size_t index);
bool own_code_hides(const struct own_code *own, const struct frame *frame, size_t index);
