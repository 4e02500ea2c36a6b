/* The variables of a Python frame. */
#pragma once

#include "backend/inspect/unwind/trace.h"
#include "backend/inspect/variables/collector.h"

/* Of the thread's frame that has `from_end` others inside it. A module's variables are its globals. */
void python_collect_locals(Collector *collector, const PythonThread *thread, guint from_end);
