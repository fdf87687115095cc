/* Student's t distribution. */
#pragma once

/* From this many degrees of freedom on, it passes for the normal distribution. */
enum { STUDENT_MAX_FREEDOM = 1000 };

/* The value that t exceeds with probability `tail`, which is below one half. */
double student_critical(unsigned freedom, double tail);
