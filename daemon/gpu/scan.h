/*
 * scan.h - `campaignd scan [SKIPPED]`: prints this host's GPUs, and who is on them, as a JSON array on one line.
 *
 * It is a process of its own because a sick driver can block any of these reads for ever. AMD's GPUs come first, and
 * each vendor's are in the order of its runtime's indexes. Each has a vendor, an arch, a bus, a uuid and clients
 * (pids). Where they apply it also has a name, hive, render_node, simds, queues, memory, memory_used and temperature,
 * and:
 *
 *   processes  what is known of the clients (whois.h)
 *   mig        true if it is split into MIG instances
 *   mask       what names it in a visibility variable, if its index does not
 *   silent     the questions about it that got no answer (survey.h)
 *
 * SKIPPED lists, with commas between, questions that were silent before and are not to be asked.
 */
#pragma once

int scan_main(const char *skipped);
