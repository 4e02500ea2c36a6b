/* Reads what usage_json.h writes. It is apart from that because the agent has no JSON library. */
#pragma once

#include "backend/protocol/decoder.h"
#include "backend/protocol/usage_json.h"

/* An absent figure is 0, and so are all if `object` is NULL. */
void decode_figures(Decoder *decoder, const cJSON *object, const Figure *figures, gpointer record);

/* Fills `node`, and returns an array of LaunchLoad. */
GArray *decode_loads(Decoder *decoder, const cJSON *object, NodeLoad *node);

/* An array of Finding. */
GPtrArray *decode_findings(Decoder *decoder, const cJSON *object);
