/*
 * convert.h - `campaignd import`, which reads the files in a process of its own, so that their size cannot harm the
 * daemon.
 *
 * Its input is { files, program, folder, out }. It writes a line of JSON for each attempt to `out`, test by test. A
 * test's first attempt has `first`, and the one that its verdict quotes has `attempts` and `flaky`.
 *
 * Then it prints { warnings, mismatches, job_failures }, or { error }. Exports need no converting, so for those it
 * prints { exports, shards, warnings }: the files in the order in which to read them, and the index of each shard.
 */
#pragma once

int convert_main(void);
