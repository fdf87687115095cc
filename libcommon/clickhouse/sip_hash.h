/* The hash behind every id in the tables. Stored ids depend on it, so it must never change. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* SipHash-2-4 with a key of zeroes, which is ClickHouse's sipHash64(). */
uint64_t sip_hash(const void *bytes, size_t size);
