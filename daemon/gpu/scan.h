/*
 * scan.h - `campaignd scan`: prints this host's GPUs, and who is on them, as a JSON array.
 *
 * It is a process of its own because a sick driver can block any of these reads for ever. Each GPU has a vendor, an
 * arch, a bus, a uuid, clients (pids), and where known a name, hive, render_node, memory, memory_used and temperature.
 */
#pragma once

#include "common/json.h"

void scan_amd(cJSON *gpus);
void scan_nvidia(cJSON *gpus);
int scan_main(void);
