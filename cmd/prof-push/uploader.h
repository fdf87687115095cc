/* Sends one input at a time to the server. */
#pragma once

#include <sys/stat.h>

#include "base/dictionary.h"
#include "base/inputs.h"
#include "clickhouse/store.h"
#include "options.h"
#include "stacks.h"

struct uploader {
	struct clickhouse *client;
	const struct push_options *options;

	int64_t store_read_time;  /* 0 if it has to be read again */
	struct table stores_seen; /* by store_info.created; behind a balancer there are several */
	bool is_cluster;
	struct stack_dictionary dictionary;
	struct dictionary warned;   /* the warnings of prof-symbolize that were printed */
	int64_t first_failure_time; /* since the last success; 0 if there was none */
	int64_t delay;		    /* before the next try */
};

enum upload_outcome {
	UPLOAD_WHOLE,
	UPLOAD_PARTIAL, /* the input ends early, and the server has what was whole */
	UPLOAD_REFUSED, /* the input is at fault, so another try would not help */
	UPLOAD_FAILED,	/* the server or this machine is at fault */
};

struct upload_result {
	enum upload_outcome outcome;
	uint64_t samples;
	struct error *error; /* for the last two outcomes; the caller owns it */
};

struct uploader uploader_init(struct clickhouse *client, const struct push_options *options);
void uploader_deinit(struct uploader *uploader);

/* Makes sure that the server is there and has the tables. Call it before each upload. */
MUST_CHECK struct error *uploader_prepare(struct uploader *uploader);

/* `input` has one path, or none for standard input; `status` is that file's. */
MUST_CHECK struct upload_result uploader_send(struct uploader *uploader, struct inputs *input,
					      const struct stat *status);

/* Sleeps, for about twice as long as the last time unless an upload has succeeded since. */
void uploader_back_off(struct uploader *uploader);
