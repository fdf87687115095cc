/* The one input loop of every filter: the files named, in any format, as one run of events. */
#pragma once

#include "base/inputs.h"
#include "stream/reader.h"

/*
 * Reads each of `inputs` in turn, opening it when it is reached. `inputs` must outlive the reader.
 * Errors name the file. An input that ends early is no error: its END is marked partial, and
 * inputs->partial says why. Segments of one recording are put on one time line.
 *
 * Segments may differ in unit. Whoever adds weights up calls header_check_alike().
 * `listing`, unless NULL, gets a line for each record, and then all inputs must be streams.
 */
struct reader *input_open(struct inputs *inputs, struct output *listing);

/* The same for only one of the inputs. */
struct reader *input_open_one(struct inputs *inputs, size_t index);
