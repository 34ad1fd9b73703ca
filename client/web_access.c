#include "client/web_access.h"

#include "common/mem.h"

bool access_host_is_local(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < ARRAY_LEN(names); i++) {
		if (strncasecmp(host, names[i], strlen(names[i])) != 0)
			continue;
		const char *port = host + strlen(names[i]);

		return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
	}
	return false;
}

bool access_token_matches(const char *token, const char *given)
{
	volatile unsigned char differences = 0;

	if (!given || strlen(given) != strlen(token))
		return false;
	for (size_t i = 0; token[i]; i++)
		differences |= (unsigned char)(token[i] ^ given[i]);
	return !differences;
}
