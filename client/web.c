/* web.c - `campaign web`, which serves the report's page, live, until a signal ends it. */
#include <pwd.h>
#include <unistd.h>

#include "client/actions.h"
#include "client/daemon.h"
#include "client/interrupt.h"
#include "client/screen.h"
#include "client/web_routes.h"
#include "client/web_server.h"
#include "common/hash.h"
#include "proto/params.h"

enum { TOKEN_DIGITS = 48, TICK_MICROSECONDS = 200000, SECONDS_TO_EXIT = 5 };

/* The client's own options are kept as they were typed, so the table's check is made here. */
static int wanted_port(const struct invocation *call, struct err *e)
{
	const cJSON *typed = json_get(call->local, "port");

	if (!typed)
		return 0;
	SCOPED(json) cJSON *port = params_convert(command_find_option(call->command, "port"), "--port", typed, e);

	return port ? port->valueint : -1;
}

/* Returns the end of the URL that opens the campaign. It has the number, since a name may later mean another one. */
static char *fragment_for(const char *campaign, struct err *e)
{
	if (!campaign)
		return xstrdup("");
	SCOPED(json) cJSON *params = campaign_params(campaign);
	SCOPED(json) cJSON *status = daemon_call("status", params, e);

	return status ? xasprintf("#campaign=%ld%s", json_int(status, "id", 0), str_or(strchr(campaign, ':'), ""))
		      : NULL;
}

static char *tunnel_command(int port)
{
	const struct passwd *user = getpwuid(geteuid());
	char host[HOST_NAME_MAX + 1] = "";
	struct buf command = { 0 };

	gethostname(host, sizeof host - 1);
	SCOPED(str) char *login = xasprintf("%s%s%s", user ? user->pw_name : "", user ? "@" : "", host);

	buf_printf(&command, "ssh -N -L %d:127.0.0.1:%d ", port, port);
	text_add_shell_word(&command, login);
	return buf_take(&command);
}

static void print_address(int port, const char *token, const char *fragment, bool json)
{
	SCOPED(str) char *url = xasprintf("http://127.0.0.1:%d/?token=%s%s", port, token, fragment);
	SCOPED(str) char *tunnel = tunnel_command(port);
	SCOPED(json) cJSON *address = cJSON_CreateObject();

	json_set_str(address, "url", url);
	json_set_int(address, "port", port);
	json_set_str(address, "token", token);
	json_set_str(address, "ssh", tunnel);
	if (json)
		print_json(address);
	else
		printf("%s\n\nFrom another machine, run this there, and then open the same URL:\n  %s\n\n"
		       "Anyone who has the URL and a login here can read all your campaigns.\n"
		       "Ctrl-C ends the page; the tests go on.\n",
		       url, tunnel);
	fflush(stdout);
}

static int serve(int wanted, const char *fragment, bool json, struct err *e)
{
	struct digest token = random_hex(TOKEN_DIGITS);

	interrupt_catch(false, SECONDS_TO_EXIT);
	int port = web_server_start(wanted, token.hex, e);

	if (port < 0)
		return -1;
	print_address(port, token.hex, fragment, json);
	while (!interrupt_exit_code()) {
		web_server_drop_strangers();
		routes_revive_daemon();
		usleep(TICK_MICROSECONDS);
	}
	web_server_stop();
	return 0;
}

int action_web(struct invocation *call, struct err *e)
{
	int port = wanted_port(call, e);
	SCOPED(str) char *fragment = port < 0 ? NULL : fragment_for(json_str(call->params, "campaign"), e);
	int code = !fragment || routes_open(e) < 0 ? -1 : serve(port, fragment, call->json, e);

	routes_close();
	return code;
}
