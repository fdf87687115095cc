/* The one input loop of every filter: the files named, in any format, as one run of events. */
#pragma once

#include "base/inputs.h"
#include "stream/reader.h"

/*
 * Reads each of `inputs` in turn, with one open at a time. `inputs` must outlive the reader.
 * Errors name the file. An input that ends early is no error: its END is marked partial, and
 * inputs->partial says why. Segments of one recording are put on one time line. For that its
 * files are read together and oldest first, unless there is a `listing`.
 *
 * Segments may differ in unit. Whoever adds weights up calls header_check_alike().
 * `listing`, unless NULL, gets a line for each record, and then all inputs must be streams.
 */
struct reader *input_open(struct inputs *inputs, struct output *listing);

/* The same for only one of the inputs. */
struct reader *input_open_one(struct inputs *inputs, size_t index);

/* Whether the input is a file, which unlike a pipe can be read twice. */
bool input_can_reopen(const struct inputs *inputs, size_t index);
