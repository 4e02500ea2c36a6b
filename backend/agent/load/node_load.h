/* What the whole node carries. */
#pragma once

#include "backend/agent/load/rates.h"
#include "backend/model/usage.h"

/* `rates` is kept from one call to the next. */
NodeLoad node_load_read(Rates *rates);
