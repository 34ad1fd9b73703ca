/* clean_shutdown.h - a note beside the store on how a daemon left it, so that a start need not read it all. */
#pragma once

enum shutdown_marker {
	SHUTDOWN_MARKER_BROKEN, /* there is none, or something else has written the file since */
	SHUTDOWN_MARKER_OPEN,   /* the daemon did not stop in order, or had not checked it all */
	SHUTDOWN_MARKER_INTACT,
};

enum shutdown_marker shutdown_marker_read(const char *store_path);
void shutdown_marker_write(const char *store_path, enum shutdown_marker shutdown_marker);
