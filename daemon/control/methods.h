/* methods.h - a method for each command, and its handler. */
#pragma once

#include "daemon/control/request.h"

struct method {
	const char *name;
	void (*handle)(struct request *request);
	enum { METHOD_READS, METHOD_WRITES, METHOD_FREES_SPACE, METHOD_NEEDS_NO_STORE } access;
};

const struct method *method_find(const char *name);

/* Checks the params against the command table and finds the campaign, then calls the handler. */
void method_call(const struct method *method, struct request *request);

/* submit.c */
/* With a campaign in the request's scope, it makes the submission that was planned for that. */
void handle_submit(struct request *request);
void handle_rerun(struct request *request);
void handle_bisect(struct request *request);
void handle_diagnose(struct request *request);

/* steer.c */
void handle_pause(struct request *request);
void handle_resume(struct request *request);
void handle_cancel(struct request *request);

/* set.c */
void handle_set(struct request *request);

/* follow.c */
void handle_wait(struct request *request);
void handle_watch(struct request *request);
void handle_log(struct request *request);

/* Whether `wait` would return. */
bool has_come_to_rest(struct scope scope);

/* inside.c */
void handle_tail(struct request *request);
void handle_stack(struct request *request);

/* inspect.c */
void handle_status(struct request *request);
void handle_list(struct request *request);
void handle_results(struct request *request);
void handle_show(struct request *request);
void handle_findings(struct request *request);
void handle_env(struct request *request);
void handle_spec(struct request *request);
void handle_compare(struct request *request);
void handle_report(struct request *request);
void handle_summary(struct request *request);
void handle_notes(struct request *request);
void handle_export(struct request *request);
void handle_flaky(struct request *request);

/* record.c, import.c, take_over.c, publish.c, tidy.c */
void handle_note(struct request *request);
void handle_correct(struct request *request);
void handle_invalidate(struct request *request);
void handle_import(struct request *request);
void take_over_export(struct request *request);
/* Once the latest view has the run: answers with its status and `fields`, which it frees. */
void import_reply(struct request *request, struct scope run, cJSON *fields);
/* A new campaign whose import has failed. */
void import_discard_campaign(long campaign, const struct err *failure);
void handle_publish(struct request *request);
void handle_remove(struct request *request);
void handle_prune(struct request *request);
/* Takes a list of ids. */
void remove_campaigns(const cJSON *ids);
void finish_interrupted_removals(void *unused);

/* overview.c */
void handle_series(struct request *request);
void handle_metrics(struct request *request);

/* borrow.c */
void handle_borrow(struct request *request);

/* machine.c */
void handle_gpus(struct request *request);
void handle_schedule(struct request *request);
void handle_doctor(struct request *request);
void handle_daemon(struct request *request);

/* The caller's environment, or the daemon's if the request has none. */
void request_environment(const struct request *request, struct strv *env);

/* The `baseline` param; campaign 0 if there is none. */
int request_baseline(const struct request *request, struct scope *baseline, struct err *e);

/* The status of the request's campaign and of each in `more`, with `scope_run`; NULL if one does not exist. */
cJSON *request_statuses(const struct request *request, const cJSON *more, struct err *e);
int check_campaign_name(const char *name, struct err *e);

/* Fails if a run of that kind cannot be added now. No live run at all goes with KIND_PRIMARY. */
int check_no_live_run(long campaign, enum run_kind beside, struct err *e);
