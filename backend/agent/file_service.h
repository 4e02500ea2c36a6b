/* Answers requests to read a file, such as output that only this node has. */
#pragma once

#include "backend/agent/outbox.h"

typedef struct FileService FileService;

FileService *file_service_new(Outbox *outbox);

/* Abandons the reads that have not ended. */
void file_service_free(FileService *service);

/* The answer comes from the main loop. */
void file_service_read(FileService *service, const Request *request);
