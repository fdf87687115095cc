/* Puts samples back in time order. A stream has them in runs, each of one thread. */
#pragma once

#include "stream/event.h"

/* How much is held back for input that makes no promise of order, such as imported text. */
enum { ORDERED_MAX_HELD_BYTES = 32 << 20 };

/*
 * Yields the events of `inner`, which it takes over, with the samples of each segment sorted by
 * time, then by pid and tid, then as they came. Samples wait for the FLUSH whose horizon passes
 * them, or until ORDERED_MAX_HELD_BYTES of later ones have come. Untimed segments pass unchanged.
 */
struct reader *ordered_reader_create(struct reader *inner);
