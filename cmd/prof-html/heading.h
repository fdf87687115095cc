/* The part of the page that needs no script: what was recorded, and the files that go with it. */
#pragma once

#include "contents.h"

void add_title_element(struct buffer *html, const struct html_page *page);
void add_heading(struct buffer *html, const struct html_page *page);
