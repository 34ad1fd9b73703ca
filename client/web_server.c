#include "client/web_server.h"

#include <dlfcn.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <pthread.h>

#include "client/web_access.h"
#include "client/web_routes.h"
#include "common/clock.h"
#include "common/fs.h"

#define LIBRARY "libmicrohttpd.so.12"
#define BEARER "Bearer "

/* A request has room for the longest id of a test, even if each of its bytes is escaped. */
enum { MOST_CONNECTIONS = 64, REQUEST_BYTES = 128 << 10, IDLE_SECONDS = WEB_QUERY_SECONDS + 15, STRANGER_SECONDS = 3 };

static struct {
	__typeof__(MHD_start_daemon) *start_daemon;
	__typeof__(MHD_stop_daemon) *stop_daemon;
	__typeof__(MHD_get_connection_info) *get_connection_info;
	__typeof__(MHD_lookup_connection_value) *lookup_connection_value;
	__typeof__(MHD_create_response_from_buffer) *create_response_from_buffer;
	__typeof__(MHD_add_response_header) *add_response_header;
	__typeof__(MHD_queue_response) *queue_response;
	__typeof__(MHD_destroy_response) *destroy_response;
} mhd;

/*
 * A connection that has not shown the token yet. The library's own timeout starts again with each byte, so without a
 * deadline of ours, a client that sends slowly could keep its connection for ever.
 */
struct stranger {
	struct stranger *next;
	int socket;
	double deadline;
};

static struct {
	struct MHD_Daemon *daemon;
	const char *token;
	struct stranger *strangers;
	pthread_mutex_t strangers_lock;
} server = { .strangers_lock = PTHREAD_MUTEX_INITIALIZER };

/* Linking the library, which brings GnuTLS with it, would slow down the start of every other command. */
static int load_library(struct err *e)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);

#define LOAD(name) (mhd.name = dlsym(library, "MHD_" #name))
	if (library && LOAD(start_daemon) && LOAD(stop_daemon) && LOAD(get_connection_info) &&
	    LOAD(lookup_connection_value) && LOAD(create_response_from_buffer) && LOAD(add_response_header) &&
	    LOAD(queue_response) && LOAD(destroy_response))
		return 0;
	return err_system(e, "the live page needs " LIBRARY ": install libmicrohttpd12 (%s)", dlerror());
}

static int socket_of(struct MHD_Connection *connection)
{
	return mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void forget_stranger(const struct stranger *stranger)
{
	pthread_mutex_lock(&server.strangers_lock);
	LIST_UNLINK(server.strangers, stranger);
	pthread_mutex_unlock(&server.strangers_lock);
}

/* The library closes a socket only after it has called this, so a stranger's descriptor is never another's. */
static void on_connection(void *unused, struct MHD_Connection *connection, void **context,
			  enum MHD_ConnectionNotificationCode code)
{
	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		forget_stranger(*context);
		free(*context);
		return;
	}
	pthread_mutex_lock(&server.strangers_lock);
	*context = server.strangers = NEW(struct stranger, .next = server.strangers, .socket = socket_of(connection),
					  .deadline = mono_now() + STRANGER_SECONDS);
	pthread_mutex_unlock(&server.strangers_lock);
}

void web_server_drop_strangers(void)
{
	pthread_mutex_lock(&server.strangers_lock);
	LIST_EACH(stranger, server.strangers)
		if (mono_now() > stranger->deadline)
			shutdown(stranger->socket, SHUT_RDWR);
	pthread_mutex_unlock(&server.strangers_lock);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

/* The token is never put in a cookie, since a browser would send that to every port of this host. */
static bool has_token(struct MHD_Connection *connection)
{
	const char *authorization = header(connection, "Authorization");

	return access_token_matches(server.token, str_starts(authorization, BEARER) ? authorization + strlen(BEARER)
										    : argument(connection, "token"));
}

/* The status is 0 if the request may go on. */
static struct web_reply refusal_of(struct MHD_Connection *connection, const char *method)
{
	if (!access_host_is_local(header(connection, "Host")))
		return web_error(403, "host", "Open this page as 127.0.0.1 or localhost, through 'ssh -L' if need be.");
	if (!has_token(connection))
		return web_error(403, "token",
				 "Open the whole URL that 'campaign web' printed. Its token is new at each start.");
	if (!str_equal(method, "GET") && !str_equal(method, "HEAD"))
		return web_error(405, "method", "This server only reads, with GET.");
	if (header(connection, "Transfer-Encoding") ||
	    !str_equal(str_or(header(connection, "Content-Length"), "0"), "0"))
		return web_error(400, "input", "A request may have no body.");
	return (struct web_reply){ 0 };
}

static enum MHD_Result send_reply(struct MHD_Connection *connection, const struct web_reply *reply)
{
	SCOPED(str) char *policy =
		xasprintf("%s; frame-ancestors 'none'", str_or(reply->page_policy, "default-src 'none'"));
	const char *const headers[][2] = {
		{ "Content-Type", reply->page_policy ? "text/html; charset=utf-8" : "application/json; charset=utf-8" },
		{ "Content-Security-Policy", policy },
		{ "Referrer-Policy", "no-referrer" }, /* The URL has the token, and notes link to other sites. */
		{ "Cache-Control", "no-store" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Cross-Origin-Resource-Policy", "same-origin" },
		{ "Cross-Origin-Opener-Policy", "same-origin" },
		{ "Allow", "GET, HEAD" },
	};
	struct MHD_Response *response =
		mhd.create_response_from_buffer(strlen(reply->body), reply->body, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result = response ? MHD_YES : MHD_NO;

	for (size_t i = 0; result == MHD_YES && i < ARRAY_LEN(headers); i++)
		result = mhd.add_response_header(response, headers[i][0], headers[i][1]);
	if (result == MHD_YES)
		result = mhd.queue_response(connection, reply->status, response);
	mhd.destroy_response(response);
	return result;
}

/*
 * The library calls this when a request's headers have come, and again at its end. A reply to the first call closes
 * the connection without reading a body, which suits a refusal. A reply to the second keeps the connection open.
 */
static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path, const char *method,
				  const char *version, const char *body, size_t *body_size, void **is_admitted)
{
	SCOPED(web_reply) struct web_reply reply = { 0 };

	reply = *is_admitted ? routes_reply(path, argument(connection, "params"), socket_of(connection))
			     : refusal_of(connection, method);
	if (reply.status)
		return send_reply(connection, &reply);
	forget_stranger(mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context);
	*is_admitted = connection;
	return MHD_YES;
}

/* We open the socket ourselves, since the library does not say why it could not. It sets *port if that is 0. */
static int listen_on_loopback(int *port, struct err *e)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons((uint16_t)*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, MOST_CONNECTIONS) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
		fd_drop(&fd);
		return err_system(e, "cannot listen on 127.0.0.1:%d: %s%s", *port, strerror(errno),
				  *port ? "; give another --port, or none for any free one" : "");
	}
	*port = ntohs(address.sin_port);
	return fd;
}

int web_server_start(int port, const char *token, struct err *e)
{
	/* The library's log stays off, since its lines can quote a URL with the token. */
	unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC;
	int fd = load_library(e) < 0 ? -1 : listen_on_loopback(&port, e);

	if (fd < 0)
		return -1;
	server.token = token;
	/* clang-format off */
	server.daemon = mhd.start_daemon(flags, 0, NULL, NULL, on_request, NULL,
					 MHD_OPTION_LISTEN_SOCKET, fd,
					 MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
					 MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES,
					 MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
					 MHD_OPTION_NOTIFY_CONNECTION, on_connection, NULL,
					 MHD_OPTION_END);
	/* clang-format on */
	return server.daemon ? port : err_system(e, "cannot start the web server: %s", strerror(errno));
}

void web_server_stop(void)
{
	mhd.stop_daemon(server.daemon);
}
