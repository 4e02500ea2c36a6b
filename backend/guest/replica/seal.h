/* Takes from the replica all that it could do harm with, before any of the job's code is in it. */
#pragma once

#include "backend/guest/replica/messages.h"

/* 0, or a negative errno. */
long seal(const Order *order);
