/*
 * Stands between the model and the writer for the events of the heap. With -e heap and -e heap-peak
 * it holds each sample back until its block is freed, or a stream ends. Its size follows the blocks
 * that are held now, and the stacks of those that were at the peak.
 */
#pragma once

#include "prof-record/options.h"

struct ledger;

/* Puts itself in front of `*output`, which must outlive it. */
struct ledger *ledger_create(enum heap_event event, struct model_output **output);
void ledger_destroy(struct ledger *ledger);

/* Takes in what an observation says about blocks, after the model has had it. */
void ledger_observe(struct ledger *ledger, const struct observation *observation);

/*
 * Passes on a sample for each stack that holds blocks now, or did at the peak since the last call.
 * If this call `is_last`, what processes still held when they exited since then counts as held.
 */
void ledger_report(struct ledger *ledger, int64_t time, bool is_last);
