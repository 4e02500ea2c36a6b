/* Text with one JSON object on each line. */
#pragma once

#include "backend/protocol/decoder.h"

typedef struct {
    const char *at;
    const char *end;
    guint number; /* of the line last read */
} Lines;

/* Borrows the bytes, which may be NULL if there are none. */
Lines lines_of(const char *bytes, gsize length);

/* The next line that is not blank, parsed; NULL if it is no JSON object. */
cJSON *lines_next(Lines *lines);
