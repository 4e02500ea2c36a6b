/* The agents: starts them where they are wanted, keeps them on the plan, and gives up on silent ones. */
#pragma once

#include "backend/monitor/parts.h"
#include "backend/protocol/message.h"

/* `uid` is as in Plan. */
Fleet *fleet_new(Monitor *monitor, gint64 uid);
void fleet_free(Fleet *fleet);

/* A round of planning: fleet_want_none, fleet_want for each job, then fleet_set_plan, which acts on it. */
void fleet_want_none(Fleet *fleet);

/* `job` gives a way in through its scheduler, and may be NULL. */
void fleet_want(Fleet *fleet, const GPtrArray *hosts, const Job *job);

/* Takes the interval and watches from `request`. Returns the serial of the plan then in force. */
guint fleet_set_plan(Fleet *fleet, Request *request);

guint fleet_wanted_count(const Fleet *fleet);
guint fleet_interval_ms(const Fleet *fleet);

/* Has every agent report now, and tries lost hosts again. */
void fleet_ask_again(Fleet *fleet);

/* A standing order, repeated to any later agent on that host. */
void fleet_adopt(Fleet *fleet, Host *host, const Adoption *adoption);

/* Addresses and numbers `request`, and sends it. FALSE if that host has no agent. */
gboolean fleet_send(Fleet *fleet, Host *host, Request *request);

/* Sends a request for everyone to every agent. */
void fleet_broadcast(Fleet *fleet, const Request *request);

/* Until removed, `handler` gets the answer to the signal request of that id. */
typedef void (*AnswerHandler)(const Host *host, const Message *message, gpointer data);
void fleet_await(Fleet *fleet, guint id, AnswerHandler handler, gpointer data);
void fleet_stop_awaiting(Fleet *fleet, guint id);

/* Whether every wanted host has answered the plan in full, is lost, or has had its time. */
gboolean fleet_answered(const Fleet *fleet);

double fleet_heard_at(const Fleet *fleet);

/* Whether one of the job's hosts is lost, and its scheduler has yet to show that the job did not just end. */
gboolean fleet_doubts_a_loss(const Fleet *fleet, const Job *job);

/* Heartbeats, deadlines and retries. */
void fleet_tick(Fleet *fleet);
