/* How the recorder asks the heap library for samples. */
#pragma once

#include "prof-record/host/targets.h"
#include "prof-record/target/heap_protocol.h"

void heap_request_init(struct heap_request *request, const struct record_options *options);

/* Has a command load the library. Unless it is to wait for a trigger, it gets the request too. */
MUST_CHECK struct error *heap_request_issue(const struct record_options *options);

/*
 * Writes the request into a running process. Returns errno, which is ENOENT without the library,
 * EAGAIN until that has started, EBUSY while it serves another recorder, ENOTSUP behind a seccomp
 * filter that is not known to be safe, and ETIMEDOUT if it has had the request and given up.
 */
int heap_request_deliver(const struct heap_request *request, int32_t pid);
