/*
 * export_reader.h - a campaign that `campaign export` wrote, taken in line by line.
 *
 * Its options are kept for show, marked `handed_over`: a rerun takes none that could run anything, unless told to.
 */
#pragma once

#include "common/index.h"
#include "daemon/store/store.h"

struct handover {
	struct store *store;
	long campaign, nodes;
	size_t run_values;
	cJSON *runs;                           /* stored last, since with them the campaign comes into sight */
	struct string_index attempts, batches; /* our ids, by theirs */
};

/* Whether a file that begins so is an export. */
bool handover_is_export(const char *start);
int handover_take_line(struct handover *handover, const char *line, struct err *e);

/* The latest view is then still to be made. */
int handover_finish(struct handover *handover, struct err *e);
void handover_drop(struct handover *handover);
