/* hash.h - SHA-256 and random names, as hexadecimal text. */
#pragma once

#include <stddef.h>

struct digest {
	char hex[65];
};

struct digest sha256_of(const void *bytes, size_t length);

/* Returns that many random digits, at most 64. */
struct digest random_hex(size_t digits);
