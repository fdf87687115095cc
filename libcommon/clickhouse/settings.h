/*
 * The settings that we send with a request, so that the user's profile on the server changes no
 * result. Without them an insert could be acknowledged while it waits in a queue, and an old or
 * partial answer could arrive as if it were the whole.
 */
#pragma once

#include "base/buffer.h"

/* A setting is sent with the requests that have all of its uses. */
enum setting_use {
	FOR_SELECT = 1 << 0,
	FOR_INSERT = 1 << 1,
	FOR_COMMAND = 1 << 2,
	FOR_CLUSTER = 1 << 3,
	FOR_FRESH_REPLICAS = 1 << 4,
};

struct setting {
	const char *name;
	const char *value;
	unsigned uses;
	bool is_optional; /* we make up for it in another way if the user may not change it */
};

/* What a server does not know, and what it does not let this user change. Zeroed, it takes all. */
struct setting_omissions {
	uint64_t unknown;
	uint64_t forbidden;
};

#define SETTING_QUERY_CACHE "use_query_cache"
#define SETTING_STALE_REPLICAS "fallback_to_stale_replicas_for_distributed_queries"

/* Appends "&NAME=VALUE" for each setting that such a request needs. */
void settings_add_parameters(struct buffer *query, unsigned uses, struct setting_omissions omitted);

/* The setting of those that the server's `message` names, or NULL. */
const struct setting *settings_find_named(const char *message, unsigned uses,
					  struct setting_omissions omitted);

/* The setting's bit in a member of `struct setting_omissions`. */
uint64_t setting_bit(const char *name);
