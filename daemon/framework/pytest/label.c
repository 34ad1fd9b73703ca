#include "daemon/framework/pytest/label.h"

#include "common/text.h"
#include "daemon/framework/pytest/nodeid.h"

char *label_add_backend(const char *nodeid, const char *pass)
{
	const char *backend = pass + strlen("dist-");
	SCOPED(str) char *label = xasprintf("[%.*s]", (int)strcspn(backend, "-"), backend);
	SCOPED(str) char *file = nodeid_file(nodeid);

	/* A report of our own has the label already. */
	return xasprintf("%s%s", nodeid, str_ends(file, ".py") && !str_ends(nodeid, label) ? label : "");
}

char *label_plain_name(const char *nodeid)
{
	const char *name = nodeid_name(nodeid), *last = strrchr(name, '[');
	bool is_label = last && str_starts_any(last, "[gloo]|[nccl]|[mpi]|[ucc]|[xccl]|[inductor]");

	return xstrndup(name, is_label ? (size_t)(last - name) : strlen(name));
}
