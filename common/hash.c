#include "common/hash.h"

#include <sha2.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

struct digest sha256_of(const void *bytes, size_t length)
{
	struct digest digest;

	SHA256Data(bytes, length, digest.hex);
	return digest;
}

struct digest random_hex(size_t digits)
{
	unsigned char noise[32];

	if (getentropy(noise, sizeof noise) < 0)
		abort();
	struct digest digest = sha256_of(noise, sizeof noise);

	digest.hex[digits] = '\0';
	return digest;
}
