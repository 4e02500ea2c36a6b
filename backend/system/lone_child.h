/* Tells whether the script that started ranktop has nothing else left to wait for. */
#pragma once

#include <glib.h>

/* FALSE where a person's terminal is attached. */
gboolean lone_child_of_script(void);
