/* A JVM tells exactly what it has inlined where only if it is started with a flag. */
#pragma once

/*
 * The words to execute for `command`: with that flag if the program is the JVM's launcher, and
 * `language`, which may be NULL, wants Java. The caller frees the array, and none of the words.
 */
const char **java_launcher_add_flags(char **command, const char *language);
