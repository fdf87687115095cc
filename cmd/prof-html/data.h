/* The profile as one JSON object, for the script. browser/profile.js names its fields. */
#pragma once

#include "contents.h"

void add_data(struct buffer *json, const struct html_page *page);
