/*
 * export_reader.h - reads what `campaign export` wrote into the store, line by line.
 *
 * The runs' options are kept for display and marked `handed_over`. Unless the user asks for them, a rerun then takes no
 * option that could run a command.
 *
 * The exports of several shards are read one after the other. Their first runs become one, and their reruns follow it.
 */
#pragma once

#include "common/index.h"
#include "daemon/import/shard_join.h"

struct export_reader {
	struct store *store;
	long campaign, nodes;
	size_t run_values;
	cJSON *runs; /* They are stored last, because they make the campaign visible. */
	struct shard_join join;

	/* These are of the file that is being read. */
	int run;                               /* The run that its records now go to. It is 0 before the first. */
	int earlier_reruns;                    /* How many the files before it had. */
	struct string_index attempts, batches; /* These map the ids in the file to the ids in this store. */
};

/* Whether a file with this beginning is an export. */
bool export_reader_recognises(const char *start);
int export_reader_add_line(struct export_reader *reader, const char *line, struct err *e);
int export_reader_end_file(struct export_reader *reader, struct err *e);

/* What the order and the ETA of later runs may take from the run of that number. Ask once all files are read. */
enum imported_history { REMEMBER_NOTHING, REMEMBER_VERDICTS, REMEMBER_ALL };
enum imported_history export_reader_history(const struct export_reader *reader, int number);

/* Stores the runs. The caller must then build the campaign's view of the latest results. */
int export_reader_finish(struct export_reader *reader, struct err *e);
void export_reader_drop(struct export_reader *reader);
