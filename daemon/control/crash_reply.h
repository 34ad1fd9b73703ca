/*
 * crash_reply.h - telling a client that the daemon crashed while it handled that client's request.
 *
 * A waiting command asks the next daemon again when it loses its connection. If its own request was the cause, it
 * would end that daemon too, so it gets an error instead.
 */
#pragma once

struct connection;

/* Catches the signals of a crash. They still end the process as they would have. */
void last_words_prepare(void);

/* This thread now works for that client, or with NULL for none. */
void last_words_address(const struct connection *connection);
