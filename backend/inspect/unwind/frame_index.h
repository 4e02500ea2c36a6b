/* .eh_frame_hdr, the sorted list of a file's functions that stripping leaves in. Addresses are the file's. */
#pragma once

#include "backend/inspect/unwind/image.h"

typedef struct {
    guint64 base;  /* what the rows count from */
    guint64 rows;  /* two 32-bit distances each: to a function, and to its rules for unwinding */
    guint32 count; /* 0 if there is no such list */
} FrameIndex;

FrameIndex frame_index_of(const Image *image);

/* The start of the last function that begins at or before `address`; 0 if there is none. */
guint64 frame_index_function_at(const Image *image, guint64 address);
