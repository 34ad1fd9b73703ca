#include "daemon/worker/netns.h"

#include <fcntl.h>
#include <ifaddrs.h>
#include <linux/capability.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/fs.h"
#include "common/text.h"

/* What the helper process has made of its own namespaces. */
struct attempt {
	bool is_made, has_user_namespace, knows_host_name;
	struct err error;
};

static bool write_proc(const char *path, const char *text)
{
	SCOPED(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

/* Root gets no user namespace, because in one it would lose its access to other users' files. */
static int unshare_network(struct attempt *attempt, struct err *e)
{
	unsigned uid = geteuid(), gid = getegid();

	if (unshare(CLONE_NEWNET) == 0)
		return 0;
	if (uid == 0)
		return err_system(e, "no network namespace can be made (%s)", strerror(errno));
	attempt->has_user_namespace = true;
	if (unshare(CLONE_NEWUSER | CLONE_NEWNET) < 0 || !write_proc("/proc/self/setgroups", "deny") ||
	    !write_proc("/proc/self/uid_map", FORMATTED("%u %u 1", uid, uid)) ||
	    !write_proc("/proc/self/gid_map", FORMATTED("%u %u 1", gid, gid)))
		return err_system(e, "no user namespace can be made (%s)", strerror(errno));
	return 0;
}

/* The kernel handles the request before send returns. It refuses only an address that loopback has already. */
static void add_to_loopback(int netlink, int family, const void *bytes, size_t length)
{
	struct {
		struct nlmsghdr header;
		struct ifaddrmsg address;
		struct rtattr attribute;
		char bytes[sizeof(struct in6_addr)];
	} request = { .header = { .nlmsg_len = (unsigned)(NLMSG_LENGTH(sizeof request.address) + RTA_LENGTH(length)),
				  .nlmsg_type = RTM_NEWADDR,
				  .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE },
		      .address = { .ifa_family = (unsigned char)family,
				   .ifa_prefixlen = (unsigned char)(8 * length),
				   .ifa_flags = IFA_F_NODAD,
				   .ifa_index = if_nametoindex("lo") },
		      .attribute = { .rta_len = (unsigned short)RTA_LENGTH(length), .rta_type = IFA_LOCAL } };

	memcpy(request.bytes, bytes, length);
	send(netlink, &request, request.header.nlmsg_len, 0);
}

static int set_up_loopback(const struct ifaddrs *addresses, struct err *e)
{
	SCOPED(fd) int control = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	SCOPED(fd) int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	if (control < 0 || netlink < 0 || ioctl(control, SIOCSIFFLAGS, &loopback) < 0)
		return err_system(e, "loopback cannot be brought up in a network namespace (%s)", strerror(errno));
	for (const struct ifaddrs *entry = addresses; entry; entry = entry->ifa_next) {
		const struct sockaddr_in *v4 = (const void *)entry->ifa_addr;
		const struct sockaddr_in6 *v6 = (const void *)entry->ifa_addr;

		if (v4 && v4->sin_family == AF_INET && v4->sin_addr.s_addr != htonl(INADDR_LOOPBACK))
			add_to_loopback(netlink, AF_INET, &v4->sin_addr, sizeof v4->sin_addr);
		else if (v6 && v6->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr))
			add_to_loopback(netlink, AF_INET6, &v6->sin6_addr, sizeof v6->sin6_addr);
	}
	return 0;
}

static bool knows_host_name(void)
{
	char name[256] = "";
	struct addrinfo *found;

	gethostname(name, sizeof name - 1);
	if (getaddrinfo(name, NULL, NULL, &found) != 0)
		return false;
	freeaddrinfo(found);
	return true;
}

/* Reports on `link`, and then keeps the namespaces alive until the link is closed. */
static _Noreturn void become_helper(int link)
{
	struct attempt attempt = { 0 };
	struct ifaddrs *addresses = NULL;
	char byte;

	getifaddrs(&addresses);
	attempt.is_made =
		unshare_network(&attempt, &attempt.error) == 0 && set_up_loopback(addresses, &attempt.error) == 0;
	attempt.knows_host_name = attempt.is_made && knows_host_name();
	_exit(send(link, &attempt, sizeof attempt, MSG_NOSIGNAL) < 0 || read(link, &byte, 1) < 0);
}

/*
 * Joining a user namespace gives all capabilities in it. A process may open another's descriptors only if it has that
 * one's capabilities too, and the caller's children will have none.
 */
static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capset, &header, none);
}

static int join(pid_t helper, bool has_user_namespace, struct err *e)
{
	SCOPED(fd) int user = open(FORMATTED("/proc/%d/ns/user", helper), O_RDONLY | O_CLOEXEC);
	SCOPED(fd) int network = open(FORMATTED("/proc/%d/ns/net", helper), O_RDONLY | O_CLOEXEC);

	if (network < 0 || (has_user_namespace && setns(user, CLONE_NEWUSER) < 0) || setns(network, CLONE_NEWNET) < 0)
		return err_system(e, "a network namespace cannot be entered (%s)", strerror(errno));
	if (has_user_namespace)
		drop_capabilities();
	return 0;
}

static int await_helper(int link, struct attempt *attempt, struct err *e)
{
	if (read(link, attempt, sizeof *attempt) != sizeof *attempt)
		return err_system(e, "the process that was to make a network namespace was killed");
	if (!attempt->is_made)
		return err_system(e, "%s", attempt->error.msg);
	if (!attempt->knows_host_name && knows_host_name())
		return err_system(e, "this host's name is not in /etc/hosts, and a network namespace has no DNS");
	return 0;
}

/* A helper makes the namespaces, since a host may refuse any of the steps, and a user namespace cannot be left. */
static int make(const struct strv *env, bool enters, struct err *e)
{
	struct attempt attempt;
	int link[2];

	if (str_equal(env_get(env, HOST_NETWORK_VARIABLE), "1"))
		return err_system(e, HOST_NETWORK_VARIABLE " is set");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) < 0)
		return err_system(e, "no network namespace can be made (%s)", strerror(errno));
	pid_t helper = fork();

	if (helper == 0) {
		close(link[0]);
		become_helper(link[1]);
	}
	close(link[1]);
	int status = helper < 0 ? err_system(e, "no network namespace can be made (%s)", strerror(errno))
				: await_helper(link[0], &attempt, e);

	if (status == 0 && enters)
		status = join(helper, attempt.has_user_namespace, e);
	close(link[0]);
	if (helper > 0)
		waitpid(helper, NULL, 0);
	return status;
}

int netns_enter(const struct strv *env, struct err *e)
{
	return make(env, true, e);
}

int netns_check(const struct strv *env, struct err *e)
{
	return make(env, false, e);
}

void netns_adapt_variables(struct strv *env)
{
	PIECE_EACH(name, "GLOO_SOCKET_IFNAME NCCL_SOCKET_IFNAME TP_SOCKET_IFNAME", " ")
		if (env_get(env, name))
			env_set(env, name, "lo");
}
