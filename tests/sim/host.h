/* host.h - the load of the daemon's host: each test process keeps one of its cores busy. */
#pragma once

extern int host_cores;
