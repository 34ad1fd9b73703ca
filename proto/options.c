/* The option groups that several commands share. */
#include "proto/commands.h"
#include "proto/limits.h"

/* clang-format off */
#define GROUP(symbol, title, ...) const struct option_group symbol = { title, (const struct option[]){ __VA_ARGS__, { 0 } } }

GROUP(OPTIONS_COMMON, "Output",
	{ "json", ARG_FLAG, .help = "Print JSON", .local = true },
	{ "help", ARG_FLAG, .help = "Show this help", .letter = 'h', .local = true });

GROUP(OPTIONS_PROJECT, "Campaign",
	{ "name", ARG_TEXT, "NAME", "A unique name to use in place of the number" },
	{ "spec", ARG_INPUT, "FILE", "Read options from JSON, as 'campaign spec' prints, with paths relative to the file; the command line wins", .local = true },
	{ "preset", ARG_CHOICE, "PRESET", "A PyTorch test set", .choices = "inductor|inductor-wrapped|triton-nightly" },
	{ "collect-only", ARG_FLAG, .help = "Print how many nodes there are (--json: the nodes) and keep no campaign" });

GROUP(OPTIONS_ENVIRONMENT, "Environment",
	{ "dir", ARG_PATH, "DIR", "The project; paths and node ids are relative to it (default: here)",
	  .letter = 'C', .alias = "pytorch-path" },
	{ "python", ARG_TEXT, "PATH", "The interpreter that has pytest (default: python3 on your PATH)" },
	{ "gtest", ARG_TESTS, "PROGRAM...", "Run these GoogleTest programs, which get the arguments after --", .many = true, .greedy = true },
	{ "ctest", ARG_FLAG, .help = "Run the tests of the CMake build in --dir, as ctest selects them by the arguments after --" },
	{ "expand-gtest", ARG_FLAG, .help = "With --ctest, make a node of each case of a GoogleTest program" },
	{ "env", ARG_TEXT, "NAME=VALUE", "Set a variable on top of your environment", .many = true },
	{ "unset", ARG_TEXT, "NAME", "Remove a variable, even one that campaignd would set", .many = true },
	{ "warm-caches", ARG_FLAG, .help = "Use your usual compile caches instead of fresh ones" },
	{ "gpu-waves", ARG_FLAG, .help = "Load ROCm's debug agent, which prints the GPU's waves at a fault or a timeout" });

GROUP(OPTIONS_CHOOSING, "Choosing nodes",
	{ "regex", ARG_REGEX, "RE", "Only nodes whose id matches" });

GROUP(OPTIONS_SOURCES, "Choosing nodes",
	{ "from-file", ARG_INPUT, "FILE", "Node ids: one a line, as from pytest --collect-only -q, or CSV with a nodeid column" },
	{ "disabled-tests", ARG_INPUT, "FILE", "Exclude what PyTorch's disabled-tests JSON disables here" });

GROUP(OPTIONS_EXCLUDING, "Choosing nodes",
	{ "exclude", ARG_TESTS, "NODE", "Never run this node, class, file or folder", .many = true },
	{ "exclude-file", ARG_INPUT, "FILE", "Exclusions: 'NODE  # reason' lines, or CSV with a reason column", .many = true });

GROUP(OPTIONS_LIMITS, "Limits",
	{ "timeout", ARG_DURATION, "D", "Limit for one node; unless it is given, PyTorch's slow tests get more", "300s", .alias = "per-test-timeout" },
	{ "timeout-for", ARG_TEXT, "RE=D", "Another limit for matching nodes; the last match wins", .many = true },
	{ "collect-timeout", ARG_DURATION, "D", "Limit for importing one file", "10m" },
	{ "batch-timeout", ARG_DURATION, "D", "End a process at its next node after this long", "12h", .alias = "per-file-timeout" },
	{ "retries", ARG_INTEGER, "N", "More tries for a failure, each in a fresh process", "2",
	  .alias = "retry-attempts|reruns", .max = 1000 });

GROUP(OPTIONS_BATCHES, "Processes",
	{ "batch-mode", ARG_CHOICE, "MODE", "What one process runs (default: runner, which is what the suite's own runner gives one)",
	  .choices = "runner|file|shard|test|session" },
	{ "on-failure", ARG_CHOICE, "ACTION", "After a failure, start a fresh process, go on as pytest does, or restart until "
	  "many have failed in that way (default: continue; auto for PyTorch, and with --batch-mode file, shard or test)", .choices = "restart|continue|auto" },
	{ "shard-size", ARG_INTEGER, "N", "Nodes in a shard", "100", .min = 1, .max = MAX_NODES },
	{ "repeat", ARG_INTEGER, "N", "Run each node N times, with no retries, and keep the worst", "1", .min = 1, .max = 100000 },
	{ "stop-on-failure", ARG_FLAG, .help = "Halt at the first node that still fails after its retries" },
	{ "spares", ARG_INTEGER, "N", "Most processes to start ahead, per slot (default: 1, more while tests fail)", .max = 64 });

GROUP(OPTIONS_DEVICES, "Devices",
	{ "num-gpus", ARG_INTEGER, "N|all", "How many GPUs to use (default: one job's worth)",
	  .choices = "all", .min = 1, .max = MAX_SLOTS },
	{ "gpu-ids", ARG_TEXT, "LIST", "Use these GPUs, as 'campaign gpus' numbers them: 0,2-3" },
	{ "ignore-client", ARG_TEXT, "PID|NAME|all", "Take a GPU although this process is on it, as a monitoring agent is", .many = true },
	{ "cpu", ARG_FLAG, .help = "Use no GPU" },
	{ "lend", ARG_FLAG, .help = "Let other users take its GPUs for a while, with 'campaign borrow'" },
	{ "jobs", ARG_INTEGER, "N|auto[:MAX]", "Processes at once on each device; auto finds the number, up to 16", "1",
	  .choices = "auto", .choice_takes_limit = true, .letter = 'j', .min = 1, .max = MAX_SLOTS },
	{ "gpus-per-job", ARG_INTEGER, "N", "GPUs that each process sees", "1", .min = 1, .max = MAX_GPUS },
	{ "priority", ARG_INTEGER, "N", "Higher gets a free device first", "0", .min = -1000000, .max = 1000000 });

/* The param of --no-X removes the param X from the run's options, or some of its entries. */
#define UNDO(option, text) { .name = "no-" option, .type = ARG_FLAG, .help = (text) }
#define UNDO_ENTRY(option, kind, entry, text) \
	{ .name = "no-" option, .type = (kind), .value = "[" entry "]", .help = (text), .many = true, .value_is_optional = true }

GROUP(OPTIONS_UNDOING, "Taking back",
	UNDO_ENTRY("window", ARG_TEXT, "WINDOW", "Remove this window, or all"),
	UNDO("timeout", "Go back to the project's own limit for a test, or the default"),
	UNDO_ENTRY("timeout-for", ARG_TEXT, "RE", "Remove the rule for this pattern, or all"),
	UNDO("collect-timeout", "Go back to the default limit for an import"),
	UNDO("batch-timeout", "Go back to the default limit for a process"),
	UNDO("retries", "Go back to the default number of retries"),
	UNDO_ENTRY("exclude", ARG_TESTS, "NODE", "Remove this --exclude, or all, and run its tests"),
	UNDO_ENTRY("exclude-file", ARG_PATH, "FILE", "Remove this --exclude-file, or all, and run its tests"),
	UNDO("num-gpus", "Go back to the default number of GPUs"),
	UNDO("gpu-ids", "Use any GPU"),
	UNDO_ENTRY("ignore-client", ARG_TEXT, "PID|NAME", "Stop ignoring this process, or all"),
	UNDO("cpu", "Use a GPU, if the tests have not been collected yet"),
	UNDO("lend", "Let no other user borrow its GPUs from now on"),
	UNDO("jobs", "Go back to one process on each device"),
	UNDO("gpus-per-job", "Go back to one GPU for each process"),
	UNDO("priority", "Go back to priority 0"));

GROUP(OPTIONS_CLUSTER, "Devices",
	{ "slurm", ARG_TEXT, "'SRUN_ARGS'", "Get each GPU from Slurm, with these arguments to srun" });

GROUP(OPTIONS_HEALTH, "GPU health",
	{ "smoke-command", ARG_TEXT, "CMD", "Check the GPU with this instead of the built-in checks" },
	{ "smoke-timeout", ARG_DURATION, "D", "Limit for one check", "60s" },
	{ "recover-command", ARG_TEXT, "CMD", "Run this on a fenced, idle GPU before it is checked again" },
	{ "max-adjacent-aborts", ARG_INTEGER, "N", "Trip after N nodes in a row abort; 0 is never", "5", .max = MAX_NODES },
	{ "max-adjacent-timeouts", ARG_INTEGER, "N", "Trip after N nodes in a row time out; 0 is never", "3", .max = MAX_NODES },
	{ "stop-pattern", ARG_REGEX, "RE", "Trip when an attempt that did not pass prints this; '' is never",
	  "invalid device function|hipErrorInvalidDeviceFunction", .many = true },
	{ "on-trip", ARG_CHOICE, "ACTION", "After a trip, go on if the GPU is healthy, or stop", "recover", "recover|halt" });

GROUP(OPTIONS_WINDOWS, "Schedule",
	{ "window", ARG_TEXT, "WINDOW", "Run only then: 'Mon-Fri 18:00-08:00', 'Sat,Sun 00:00-24:00' or always", .many = true },
	{ "timezone", ARG_TEXT, "ZONE", "The zone of the windows (default: yours)" });

GROUP(OPTIONS_TELLING, "Telling",
	{ "notify-command", ARG_TEXT, "CMD", "Gets the status JSON on stdin at each change of state, fenced GPU or sign of a bad build" },
	{ "notify-on", ARG_CHOICES, "LIST", "When to run --notify-command (default: state,trouble)",
	  .choices = "state|trouble|completed|halted|cancelled|failure|new|changed|lost" },
	{ "progress-issue", ARG_TEXT, "OWNER/REPO#N", "Keep one progress comment on this GitHub issue, through gh" },
	{ "log-file", ARG_PATH, "FILE", "Also append the campaign's log to this file" });

GROUP(OPTIONS_RUN_TESTS, "As in run_tests.py",
	{ "all-tests", ARG_FLAG, .help = "The files of -i, or test/inductor/test_torchinductor.py" },
	{ "input-files", ARG_TESTS, "FILE...", "Test files, relative to test/", .letter = 'i', .many = true, .greedy = true },
	{ "rerun-failed", ARG_INPUT, "LOG", "The nodes that failed in this log or JUnit file" },
	{ "rerun-include-timeouts", ARG_FLAG, .help = "With --rerun-failed, also those that timed out" },
	{ "include-inductor-all-tests", ARG_FLAG, .help = "--preset inductor" },
	{ "include-inductor-wrapped-tests", ARG_FLAG, .help = "--preset inductor-wrapped" },
	{ "include-triton-nightly-inductor-tests", ARG_FLAG, .help = "--preset triton-nightly" },
	{ "resume", ARG_RETIRED, .help = "a campaign goes on by itself after a crash; after a pause or a halt, use 'campaign resume'" },
	{ "no-checkpoint", ARG_RETIRED, .help = "leave it out: results are always stored, and each 'campaign submit' starts afresh" });

GROUP(OPTIONS_SELECTION, "Choosing nodes",
	{ "select", ARG_TEXT, "LIST", "Outcomes, or unresolved, p1, p2, flaky, disabled, all; with commas between" },
	{ "signature", ARG_REGEX, "RE", "Only unresolved nodes whose signature matches, or is this text" });

GROUP(OPTIONS_RULES, "Choosing nodes",
	{ "rules", ARG_INPUT, "FILE", "Signature rules, 'NAME = RE' a line (default: signatures.rules in the state folder)" });

GROUP(OPTIONS_DIAGNOSE, "Diagnosis",
	{ "diagnose", ARG_FLAG, .help = "When the run ends, do what 'campaign diagnose' does" });

GROUP(OPTIONS_DIAGNOSIS, "Diagnosis",
	{ "vary", ARG_TEXT, "NAME=VALUE,...", "Also try these values, or 'unset'; also timeout=D and python=PATH", .many = true },
	{ "switches", ARG_INPUT, "FILE", "More switches to try (default: switches.rules in the state folder)" },
	{ "budget", ARG_DURATION, "D", "Stop the diagnosis after this much active time, with what it has", "2h" });

GROUP(OPTIONS_SERIES, "Series",
	{ "series", ARG_TEXT, "NAME", "Make it the next night of this series, and judge it against the last" },
	{ "every", ARG_TEXT, "'[DAYS] HH:MM'", "Begin at the next such time, and again at each" },
	{ "before-command", ARG_TEXT, "CMD", "Run this in --dir first, to update or build; its failure is the result" },
	{ "keep", ARG_INTEGER, "N", "Remove all but the newest N nights", .min = 1, .max = 1000000 });

GROUP(OPTIONS_JUDGING, "Series",
	{ "fail-on", ARG_CHOICES, "LIST", "What gives exit code 1 (default: all three in a series, new with --baseline)",
	  .choices = "new|changed|lost|none" });

GROUP(OPTIONS_SKIP_RULES, "Choosing nodes",
	{ "skip-rules", ARG_INPUT, "FILE", "Groups of skip reasons, 'NAME = RE' a line (default: skips.rules in the state folder)" });
