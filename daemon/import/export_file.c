#include "daemon/import/export_file.h"

#include <sys/stat.h>

#include "common/fs.h"
#include "daemon/import/export_reader.h"
#include "proto/limits.h"
#include "proto/lines.h"

bool export_file_is(const char *path)
{
	struct stat info;
	char start[64];

	return stat(path, &info) == 0 && S_ISREG(info.st_mode) && fs_read_small(path, start, sizeof start) &&
	       export_reader_recognises(start);
}

static int visit_line(const char *line, record_visitor *visit, void *context, struct err *e)
{
	/* Exports that were joined with cat may each begin with a byte order mark. */
	if (str_starts(line, "\ufeff"))
		line += strlen("\ufeff");
	if (!line[strspn(line, " \t\r")])
		return 1;
	if (json_count_values(line) > MAX_JSON_VALUES)
		return err_input(e, "it has more than the limit of %d values", MAX_JSON_VALUES);
	SCOPED(json) cJSON *record = json_parse(line);

	if (!json_str(record, "type"))
		return err_input(e, "it is not a record of 'campaign export'; was the file cut short?");
	return visit(context, record, e);
}

static int visit_stream(FILE *stream, const char *name, record_visitor *visit, void *context, struct err *e)
{
	SCOPED(lines) struct lines lines = { 0 };
	long number = 0;

	while (!feof(stream)) {
		char piece[16384];

		lines_feed(&lines, piece, fread(piece, 1, sizeof piece, stream));
		if (ferror(stream))
			return err_input(e, "cannot read %s: %s", name, strerror(errno));
		if (feof(stream))
			lines_feed(&lines, "\n", 1); /* The last line may lack its end. */
		for (const char *line; (line = lines_next(&lines, NULL));) {
			int status = visit_line(line, visit, context, e);

			number++;
			if (status <= 0)
				return status ? err_input(e, "%s, line %ld: %s", name, number, e->msg) : 0;
		}
		if (lines_pending(&lines) > MAX_REQUEST_BYTES)
			return err_input(e, "%s, line %ld is longer than the limit of %d MiB", name, number + 1,
					 MAX_REQUEST_BYTES >> 20);
	}
	return 0;
}

static int visit_and_close(FILE *stream, const char *name, record_visitor *visit, void *context, struct err *e)
{
	if (!stream)
		return err_input(e, "cannot read %s: %s", name, strerror(errno));
	int status = visit_stream(stream, name, visit, context, e);

	fclose(stream);
	return status;
}

int export_file_each(const char *path, record_visitor *visit, void *context, struct err *e)
{
	return visit_and_close(fopen(path, "re"), path, visit, context, e);
}

int export_text_each(const char *text, const char *name, record_visitor *visit, void *context, struct err *e)
{
	return visit_and_close(fmemopen((char *)text, strlen(text), "r"), name, visit, context, e);
}
