/* The payloads of the skippable records, in both directions. */
#pragma once

#include "stream/event.h"
#include "stream/fields.h"

/* Where the texts of the latest decoded record are kept. Zero it to begin. */
struct skippable_decoder {
	struct buffer texts[2];
};

void skippable_decoder_deinit(struct skippable_decoder *decoder);

/*
 * Makes an event of the record. One of an unknown type is EVENT_FOREIGN, and so is one whose
 * payload is not as we know it, since a newer writer may have added to it.
 */
void skippable_decode(struct skippable_decoder *decoder, uint8_t type, struct fields *fields,
		      struct event *event);

/* Appends the payload for EVENT_PROCESS, EVENT_RECORDING_END or EVENT_FOREIGN; returns the type. */
uint8_t skippable_encode(const struct event *event, struct buffer *payload);
