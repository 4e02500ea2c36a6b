/* An ELF file's symbols. Addresses are the file's own. */
#pragma once

#include "backend/inspect/unwind/image.h"

typedef struct Symbols Symbols;

typedef struct {
    const char *name;
    guint64 start;
    guint64 size;
} Symbol;

/* Takes the fullest table of `image` and `debug`, which may be NULL. Both must outlive it. */
Symbols *symbols_new(const Image *image, const Image *debug);
void symbols_free(Symbols *symbols);

/* The function that covers `address`, under the best known of its names; or NULL. */
const Symbol *symbols_function_at(Symbols *symbols, guint64 address);

/* 0 if it is not defined. */
guint64 symbols_address_of(const Symbols *symbols, const char *name);
