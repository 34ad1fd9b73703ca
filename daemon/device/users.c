#include "daemon/device/users.h"

#include <pwd.h>

#include "common/text.h"
#include "daemon/loop/background.h"

enum { MOST_USERS = 64, ENTRY_BYTES = 4096 };

static struct user {
	long uid;
	struct short_text name;
	struct short_text answer; /* the thread's, until it is done */
} users[MOST_USERS];
static size_t user_count;

static bool find_locally(struct user *user)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct passwd entry, *found = NULL;
	char bytes[ENTRY_BYTES];

	if (!file)
		return false;
	while (fgetpwent_r(file, &entry, bytes, sizeof bytes, &found) == 0 && entry.pw_uid != user->uid)
		;
	fclose(file);
	if (found)
		str_copy(user->name.text, sizeof user->name.text, found->pw_name);
	return found;
}

static void ask_directory(void *context)
{
	struct user *user = context;
	struct passwd entry, *found = NULL;
	char bytes[ENTRY_BYTES];

	if (getpwuid_r((uid_t)user->uid, &entry, bytes, sizeof bytes, &found) == 0 && found)
		str_copy(user->answer.text, sizeof user->answer.text, found->pw_name);
}

static void take_answer(void *context)
{
	struct user *user = context;

	if (*user->answer.text)
		user->name = user->answer;
}

struct short_text user_name(long uid)
{
	struct user unknown = { .uid = uid };

	for (size_t i = 0; i < user_count; i++)
		if (users[i].uid == uid)
			return users[i].name;
	snprintf(unknown.name.text, sizeof unknown.name.text, "uid %ld", uid);
	if (user_count == MOST_USERS)
		return unknown.name;
	struct user *user = &users[user_count++];

	*user = unknown;
	if (!find_locally(user))
		offload(ask_directory, take_answer, user);
	return user->name;
}
