#include "daemon/core/gpu_client_policy.h"

#include "common/text.h"

enum { LONGEST_NAME = 15 };

static bool is_named_by(const struct client *client, const char *word)
{
	long pid;

	if (str_to_long(word, &pid))
		return pid == client->pid;
	return str_equal(word, "all") || str_equal(word, client->program) ||
	       (client->name && !strncmp(word, client->name, LONGEST_NAME));
}

bool client_is_in_the_way(const struct client *client, const struct strv *ignored)
{
	/* Ours are never ignored. Otherwise `--ignore-client python` would put two of our campaigns on one GPU. */
	if (client->origin == CLIENT_OURS)
		return true;
	STRV_EACH(word, ignored)
		if (is_named_by(client, word))
			return false;
	return true;
}

bool client_is_foreign(const struct client *client, const struct strv *ignored)
{
	return client->origin == CLIENT_FOREIGN && client_is_in_the_way(client, ignored);
}
