/*
 * A message is its size, in eight bytes, and that many more. A reply is any number of messages
 * with locations, and then one that says whether the binary has lines, and what went wrong.
 */
#include "protocol.h"

#include <errno.h>
#include <sys/socket.h>

#include "symbols/location_code.h"

enum { FULL_MESSAGE_SIZE = 256 << 10, MAX_MESSAGE_SIZE = 256 << 20 };

void lookup_reply_deinit(struct lookup_reply *reply)
{
	arena_deinit(&reply->arena);
}

enum direction { SENDING, RECEIVING };

static bool transfer(int socket, enum direction direction, void *bytes, size_t size)
{
	for (uint8_t *next = bytes; size;) {
		ssize_t count = direction == SENDING ? send(socket, next, size, MSG_NOSIGNAL) :
						       recv(socket, next, size, 0);

		if (count < 0 && errno == EINTR)
			continue;
		if (count <= 0)
			return false;
		next += count;
		size -= (size_t)count;
	}
	return true;
}

static bool send_message(int socket, const struct buffer *message)
{
	uint64_t size = message->size;

	return transfer(socket, SENDING, &size, sizeof(size)) &&
	       transfer(socket, SENDING, message->bytes, size);
}

/* Without a message the cursor is empty, and so fails on use. */
static struct cursor receive_message(int socket, struct arena *arena)
{
	uint64_t size;

	if (!transfer(socket, RECEIVING, &size, sizeof(size)) || size > MAX_MESSAGE_SIZE)
		return cursor_over(NULL, 0);
	void *bytes = arena_allocate(arena, size, 1);

	return cursor_over(transfer(socket, RECEIVING, bytes, size) ? bytes : NULL, size);
}

static void add_string(struct buffer *message, const char *text)
{
	buffer_add(message, text, strlen(text) + 1);
}

/* Both sides are one program, so the struct goes as it is, followed by what it points to. */
bool request_send(int socket, const struct lookup_request *request)
{
	SCOPED(buffer) message = { 0 };

	buffer_add(&message, request, sizeof(*request));
	buffer_add(&message, request->addresses, request->count * sizeof(uint64_t));
	buffer_add(&message, request->binary.build_id, request->binary.build_id_size);
	add_string(&message, request->binary.path);
	return send_message(socket, &message);
}

bool request_receive(int socket, struct arena *arena, struct lookup_request *request)
{
	struct cursor message = receive_message(socket, arena);

	cursor_copy(&message, sizeof(*request), request);
	request->addresses =
		(const void *)cursor_bytes(&message, request->count * sizeof(uint64_t));
	request->binary.build_id = cursor_bytes(&message, request->binary.build_id_size);
	request->binary.path = cursor_string(&message);
	return !message.failed;
}

static bool send_locations(int socket, struct resolver *resolver,
			   const struct lookup_request *request)
{
	SCOPED(location_encoder) encoder = { .omits_linkage_names =
						     request->naming == NAMES_OF_ADDR2LINE };
	SCOPED(buffer) message = { 0 };

	for (size_t i = 0; i < request->count; i++) {
		uint64_t address = request->addresses[i];
		uint64_t bias = resolver_load_bias(resolver, &request->mapping, address);
		struct source_location location = resolver_find(resolver, address - bias);

		if (location.function_start)
			location.function_start += bias;
		location_encode(&encoder, &location, &message);
		if (message.size < FULL_MESSAGE_SIZE && i + 1 < request->count)
			continue;
		if (!send_message(socket, &message))
			return false;
		message.size = 0;
	}
	return true;
}

bool reply_send(int socket, struct resolver *resolver, const struct lookup_request *request)
{
	SCOPED(buffer) message = { 0 };

	if (!send_locations(socket, resolver, request))
		return false;
	const struct error *problem = resolver_problem(resolver);

	buffer_add_byte(&message, resolver_has_lines(resolver));
	add_string(&message, problem ? problem->message : "");
	return send_message(socket, &message);
}

bool reply_receive(int socket, size_t count, struct lookup_reply *reply)
{
	SCOPED(location_decoder) decoder = { 0 };
	struct cursor message = cursor_over(NULL, 0);

	reply->locations = arena_allocate(&reply->arena, count, sizeof(*reply->locations));
	for (size_t i = 0; i < count; i++) {
		if (!cursor_left(&message))
			message = receive_message(socket, &reply->arena);
		reply->locations[i] = location_decode(&decoder, &message, &reply->arena);
		if (message.failed)
			return false;
	}
	message = receive_message(socket, &reply->arena);
	reply->has_lines = cursor_u8(&message);
	const char *problem = cursor_string(&message);

	reply->problem = *problem ? problem : NULL;
	return !message.failed;
}
