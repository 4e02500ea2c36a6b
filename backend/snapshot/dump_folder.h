/* A folder of the flight-recorder dumps that a PyTorch job has left, as a job with a verdict. */
#pragma once

#include "backend/model/model.h"

/* A dump's name ends in its rank. One that cannot be read is a problem of the model. */
Model *dump_folder_load(const char *path, GError **error);
