#include "daemon/store/suite_sizes.h"

#include "daemon/store/sql.h"

void store_each_suite_size(struct store *store, long campaign,
			   void (*visit)(void *context, const char *path, long tests), void *context)
{
	SCOPED(cursor) struct cursor rows = sql_query(
		store,
		"SELECT path, count(*) FROM node JOIN suite ON suite.id = node.suite WHERE node.campaign = ? GROUP BY suite.id",
		campaign);
	const char *path;
	long tests;

	while (sql_next(&rows, &path, &tests))
		visit(context, path, tests);
}
