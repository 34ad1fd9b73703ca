#include "proto/commands.h"

#include "proto/limits.h"

/* clang-format off */
#define LIST(...) (const struct option[]){ __VA_ARGS__, { 0 } }
#define ARGUMENTS(...) .arguments = LIST(__VA_ARGS__)
#define OWN(...) &(const struct option_group){ .title = "Options", .options = LIST(__VA_ARGS__) }
#define GROUPS(...) .groups = (const struct option_group *const[]){ __VA_ARGS__, &OPTIONS_COMMON, NULL }
#define NO_GROUPS .groups = (const struct option_group *const[]){ &OPTIONS_COMMON, NULL }

#define ANY_CAMPAIGN { .name = "campaign", .type = ARG_CAMPAIGN, .value = "ID", .help = "A number or name, or ID:RUN (default: the live one, else the newest)" }
#define CAMPAIGN { .name = "campaign", .type = ARG_CAMPAIGN, .value = "ID", .help = "A number or name, or ID:RUN", .required = true }
#define NODE { .name = "node", .type = ARG_TESTS, .value = "NODE", .help = "A node id", .flags = NAMES_TEST_ID, .required = true }
#define TARGET { .name = "target", .type = ARG_TEXT, .value = "SLOT|NODE", .help = "A slot, or any part of a running node's id (default: all)", .flags = NAMES_TEST_ID }
#define PATHS { .name = "paths", .type = ARG_TESTS, .value = "PATH", .help = "A file, folder or node id (default: what pytest collects there)", .many = true }
#define REASON { .name = "reason", .type = ARG_TEXT, .value = "TEXT", .help = "Why; the report shows it", .required = true }
#define BASELINE { .name = "baseline", .type = ARG_CAMPAIGN, .value = "ID", .help = "Count only failures that this campaign does not have" }
#define OUTPUT { .name = "output", .type = ARG_PATH, .value = "FILE", .help = "Write there instead of to stdout", .letter = 'o', .local = true }
#define DRY_RUN { .name = "dry-run", .type = ARG_FLAG, .help = "Only say what would go", .letter = 'n' }
#define RUN_GROUPS &OPTIONS_EXCLUDING, &OPTIONS_LIMITS, &OPTIONS_BATCHES, &OPTIONS_DEVICES, &OPTIONS_CLUSTER, \
	&OPTIONS_HEALTH, &OPTIONS_WINDOWS, &OPTIONS_NOTIFYING
#define SUBMIT_GROUPS &OPTIONS_PROJECT, &OPTIONS_ENVIRONMENT, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, RUN_GROUPS, &OPTIONS_DIAGNOSE, \
	&OPTIONS_DIAGNOSIS, &OPTIONS_SERIES, &OPTIONS_JUDGING, &OPTIONS_RUN_TESTS

const struct option_group OPTIONS_COMMON = { .title = "Output", .options = LIST(
	{ .name = "json", .type = ARG_FLAG, .help = "Print JSON", .local = true },
	{ .name = "help", .type = ARG_FLAG, .help = "Show this help", .letter = 'h', .local = true }) };

static const struct option_group OPTIONS_SKIP_RULES = { .title = "Choosing nodes", .options = LIST(
	{ .name = "skip-rules", .type = ARG_INPUT, .value = "FILE",
	  .help = "Groups of skip reasons, 'NAME = RE' a line (default: skips.rules in the state folder)" }) };

static const struct option_group *const ALL_GROUPS[] = {
#define GROUP(name, title) &OPTIONS_##name,
#include "proto/options.def"
	&OPTIONS_UNDOING, &OPTIONS_COMMON, NULL
};

const struct command COMMANDS[] = {
	{ .name = "submit", .summary = "Queue a campaign and print its id",
	  .description = "The campaign runs in the daemon with your environment, and goes on when you log out. "
		"Durations are written 90, 2.5s, 15m or 1h30m.",
	  .examples = "campaign submit tests/ --timeout 10m\n"
		"campaign submit -C ~/pytorch --preset inductor --window 'Mon-Fri 18:00-08:00'\n"
		"campaign submit --cpu --jobs 4 -- -m 'not slow'\n"
		"campaign submit --gtest build/rocblas-test -- --gtest_filter='*quick*'\n"
		"campaign submit --ctest -C build --expand-gtest -- -L standard",
	  ARGUMENTS(PATHS), GROUPS(SUBMIT_GROUPS), .takes_pytest_args = true, .takes_environment = true, .section = "Run" },
	{ .name = "run", .summary = "Submit, watch, and exit as wait does",
	  .description = "Ctrl-C only detaches: the campaign goes on.",
	  .examples = "campaign run tests/test_ops.py --retries 0\ncampaign run --baseline last-night",
	  ARGUMENTS(PATHS), GROUPS(OWN(BASELINE), SUBMIT_GROUPS), .takes_pytest_args = true, .takes_environment = true },
	{ .name = "rerun", .summary = "Add a run of some nodes, and print ID:RUN",
	  .description = "The run takes the options and environment of run 1 (given ID:RUN, of that run), with yours on top. "
		"It selects from the latest view: the unresolved nodes, unless you say otherwise.",
	  .examples = "campaign rerun nightly\ncampaign rerun nightly --select p1 --timeout 15m\n"
		"campaign rerun nightly --signature hipblaslt --unset HSA_XNACK --diagnostic",
	  ARGUMENTS(CAMPAIGN, { .name = "nodes", .type = ARG_TESTS, .value = "NODE", .help = "A node, class or file to run, whatever its outcome", .flags = NAMES_TEST_ID, .many = true }),
	  GROUPS(&OPTIONS_RERUN, &OPTIONS_SELECTION,
		 &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, &OPTIONS_ENVIRONMENT, RUN_GROUPS),
	  .takes_pytest_args = true, .takes_environment = true },
	{ .name = "pause", .summary = "Stop after the running nodes, and give the devices up",
	  .examples = "campaign pause\ncampaign pause nightly --now --until 18:00\ncampaign pause --all",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN({ .name = "now", .type = ARG_FLAG, .help = "Interrupt the running nodes, at no cost to them" },
		{ .name = "until", .type = ARG_TEXT, .value = "TIME", .help = "Go on by itself then: 18:00, '2026-08-17 18:00' or 2h" },
		{ .name = "all", .type = ARG_FLAG, .help = "Every live campaign; returns once nothing of ours holds a GPU" })) },
	{ .name = "resume", .summary = "Go on after a pause or a halt",
	  .examples = "campaign resume\ncampaign resume nightly --ignore-window",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN({ .name = "ignore-window", .type = ARG_FLAG, .help = "Also run through this closed period" },
		{ .name = "accept-environment", .type = ARG_FLAG, .help = "Go on although the code under test or pytest changed" },
		{ .name = "all", .type = ARG_FLAG, .help = "Every paused campaign" })) },
	{ .name = "cancel", .summary = "End the live run, and keep its results",
	  .examples = "campaign cancel nightly",
	  ARGUMENTS(CAMPAIGN), NO_GROUPS },
	{ .name = "set", .summary = "Change the live run",
	  .description = "Windows, --timeout-for rules and devices are replaced, and exclusions and ignored clients added. "
		"A new limit holds for nodes that have not started. --no-OPTION takes an option back, as if it had never been given.",
	  .examples = "campaign set nightly --window always\ncampaign set nightly --timeout 15m --num-gpus 2\n"
		"campaign set nightly --no-lend --no-exclude tests/test_ops.py",
	  ARGUMENTS(CAMPAIGN), .groups = ALL_GROUPS, .only_settable = true },

	{ .name = "list", .summary = "List the campaigns",
	  .examples = "campaign list",
	  GROUPS(OWN({ .name = "no-sizes", .type = ARG_FLAG, .help = "Do not measure their disk use, which can take a while" })), .section = "Follow" },
	{ .name = "status", .summary = "Show a campaign's progress once",
	  .examples = "campaign status\ncampaign status nightly:2 --json",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "watch", .summary = "Follow a campaign live",
	  .description = "A terminal gets a live view and a pipe gets plain lines; --json prints the events. It ends when wait would.",
	  .examples = "campaign watch\ncampaign watch nightly --json --from 0",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN({ .name = "from", .type = ARG_INTEGER, .value = "SEQ", .help = "Start after this event; 0 is all (default: now)", .max = 1L << 52 })) },
	{ .name = "wait", .summary = "Wait until a campaign completes, halts or is cancelled",
	  .description = "Exits 0 if every node is resolved, 1 if some are not, and 3 if the campaign halted or was cancelled.",
	  .examples = "campaign wait nightly && echo green\ncampaign wait nightly --baseline last-week",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(BASELINE, { .name = "for", .type = ARG_CHOICE, .value = "EVENT", .help = "Return already at the next failure (exit 1) or change of state (exit 0)", .choices = "failure|state" },
		{ .name = "from", .type = ARG_INTEGER, .value = "SEQ", .help = "With --for: count what came after this event (default: now)", .max = 1L << 52 }), &OPTIONS_JUDGING) },
	{ .name = "summary", .summary = "Say briefly how a campaign stands, why nodes fail, and what to do next",
	  .description = "For scripts and coding agents.",
	  .examples = "campaign summary nightly\ncampaign summary nightly --json --max-bytes 4000",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN({ .name = "max-bytes", .type = ARG_INTEGER, .value = "N", .help = "Print at most this much", .fallback = "8192", .min = 500, .max = 1 << 24 },
		{ .name = "format", .type = ARG_CHOICE, .value = "FORMAT", .help = "What to write", .fallback = "text", .choices = "text|json" }), &OPTIONS_RULES) },
	{ .name = "series", .summary = "List the series, or the nights of one; accept what keeps one red, or stop its recurrence",
	  .description = "A test that passed in an earlier night and now fails or is lost keeps the series red until it passes or is accepted.",
	  .examples = "campaign series nightly\ncampaign series accept nightly tests/test_a.py::test_x --reason 'ticket 123'\ncampaign series stop nightly",
	  ARGUMENTS({ .name = "name", .type = ARG_TEXT, .value = "NAME|accept|stop", .help = "A series, or the word accept or stop" },
		{ .name = "stopped", .type = ARG_TEXT, .value = "NAME", .help = "The series, after accept or stop" },
		{ .name = "nodes", .type = ARG_TEXT, .value = "NODE", .help = "The tests or files to accept (default: all that keep the series red)", .flags = NAMES_TEST_ID, .many = true }),
	  GROUPS(OWN({ .name = "reason", .type = ARG_TEXT, .value = "TEXT", .help = "Why they are accepted; the series and the report show it" })) },
	{ .name = "metrics", .summary = "Print figures for Prometheus",
	  .description = "They cover the live campaigns, the newest, the last two of each series, and the GPUs.",
	  .examples = "campaign metrics > campaign.prom.new && mv campaign.prom.new campaign.prom",
	  NO_GROUPS },
	{ .name = "log", .summary = "Print a campaign's log",
	  .examples = "campaign log nightly -f",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN({ .name = "follow", .type = ARG_FLAG, .help = "Go on printing until wait would return", .letter = 'f' },
		{ .name = "from", .type = ARG_INTEGER, .value = "SEQ", .help = "Start after this event", .max = 1L << 52 })) },
	{ .name = "tail", .summary = "Print the output of what is running",
	  .description = "It has the last 64 KB of each running node.",
	  .examples = "campaign tail -f\ncampaign tail nightly gpu3",
	  ARGUMENTS(ANY_CAMPAIGN, TARGET),
	  GROUPS(OWN({ .name = "follow", .type = ARG_FLAG, .help = "Go on printing until the node, or else the campaign, is over", .letter = 'f', .local = true },
		{ .name = "cursor", .type = ARG_TEXT, .value = "SLOT=CURSOR", .help = "Go on from where an earlier --json answer ended", .many = true })) },
	{ .name = "stack", .summary = "Print the native and Python stacks of what is running",
	  .description = "All its processes and threads are shown, and they run on.",
	  .examples = "campaign stack\ncampaign stack nightly test_allreduce",
	  ARGUMENTS(ANY_CAMPAIGN, TARGET), NO_GROUPS },

	{ .name = "results", .summary = "List the nodes and their verdicts",
	  .description = "Options that choose nodes intersect.",
	  .examples = "campaign results --select unresolved\ncampaign results nightly:1 --regex fp8 --json",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING,
		 OWN({ .name = "limit", .type = ARG_INTEGER, .value = "N", .help = "At most this many", .min = 1, .max = MAX_NODES },
		{ .name = "after", .type = ARG_TESTS, .value = "NODE", .help = "Start after this node", .flags = NAMES_TEST_ID },
		{ .name = "group-by", .type = ARG_CHOICE, .value = "KEY", .help = "Count them in groups, the largest first", .choices = "signature|suite|class" })), .section = "Understand" },
	{ .name = "show", .summary = "Show one node's attempts, output and history",
	  .examples = "campaign show nightly 'test/test_ops.py::T::test_add'",
	  ARGUMENTS(CAMPAIGN, { .name = "node", .type = ARG_TESTS, .value = "NODE", .help = "A node id, or any part that only one has", .flags = NAMES_TEST_ID, .required = true }), NO_GROUPS },
	{ .name = "report", .summary = "Write the campaign's report",
	  .description = "A report can be made at any moment; that of an unfinished campaign says so.",
	  .examples = "campaign report nightly\ncampaign report nightly --format html -o nightly.html\ncampaign report primary wrapped",
	  ARGUMENTS(ANY_CAMPAIGN, { .name = "more", .type = ARG_CAMPAIGN, .value = "ID", .help = "More campaigns for the same document", .many = true }),
	  GROUPS(OWN({ .name = "format", .type = ARG_CHOICE, .value = "FORMAT", .help = "What to write", .fallback = "md", .choices = "md|html|json|junit|csv" }, OUTPUT, BASELINE),
		 &OPTIONS_RULES, &OPTIONS_SKIP_RULES) },
	{ .name = "compare", .summary = "Show what changed between two campaigns or runs",
	  .description = "Exits 1 if B has a failure that A does not have, if no test was compared, or if either has not completed.",
	  .examples = "campaign compare last-week nightly\ncampaign compare nightly:1 nightly:2\ncampaign compare cuda rocm --parity --format md",
	  ARGUMENTS({ .name = "a", .type = ARG_CAMPAIGN, .value = "A", .help = "The earlier campaign or run", .required = true },
		{ .name = "b", .type = ARG_CAMPAIGN, .value = "B", .help = "The later one", .required = true }),
	  GROUPS(OWN({ .name = "parity", .type = ARG_FLAG, .help = "Set two machines side by side" },
		{ .name = "format", .type = ARG_CHOICE, .value = "FORMAT", .help = "With --parity: write a document", .choices = "md|html|csv" }, OUTPUT), &OPTIONS_RULES) },
	{ .name = "env", .summary = "Show a run's environment fingerprint",
	  .examples = "campaign env nightly:2",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "spec", .summary = "Print a campaign's options as JSON, for --spec",
	  .description = "Paths inside the project are relative to the file that it is written to, so that any clone can use it. "
		"On a terminal or a pipe they are relative to the campaign's --dir.",
	  .examples = "campaign spec nightly -o ci/nightly.json",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(OWN(OUTPUT)) },
	{ .name = "flaky", .summary = "List nodes that passed and failed on the same code",
	  .examples = "campaign flaky\ncampaign flaky --format disabled-tests > disabled.json",
	  GROUPS(OWN({ .name = "format", .type = ARG_CHOICE, .value = "FORMAT", .help = "What to write", .fallback = "table", .choices = "table|disabled-tests|issue" }), &OPTIONS_CHOOSING) },
	{ .name = "diagnose", .summary = "Find out why nodes fail, by experiments with controls",
	  .description = "For each cluster of failures it runs a control, tries changes, and confirms the smallest that cures it. "
		"It changes no verdict. Ctrl-C only detaches.",
	  .examples = "campaign diagnose nightly\ncampaign diagnose nightly --signature timeout --vary USE_DDP_WRAPPER=0 --budget 30m",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_DIAGNOSIS, &OPTIONS_DEVICES, &OPTIONS_WINDOWS),
	  .takes_environment = true },
	{ .name = "findings", .summary = "Show what the newest diagnosis has found",
	  .examples = "campaign findings nightly",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "bisect", .summary = "Find the earlier node that makes a node fail",
	  .description = "For a node that failed in its batch and passes alone. It queues a diagnostic run, and waits for the answer.",
	  .examples = "campaign bisect nightly 'test/test_ops.py::T::test_add'",
	  ARGUMENTS(CAMPAIGN, NODE), NO_GROUPS },

	{ .name = "note", .summary = "Attach a note to a campaign, run, node or signature",
	  .description = "A note is Markdown. One on a signature shows in other campaigns as \"seen before\".",
	  .examples = "campaign note nightly 'First pass on the new firmware'\n"
		"campaign note nightly --signature hipblaslt --owner math-libs 'No FP8 kernel yet'",
	  ARGUMENTS(CAMPAIGN, { .name = "text", .type = ARG_TEXT, .value = "TEXT", .help = "Your assessment" }),
	  GROUPS(OWN({ .name = "node", .type = ARG_TESTS, .value = "NODE", .help = "The note is about this node", .flags = NAMES_TEST_ID },
		{ .name = "signature", .type = ARG_REGEX_OR_TEXT, .value = "RE", .help = "The note is about the signatures that match" },
		{ .name = "owner", .type = ARG_TEXT, .value = "WHO", .help = "Who is on it" },
		{ .name = "link", .type = ARG_TEXT, .value = "URL", .help = "Where it is tracked" },
		{ .name = "confidence", .type = ARG_CHOICE, .value = "LEVEL", .help = "How sure the assessment is", .choices = "low|medium|high" },
		{ .name = "file", .type = ARG_INPUT, .value = "FILE", .help = "Take the text from there", .local = true },
		{ .name = "edit", .type = ARG_INTEGER, .value = "N", .help = "Change that note, as 'campaign notes' numbers it", .min = 1, .max = 1L << 52 },
		{ .name = "remove", .type = ARG_INTEGER, .value = "N", .help = "Delete that note", .min = 1, .max = 1L << 52 }), &OPTIONS_RULES),
	  .section = "Keep the record" },
	{ .name = "notes", .summary = "List a campaign's notes",
	  .examples = "campaign notes nightly",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "correct", .summary = "Overrule a node's outcome in the latest view",
	  .description = "The runs themselves stay as they happened.",
	  .examples = "campaign correct nightly 'test/a.py::test_x' xfailed --reason 'known upstream'",
	  ARGUMENTS(CAMPAIGN, NODE, { .name = "outcome", .type = ARG_CHOICE, .value = "OUTCOME", .help = "The outcome to show",
				 .choices = "passed|skipped|xfailed|failed|error|timedout|missed", .required = true }),
	  GROUPS(OWN(REASON)) },
	{ .name = "invalidate", .summary = "Take a run out of the latest view",
	  .description = "The run stays on record, marked invalid. A live run is cancelled.",
	  .examples = "campaign invalidate nightly:2 --reason 'HSA_HOTSWAP_ENABLE was set'",
	  ARGUMENTS({ .name = "campaign", .type = ARG_CAMPAIGN, .value = "ID:RUN", .help = "The run", .required = true }), GROUPS(OWN(REASON)) },
	{ .name = "publish", .summary = "Write the report into a GitHub issue",
	  .description = "It goes between this campaign's own markers in the issue's body, through your gh. The rest of the body is kept.",
	  .examples = "campaign publish nightly my-org/bring-up#6\ncampaign publish primary wrapped my-org/bring-up#6",
	  ARGUMENTS(CAMPAIGN, { .name = "issue", .type = ARG_TEXT, .value = "OWNER/REPO#N", .help = "The issue", .required = true },
		{ .name = "more", .type = ARG_CAMPAIGN, .value = "ID", .help = "More campaigns for the same document, before or after the issue", .many = true }),
	  GROUPS(&OPTIONS_RULES, &OPTIONS_SKIP_RULES),
	  .takes_environment = true },
	{ .name = "import", .summary = "Make a campaign from CI results, and print its id",
	  .description = "Reads JUnit XML (Catch2's too), GoogleTest's XML and JSON, the logs of pytest, run_tests.py, GoogleTest and ctest, and what 'campaign export' wrote. Only verdicts that a file proves are recorded.",
	  .examples = "campaign import test-reports/ --name ci-4711\ncampaign import retry.log --into ci-4711",
	  ARGUMENTS({ .name = "files", .type = ARG_INPUT, .value = "FILE", .help = "A file, or a folder of XML files", .many = true, .required = true }),
	  GROUPS(OWN({ .name = "name", .type = ARG_TEXT, .value = "NAME", .help = "A unique name for the campaign" },
		{ .name = "into", .type = ARG_CAMPAIGN, .value = "ID", .help = "Add the results to this campaign, as a rerun" },
		{ .name = "program", .type = ARG_TEXT, .value = "NAME", .help = "The program that wrote a GoogleTest or Catch2 report or log (default: the file's name, without its ending)" },
		{ .name = "revision", .type = ARG_TEXT, .value = "TEXT", .help = "What was tested; for flaky, imports with the same text ran the same code" })) },
	{ .name = "export", .summary = "Write the manifest and journals as JSON Lines",
	  .examples = "campaign export nightly -o nightly.jsonl",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(OWN(OUTPUT)) },
	{ .name = "remove", .summary = "Delete a campaign that is over",
	  .description = "The durations of its nodes stay, for the ETA.",
	  .examples = "campaign remove nightly --dry-run",
	  ARGUMENTS(CAMPAIGN), GROUPS(OWN(DRY_RUN)) },
	{ .name = "prune", .summary = "Free disk space",
	  .description = "With no option it deletes only the compile caches of campaigns that are over. It never touches a live campaign.",
	  .examples = "campaign prune\ncampaign prune --older-than 30d --keep 10 --dry-run",
	  GROUPS(OWN({ .name = "older-than", .type = ARG_DURATION, .value = "D", .help = "Also remove campaigns that ended this long ago" },
		{ .name = "keep", .type = ARG_INTEGER, .value = "N", .help = "Also remove campaigns, but for the newest N that are over", .max = 1000000 }, DRY_RUN)) },

	{ .name = "gpus", .summary = "List the GPUs, with their state and health",
	  .examples = "campaign gpus",
	  NO_GROUPS, .section = "This machine" },
	{ .name = "borrow", .summary = "Take GPUs from the campaigns for a command, or for a while",
	  .description = "They come from your own campaigns, or from other users' that have --lend, once the running nodes end. "
		"Exits as the command does, or 124 if its time ran out. With no command they are held until Ctrl-C.",
	  .examples = "campaign borrow -- python repro.py\ncampaign borrow --gpu-ids 2-3 --now --for 30m",
	  GROUPS(OWN({ .name = "gpu-ids", .type = ARG_TEXT, .value = "LIST", .help = "These GPUs, as 'campaign gpus' numbers them: 0,2-3" },
		{ .name = "num-gpus", .type = ARG_INTEGER, .value = "N|all", .help = "Any N GPUs, free ones first (default: 1)", .choices = "all", .min = 1, .max = MAX_GPUS },
		{ .name = "ignore-client", .type = ARG_TEXT, .value = "PID|NAME|all", .help = "Take an idle GPU although this process is on it", .many = true },
		{ .name = "for", .type = ARG_DURATION, .value = "D", .help = "Give them back after this long, and end the command" },
		{ .name = "now", .type = ARG_FLAG, .help = "Interrupt the running nodes, at no cost to them" })),
	  .takes_command = true, .takes_environment = true },
	{ .name = "schedule", .summary = "Preview when windows open",
	  .examples = "campaign schedule --window 'Mon-Fri 18:00-08:00' --timezone America/Chicago",
	  GROUPS(&OPTIONS_WINDOWS, OWN({ .name = "from", .type = ARG_TEXT, .value = "TIME", .help = "Start then (default: now)" },
		{ .name = "count", .type = ARG_INTEGER, .value = "N", .help = "How many openings", .fallback = "7", .min = 1, .max = 1000 })),
	  .takes_environment = true },
	{ .name = "doctor", .summary = "Check for what makes campaigns die at night",
	  .description = "Each problem comes with its fix. Exits 1 if a check fails. The self-test runs a pass, a failure, a crash and a hang on each free GPU, "
		"with a check after each, and prints a block for a bug report. It fails if a verdict is not the expected one, or if no GPU was tested. "
		"It never resets a GPU or provokes a fault in one.",
	  .examples = "campaign doctor --python /opt/venv/bin/python\ncampaign doctor --self-test",
	  GROUPS(OWN({ .name = "python", .type = ARG_TEXT, .value = "PATH", .help = "The interpreter to check (default: python3 on your PATH)", .flags = NAMES_PROGRAM },
		{ .name = "self-test", .type = ARG_FLAG, .help = "Also run a short campaign on each free GPU" },
		{ .name = "ignore-client", .type = ARG_TEXT, .value = "PID|NAME|all", .help = "With --self-test, take a GPU although this process is on it", .many = true })),
	  .takes_environment = true },
	{ .name = "daemon", .summary = "Start, stop or ask after the daemon",
	  .description = "Any other command starts the daemon when it needs it. A stop interrupts attempts at no cost, "
		"and campaigns go on at the next start.",
	  .examples = "campaign daemon status\ncampaign daemon start --foreground",
	  ARGUMENTS({ .name = "action", .type = ARG_CHOICE, .value = "ACTION", .help = "What to do", .choices = "start|stop|status", .required = true }),
	  GROUPS(OWN({ .name = "foreground", .type = ARG_FLAG, .help = "With start: be the daemon, as a container's entrypoint", .local = true })) },
	{ 0 },
};
