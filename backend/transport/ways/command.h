/* The callbacks shared by ways whose link is one child's input and output. The link's state is the Child. */
#pragma once

#include "backend/transport/io/child.h"
#include "backend/transport/link.h"

void command_send(Link *link, GBytes *bytes);
void command_close(Link *link);
