#include "proto/home.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"

char *home_default_path(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *user_home = getenv("HOME");

	if (str_starts(state, "/"))
		return path_absolute(state, "campaignd");
	if (!str_starts(user_home, "/")) {
		const struct passwd *user = getpwuid(geteuid());

		user_home = user ? user->pw_dir : NULL;
	}
	return user_home ? path_absolute(user_home, ".local/state/campaignd") : NULL;
}

char *home_path(struct err *e)
{
	const char *chosen = str_or(getenv("CAMPAIGN_HOME"), NULL);
	SCOPED(str) char *cwd = getcwd(NULL, 0);
	char *home = chosen ? path_absolute(str_or(cwd, "/"), chosen) : home_default_path();

	if (!home)
		err_format(e, ERR_SYSTEM, "this user has no home folder: set CAMPAIGN_HOME to a folder for the state");
	return home;
}

int home_prepare(const char *home, struct err *e)
{
	struct stat info;

	if (fs_make_dirs(home, e) < 0)
		return err_system(e, "%s; set CAMPAIGN_HOME to a folder that you can write", e->msg);
	if (stat(home, &info) < 0 || info.st_uid != geteuid())
		return err_system(e, "the state folder %s belongs to another user: set CAMPAIGN_HOME to one of yours",
				  home);
	if (info.st_mode & S_ISVTX)
		return err_system(e, "%s is a shared folder: set CAMPAIGN_HOME to a folder of its own", home);
	if (access(home, W_OK) < 0)
		return err_system(
			e, "cannot write in the state folder %s: %s; set CAMPAIGN_HOME to one that you can write", home,
			strerror(errno));
	if ((info.st_mode & 077) && chmod(home, 0700) < 0)
		return err_system(e, "cannot make %s private: %s", home, strerror(errno));
	return 0;
}

int home_lock(const char *home, struct err *e)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_LOCK, home);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return err_system(e, "cannot open %s: %s", path, strerror(errno));
	if (fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0)
		return fd;
	fd_drop(&fd);
	if (errno == EAGAIN || errno == EACCES)
		return err_system(e, "another daemon already serves %s: 'campaign daemon stop' ends it", home);
	return err_system(e, "cannot lock %s: %s; set CAMPAIGN_HOME to a folder on a local disk", path,
			  strerror(errno));
}

int home_daemon_pid(const char *home)
{
	SCOPED(str) char *path = xasprintf("%s/" HOME_LOCK, home);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock holder = { .l_type = F_WRLCK };

	if (fd < 0 || fcntl(fd, F_GETLK, &holder) < 0 || holder.l_type == F_UNLCK)
		return 0;
	return holder.l_pid > 0 ? holder.l_pid : -1;
}

static int listen_on(int fd, const struct sockaddr_un *address)
{
	if ((unlink(address->sun_path) < 0 && errno != ENOENT) ||
	    bind(fd, (const struct sockaddr *)address, sizeof *address) < 0)
		return -1;
	return listen(fd, SOMAXCONN);
}

static int open_socket(const char *home, bool listening)
{
	SCOPED(fd) int folder = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd = folder < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t size = sizeof address.sun_path;

	if (fd < 0)
		return -1;
	/* A path that does not fit into the address is reached through the folder's descriptor. */
	if ((size_t)snprintf(address.sun_path, size, "%s/" HOME_SOCKET, home) >= size)
		snprintf(address.sun_path, size, "/proc/self/fd/%d/" HOME_SOCKET, folder);
	if ((listening ? listen_on(fd, &address) : connect(fd, (struct sockaddr *)&address, sizeof address)) == 0)
		return fd;
	fd_drop(&fd);
	return -1;
}

int home_connect(const char *home)
{
	return open_socket(home, false);
}

int home_listen(const char *home)
{
	return open_socket(home, true);
}
