#include "daemon/host/survival.h"

#include <glob.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/regex.h"

/* The last setting wins, in the order in which logind reads its files. */
static bool logind_kills_user_processes(void)
{
	SCOPED(regex) struct regex *setting = regex_of("(?mi)^\\s*KillUserProcesses\\s*=\\s*(?:(yes|true|on|1)|\\w+)");
	glob_t files;
	bool kills = false;

	if (glob("{/usr/lib,/etc}/systemd/logind.conf{,.d/*.conf}", GLOB_BRACE, NULL, &files))
		return false;
	for (size_t i = 0; i < files.gl_pathc; i++) {
		char text[16384];

		if (fs_read_small(files.gl_pathv[i], text, sizeof text) && regex_search(setting, text)) {
			SCOPED(str) char *affirmed = regex_group(setting, text, 1);

			kills = affirmed;
		}
	}
	globfree(&files);
	return kills;
}

char *survival_of_logout(int pid)
{
	char cgroups[4096];

	fs_read_small(FORMATTED("/proc/%d/cgroup", pid), cgroups, sizeof cgroups);
	if (strstr(cgroups, "/session-") && logind_kills_user_processes())
		return xstrdup(
			"logind will end the daemon at logout (KillUserProcesses=yes): run 'loginctl enable-linger', and "
			"'campaign daemon stop; systemctl --user enable --now campaignd.socket campaignd.service'");
	const struct passwd *user = strstr(cgroups, "/user@") ? getpwuid(geteuid()) : NULL;

	if (user && !fs_exists(FORMATTED("/var/lib/systemd/linger/%s", user->pw_name)))
		return xstrdup("systemd will stop the daemon at your last logout: run 'loginctl enable-linger'");
	return NULL;
}

char *survival_of_container(const char *home)
{
	struct stat root, state;

	if (!fs_exists("/.dockerenv") && !fs_exists("/run/.containerenv"))
		return NULL;
	if (stat("/", &root) < 0 || stat(home, &state) < 0 || root.st_dev != state.st_dev)
		return NULL;
	return xasprintf(
		"%s is inside this container, and goes when it is removed: set CAMPAIGN_HOME to a mounted volume",
		home);
}

void survival_add_warnings(const char *home, cJSON *warnings)
{
	SCOPED(str) char *logout = survival_of_logout(getpid());
	static bool has_told_of_container;
	SCOPED(str) char *container = has_told_of_container ? NULL : survival_of_container(home);

	if (logout)
		json_push_str(warnings, logout);
	if (container)
		json_push_str(warnings, container);
	has_told_of_container = true;
}
