/* How a filter meets the signals that end it. */
#pragma once

#include <stdbool.h>

/*
 * Ctrl-C reaches a whole pipeline. After this call the first one is let pass, so that the filter
 * reads on while the recorder finishes its stream. The second ends the program.
 */
void interrupt_outlast_first(void);

/* Names a file to remove if a signal ends the program; NULL for none. The path is copied. */
void interrupt_set_draft(const char *path);

/* Removes that file now. Safe in a signal handler and without memory. */
void interrupt_remove_draft(void);
