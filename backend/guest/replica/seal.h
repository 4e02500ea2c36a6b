/* Takes from the replica all that it could do harm with, before any of the job's code is in it. */
#pragma once

#include "backend/guest/replica/messages.h"

#include <sys/mman.h>

enum {
    PAGE_FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, /* the only mmap that is left to it */
};

/* 0, or a negative errno. */
long seal(const Order *order);
