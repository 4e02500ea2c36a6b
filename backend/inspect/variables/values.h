/* The values of C, C++ and Fortran, as text. */
#pragma once

#include "backend/inspect/variables/location.h"

/* The caller frees. */
char *value_of_variable(const Activation *activation, Dwarf_Die *variable);
