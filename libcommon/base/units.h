/* What a weight is an amount of. An imported profile may have any other word. */
#pragma once

#define UNIT_NANOSECONDS "nanoseconds"
#define UNIT_BYTES "bytes"
#define UNIT_SAMPLES "samples" /* nothing is known but counts */
#define UNIT_CYCLES "cycles"
#define UNIT_INSTRUCTIONS "instructions"
#define UNIT_FAULTS "faults"
#define UNIT_SWITCHES "switches"
#define UNIT_MISSES "misses"
#define UNIT_EVENTS "events" /* hits of a tracepoint */
