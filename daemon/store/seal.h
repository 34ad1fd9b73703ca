/* seal.h - a note beside the store on how a daemon left it, so that a start need not read it all. */
#pragma once

enum seal {
	SEAL_BROKEN, /* there is none, or something else has written the file since */
	SEAL_OPEN,   /* the daemon did not stop in order, or had not checked it all */
	SEAL_INTACT,
};

enum seal seal_read(const char *store_path);
void seal_write(const char *store_path, enum seal seal);
