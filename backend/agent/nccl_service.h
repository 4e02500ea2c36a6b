/* Answers requests for NCCL's status, away from the main loop, and tells the node's addresses. */
#pragma once

#include "backend/agent/outbox.h"

typedef struct NcclService NcclService;

NcclService *nccl_service_new(Outbox *outbox);
void nccl_service_free(NcclService *service);

void nccl_service_ask(NcclService *service, const Request *request);

/* NCCL names a node by one of these. */
void nccl_service_tell_addresses(const NcclService *service);
