/* junit_id.h - the node id of a JUnit test case. */
#pragma once

#include <stdbool.h>

struct case_names {
	const char *classname, *name, *file; /* only the name is never NULL */
	bool has_line;
};

/* NULL if the names do not tell the file. The caller frees it. */
char *junit_nodeid(const struct case_names *names);
