/* Where a value is, worked out from DWARF's expressions. */
#pragma once

#include "backend/inspect/unwind/trace.h"
#include "backend/inspect/variables/dies.h"

enum {
    PLACE_SIZE = 64,
};

/* Why there is no value. */
typedef enum {
    LACK_NONE,
    LACK_OPTIMISED_OUT,
    LACK_REGISTER, /* it is in a register that unwinding did not recover */
    LACK_UNREADABLE,
} Lack;

/* An address, or the bytes of a value that is kept in registers or nowhere. */
typedef struct {
    gboolean in_memory;
    guint64 address; /* else the offset in `bytes` */
    guint8 bytes[PLACE_SIZE];
    guint8 lacks[PLACE_SIZE]; /* the Lack of each */
} Place;

/* One call of a function that is not inlined. */
typedef struct Activation Activation;
struct Activation {
    Target *memory;
    Registers registers; /* only those that are certain */
    GBytes *vectors;     /* NT_PRFPREG; NULL except in the innermost frame */
    guint64 address;     /* in the file: the instruction that it is executing, or the call */
    guint64 bias;
    guint64 frame_address; /* its caller's stack pointer; 0 if unknown */
    Dwarf_Die function;
    const Activation *caller; /* NULL unless that has debug information too */
};

Place place_at(guint64 address);
Place place_plus(const Place *place, guint64 offset);
Lack place_read(const Activation *activation, const Place *place, void *buffer, gsize size);

/* Of a variable or an argument. */
Place place_of_variable(const Activation *activation, Dwarf_Die *variable);

/* An attribute that is a constant, an expression or a variable, such as an array's bound. `object` is what it
 * is a property of. An absent one leaves `value` as it is. */
Lack property_read(const Activation *activation, Dwarf_Die *die, guint name, const Place *object,
                   gint64 *value);

/* The length of a Fortran string, in bytes. */
Lack property_read_string_length(const Activation *activation, Dwarf_Die *type, const Place *object,
                                 gint64 *length);
