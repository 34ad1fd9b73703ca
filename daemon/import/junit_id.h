/* junit_id.h - works out the id that pytest would give a JUnit test case. */
#pragma once

#include <stdbool.h>

struct case_names {
	const char *classname, *name, *file; /* only the name is never NULL */
	bool has_line;
};

/* Returns NULL if the names do not tell the test's file. The caller frees the id. */
char *junit_nodeid(const struct case_names *names);
