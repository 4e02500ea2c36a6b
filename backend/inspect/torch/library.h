/* What the files of this folder share. */
#pragma once

#include "backend/inspect/unwind/unwinder.h"

/* A mapping of PyTorch's library for GPUs, or of its main one; NULL if that is not loaded. */
const Mapping *torch_library(const Target *target, gboolean on_device);

/* The address of a symbol in it, or 0. */
guint64 torch_symbol(Unwinder *unwinder, Target *target, gboolean on_device, const char *name);

/* ranktop's name for the group that PyTorch calls so. */
const char *torch_group_name(const char *name);
