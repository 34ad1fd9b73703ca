/*
 * old_glibc.h - what we use and glibc 2.28, with its headers of Linux 4.18, lacks.
 *
 * Only `make portable` uses this file, and includes it before every source. The functions are hidden, so that they do
 * not replace a newer glibc's own for the GPU runtime or for a test.
 */
#pragma once

#define CIFS_SUPER_MAGIC 0xFF534D42
#define SMB2_SUPER_MAGIC 0xFE534D42

#pragma GCC visibility push(hidden)
void closefrom(int lowest);
int gettid(void);
const char *sigabbrev_np(int number);
#pragma GCC visibility pop
