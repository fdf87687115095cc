/* What must be known of a program before it is recorded, and so is taken from its file. */
#pragma once

#include "prof-record/host/targets.h"

/*
 * A JVM tells exactly what it has inlined where only if it is started with a flag. Returns the
 * words to execute for `command`: with that flag if the program is the JVM's launcher, and
 * `language`, which may be NULL, wants Java. The caller frees the array, and none of the words.
 */
const char **command_add_java_flags(char **command, const char *language);

/*
 * Whether a target is a Go program, or `command` may start one, as `taskset 1 ./app` does. Go's
 * stacks need readers, and an event that is open already cannot be made to wake those.
 */
bool targets_include_go(const struct targets *targets, char **command);
