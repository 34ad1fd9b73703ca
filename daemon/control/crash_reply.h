/*
 * crash_reply.h - telling a client that the daemon crashed while it handled that client's request.
 *
 * A waiting command asks the next daemon again when it loses its connection. If its own request was the cause, it
 * would end that daemon too, so it gets an error instead.
 */
#pragma once

/* Catches the signals of a crash. They still end the process as they would have. */
void crash_reply_install(void);

/* This thread now works for the client on that socket, or with -1 for none. */
void crash_reply_set_client(int fd);
