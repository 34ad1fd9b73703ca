/*
 * scan.h - `campaignd scan [SKIPPED]` prints this host's GPUs and their clients as a JSON array on one line.
 *
 * It runs as a separate process because a broken driver can block any of its reads for ever. AMD's GPUs come first, and
 * each vendor's are in the order of its runtime's indexes. gpu_info.h describes an entry, and decodes it.
 *
 * SKIPPED is a comma-separated list of reads that blocked before and are to be left out (see survey.h).
 */
#pragma once

int scan_main(const char *skipped);
