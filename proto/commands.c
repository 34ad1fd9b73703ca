#include "proto/commands.h"

#include <stddef.h>

#include "proto/limits.h"

/* clang-format off */
#define LIST(...) (const struct option[]){ __VA_ARGS__, { 0 } }
#define OWN(...) &(const struct option_group){ "Options", LIST(__VA_ARGS__) }
#define GROUPS(...) .groups = (const struct option_group *const[]){ __VA_ARGS__, &OPTIONS_COMMON, NULL }
#define NO_GROUPS .groups = (const struct option_group *const[]){ &OPTIONS_COMMON, NULL }

#define ANY_CAMPAIGN { "campaign", ARG_CAMPAIGN, "ID", "A number or name, or ID:RUN (default: the live one, else the newest)" }
#define CAMPAIGN { "campaign", ARG_CAMPAIGN, "ID", "A number or name, or ID:RUN", .required = true }
#define NODE { "node", ARG_TESTS, "NODE", "A node id", .required = true }
#define TARGET { "target", ARG_TEXT, "SLOT|NODE", "A slot, or any part of a running node's id (default: all)" }
#define PATHS { "paths", ARG_TESTS, "PATH", "A file, folder or node id (default: what pytest collects there)", .many = true }
#define REASON { "reason", ARG_TEXT, "TEXT", "Why; the report shows it", .required = true }
#define BASELINE { "baseline", ARG_CAMPAIGN, "ID", "Count only failures that this campaign does not have" }
#define OUTPUT { "output", ARG_PATH, "FILE", "Write there instead of to stdout", .letter = 'o', .local = true }
#define DRY_RUN { "dry-run", ARG_FLAG, .help = "Only say what would go", .letter = 'n' }
#define RUN_GROUPS &OPTIONS_EXCLUDING, &OPTIONS_LIMITS, &OPTIONS_BATCHES, &OPTIONS_DEVICES, &OPTIONS_CLUSTER, \
	&OPTIONS_HEALTH, &OPTIONS_WINDOWS, &OPTIONS_TELLING
#define SUBMIT_GROUPS &OPTIONS_PROJECT, &OPTIONS_ENVIRONMENT, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, RUN_GROUPS, &OPTIONS_DIAGNOSE, \
	&OPTIONS_DIAGNOSIS, &OPTIONS_SERIES, &OPTIONS_JUDGING, &OPTIONS_RUN_TESTS

const struct command COMMANDS[] = {
	{ "submit", "Queue a campaign and print its id",
	  "The campaign runs in the daemon with your environment, and goes on when you log out. "
	  "Durations are written 90, 2.5s, 15m or 1h30m.",
	  "campaign submit tests/ --timeout 10m\n"
	  "campaign submit -C ~/pytorch --preset inductor --window 'Mon-Fri 18:00-08:00'\n"
	  "campaign submit --cpu --jobs 4 -- -m 'not slow'\n"
	  "campaign submit --gtest build/rocblas-test -- --gtest_filter='*quick*'\n"
	  "campaign submit --ctest -C build --expand-gtest -- -L standard",
	  LIST(PATHS), GROUPS(SUBMIT_GROUPS), .takes_pytest_args = true, .takes_environment = true, .section = "Run" },
	{ "run", "Submit, watch, and exit as wait does", "Ctrl-C only detaches: the campaign goes on.",
	  "campaign run tests/test_ops.py --retries 0\ncampaign run --baseline last-night",
	  LIST(PATHS), GROUPS(OWN(BASELINE), SUBMIT_GROUPS), .takes_pytest_args = true, .takes_environment = true },
	{ "rerun", "Add a run of some nodes, and print ID:RUN",
	  "The run takes the options and environment of run 1 (given ID:RUN, of that run), with yours on top. "
	  "It selects from the latest view: the unresolved nodes, unless you say otherwise.",
	  "campaign rerun nightly\ncampaign rerun nightly --select p1 --timeout 15m\n"
	  "campaign rerun nightly --signature hipblaslt --unset HSA_XNACK --diagnostic",
	  LIST(CAMPAIGN, { "nodes", ARG_TESTS, "NODE", "A node, class or file to run, whatever its outcome", .many = true }),
	  GROUPS(OWN({ "diagnostic", ARG_FLAG, .help = "An experiment: it never changes the latest view" },
		     { "accept-settings", ARG_FLAG, .help = "Of an imported export, also take the variables, programs, arguments and checks" }), &OPTIONS_SELECTION,
		 &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, &OPTIONS_ENVIRONMENT, RUN_GROUPS),
	  .takes_pytest_args = true, .takes_environment = true },
	{ "pause", "Stop after the running nodes, and give the devices up", NULL,
	  "campaign pause\ncampaign pause nightly --now --until 18:00\ncampaign pause --all",
	  LIST(ANY_CAMPAIGN),
	  GROUPS(OWN({ "now", ARG_FLAG, .help = "Interrupt the running nodes, at no cost to them" },
		     { "until", ARG_TEXT, "TIME", "Go on by itself then: 18:00, '2026-08-17 18:00' or 2h" },
		     { "all", ARG_FLAG, .help = "Every live campaign; returns once nothing of ours holds a GPU" })) },
	{ "resume", "Go on after a pause or a halt", NULL, "campaign resume\ncampaign resume nightly --ignore-window",
	  LIST(ANY_CAMPAIGN),
	  GROUPS(OWN({ "ignore-window", ARG_FLAG, .help = "Also run through this closed period" },
		     { "accept-environment", ARG_FLAG, .help = "Go on although the code under test or pytest changed" },
		     { "all", ARG_FLAG, .help = "Every paused campaign" })) },
	{ "cancel", "End the live run, and keep its results", NULL, "campaign cancel nightly", LIST(CAMPAIGN), NO_GROUPS },
	{ "set", "Change the live run",
	  "Windows, --timeout-for rules and devices are replaced, and exclusions and ignored clients added. "
	  "A new limit holds for nodes that have not started. --no-OPTION takes an option back, as if it had never been given.",
	  "campaign set nightly --window always\ncampaign set nightly --timeout 15m --num-gpus 2\n"
	  "campaign set nightly --no-lend --no-exclude tests/test_ops.py",
	  LIST(CAMPAIGN), GROUPS(&OPTIONS_WINDOWS, &OPTIONS_LIMITS, &OPTIONS_EXCLUDING, &OPTIONS_DEVICES, &OPTIONS_UNDOING) },

	{ "list", "List the campaigns", NULL, "campaign list", NULL,
	  GROUPS(OWN({ "no-sizes", ARG_FLAG, .help = "Do not measure their disk use, which can take a while" })), .section = "Follow" },
	{ "status", "Show a campaign's progress once", NULL, "campaign status\ncampaign status nightly:2 --json",
	  LIST(ANY_CAMPAIGN), NO_GROUPS },
	{ "watch", "Follow a campaign live",
	  "A terminal gets a live view and a pipe gets plain lines; --json prints the events. It ends when wait would.",
	  "campaign watch\ncampaign watch nightly --json --from 0", LIST(ANY_CAMPAIGN),
	  GROUPS(OWN({ "from", ARG_INTEGER, "SEQ", "Start after this event; 0 is all (default: now)", .max = 1L << 52 })) },
	{ "wait", "Wait until a campaign completes, halts or is cancelled",
	  "Exits 0 if every node is resolved, 1 if some are not, and 3 if the campaign halted or was cancelled.",
	  "campaign wait nightly && echo green\ncampaign wait nightly --baseline last-week",
	  LIST(ANY_CAMPAIGN),
	  GROUPS(OWN(BASELINE, { "for", ARG_CHOICE, "EVENT", "Return already at the next failure (exit 1) or change of state (exit 0)", .choices = "failure|state" },
		     { "from", ARG_INTEGER, "SEQ", "With --for: count what came after this event (default: now)", .max = 1L << 52 }), &OPTIONS_JUDGING) },
	{ "summary", "Say briefly how a campaign stands, why nodes fail, and what to do next", "For scripts and coding agents.",
	  "campaign summary nightly\ncampaign summary nightly --json --max-bytes 4000", LIST(ANY_CAMPAIGN),
	  GROUPS(OWN({ "max-bytes", ARG_INTEGER, "N", "Print at most this much", "8192", .min = 500, .max = 1 << 24 },
		     { "format", ARG_CHOICE, "FORMAT", "What to write", "text", "text|json" }), &OPTIONS_RULES) },
	{ "series", "List the series, or the nights of one; accept what keeps one red, or stop its recurrence",
	  "A test that passed in an earlier night and now fails or is lost keeps the series red until it passes or is accepted.",
	  "campaign series nightly\ncampaign series accept nightly tests/test_a.py::test_x --reason 'ticket 123'\ncampaign series stop nightly",
	  LIST({ "name", ARG_TEXT, "NAME|accept|stop", "A series, or the word accept or stop" },
	       { "stopped", ARG_TEXT, "NAME", "The series, after accept or stop" },
	       { "nodes", ARG_TEXT, "NODE", "The tests or files to accept (default: all that keep the series red)", .many = true }),
	  GROUPS(OWN({ "reason", ARG_TEXT, "TEXT", "Why they are accepted; the series and the report show it" })) },
	{ "metrics", "Print figures for Prometheus", "They cover the live campaigns, the newest, the last two of each series, and the GPUs.",
	  "campaign metrics > campaign.prom.new && mv campaign.prom.new campaign.prom", NULL, NO_GROUPS },
	{ "log", "Print a campaign's log", NULL, "campaign log nightly -f", LIST(ANY_CAMPAIGN),
	  GROUPS(OWN({ "follow", ARG_FLAG, .help = "Go on printing until wait would return", .letter = 'f' },
		     { "from", ARG_INTEGER, "SEQ", "Start after this event", .max = 1L << 52 })) },
	{ "tail", "Print the output of what is running", "It has the last 64 KB of each running node.",
	  "campaign tail -f\ncampaign tail nightly gpu3", LIST(ANY_CAMPAIGN, TARGET),
	  GROUPS(OWN({ "follow", ARG_FLAG, .help = "Go on printing until the node, or else the campaign, is over", .letter = 'f', .local = true },
		     { "cursor", ARG_TEXT, "SLOT=CURSOR", "Go on from where an earlier --json answer ended", .many = true })) },
	{ "stack", "Print the native and Python stacks of what is running", "All its processes and threads are shown, and they run on.",
	  "campaign stack\ncampaign stack nightly test_allreduce", LIST(ANY_CAMPAIGN, TARGET), NO_GROUPS },

	{ "results", "List the nodes and their verdicts", "Options that choose nodes intersect.",
	  "campaign results --select unresolved\ncampaign results nightly:1 --regex fp8 --json", LIST(ANY_CAMPAIGN),
	  GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING,
		 OWN({ "limit", ARG_INTEGER, "N", "At most this many", .min = 1, .max = MAX_NODES },
		     { "after", ARG_TESTS, "NODE", "Start after this node" },
		     { "group-by", ARG_CHOICE, "KEY", "Count them in groups, the largest first", .choices = "signature|suite|class" })), .section = "Understand" },
	{ "show", "Show one node's attempts, output and history", NULL, "campaign show nightly 'test/test_ops.py::T::test_add'",
	  LIST(CAMPAIGN, { "node", ARG_TESTS, "NODE", "A node id, or any part that only one has", .required = true }), NO_GROUPS },
	{ "report", "Write the campaign's report", "A report can be made at any moment; that of an unfinished campaign says so.",
	  "campaign report nightly\ncampaign report nightly --format html -o nightly.html\ncampaign report primary wrapped",
	  LIST(ANY_CAMPAIGN, { "more", ARG_CAMPAIGN, "ID", "More campaigns for the same document", .many = true }),
	  GROUPS(OWN({ "format", ARG_CHOICE, "FORMAT", "What to write", "md", "md|html|json|junit|csv" }, OUTPUT, BASELINE),
		 &OPTIONS_RULES, &OPTIONS_SKIP_RULES) },
	{ "compare", "Show what changed between two campaigns or runs",
	  "Exits 1 if B has a failure that A does not have, if no test was compared, or if either has not completed.",
	  "campaign compare last-week nightly\ncampaign compare nightly:1 nightly:2\ncampaign compare cuda rocm --parity --format md",
	  LIST({ "a", ARG_CAMPAIGN, "A", "The earlier campaign or run", .required = true },
	       { "b", ARG_CAMPAIGN, "B", "The later one", .required = true }),
	  GROUPS(OWN({ "parity", ARG_FLAG, .help = "Set two machines side by side" },
		     { "format", ARG_CHOICE, "FORMAT", "With --parity: write a document", .choices = "md|html|csv" }, OUTPUT), &OPTIONS_RULES) },
	{ "env", "Show a run's environment fingerprint", NULL, "campaign env nightly:2", LIST(ANY_CAMPAIGN), NO_GROUPS },
	{ "spec", "Print a campaign's options as JSON, for --spec",
	  "Paths inside the project are relative to the file that it is written to, so that any clone can use it. "
	  "On a terminal or a pipe they are relative to the campaign's --dir.",
	  "campaign spec nightly -o ci/nightly.json", LIST(ANY_CAMPAIGN), GROUPS(OWN(OUTPUT)) },
	{ "flaky", "List nodes that passed and failed on the same code", NULL,
	  "campaign flaky\ncampaign flaky --format disabled-tests > disabled.json", NULL,
	  GROUPS(OWN({ "format", ARG_CHOICE, "FORMAT", "What to write", "table", "table|disabled-tests|issue" }), &OPTIONS_CHOOSING) },
	{ "diagnose", "Find out why nodes fail, by experiments with controls",
	  "For each cluster of failures it runs a control, tries changes, and confirms the smallest that cures it. "
	  "It changes no verdict. Ctrl-C only detaches.",
	  "campaign diagnose nightly\ncampaign diagnose nightly --signature timeout --vary USE_DDP_WRAPPER=0 --budget 30m",
	  LIST(ANY_CAMPAIGN), GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_DIAGNOSIS, &OPTIONS_DEVICES, &OPTIONS_WINDOWS),
	  .takes_environment = true },
	{ "findings", "Show what the newest diagnosis has found", NULL, "campaign findings nightly", LIST(ANY_CAMPAIGN), NO_GROUPS },
	{ "bisect", "Find the earlier node that makes a node fail",
	  "For a node that failed in its batch and passes alone. It queues a diagnostic run, and waits for the answer.",
	  "campaign bisect nightly 'test/test_ops.py::T::test_add'", LIST(CAMPAIGN, NODE), NO_GROUPS },

	{ "note", "Attach a note to a campaign, run, node or signature",
	  "A note is Markdown. One on a signature shows in other campaigns as \"seen before\".",
	  "campaign note nightly 'First pass on the new firmware'\n"
	  "campaign note nightly --signature hipblaslt --owner math-libs 'No FP8 kernel yet'",
	  LIST(CAMPAIGN, { "text", ARG_TEXT, "TEXT", "Your assessment" }),
	  GROUPS(OWN({ "node", ARG_TESTS, "NODE", "The note is about this node" },
		     { "signature", ARG_REGEX, "RE", "The note is about the signatures that match" },
		     { "owner", ARG_TEXT, "WHO", "Who is on it" }, { "link", ARG_TEXT, "URL", "Where it is tracked" },
		     { "confidence", ARG_CHOICE, "LEVEL", "How sure the assessment is", .choices = "low|medium|high" },
		     { "file", ARG_INPUT, "FILE", "Take the text from there", .local = true },
		     { "edit", ARG_INTEGER, "N", "Change that note, as 'campaign notes' numbers it", .min = 1, .max = 1L << 52 },
		     { "remove", ARG_INTEGER, "N", "Delete that note", .min = 1, .max = 1L << 52 }), &OPTIONS_RULES),
	  .section = "Keep the record" },
	{ "notes", "List a campaign's notes", NULL, "campaign notes nightly", LIST(ANY_CAMPAIGN), NO_GROUPS },
	{ "correct", "Overrule a node's outcome in the latest view", "The runs themselves stay as they happened.",
	  "campaign correct nightly 'test/a.py::test_x' xfailed --reason 'known upstream'",
	  LIST(CAMPAIGN, NODE, { "outcome", ARG_CHOICE, "OUTCOME", "The outcome to show",
				 .choices = "passed|skipped|xfailed|failed|error|timedout|missed", .required = true }),
	  GROUPS(OWN(REASON)) },
	{ "invalidate", "Take a run out of the latest view", "The run stays on record, marked invalid. A live run is cancelled.",
	  "campaign invalidate nightly:2 --reason 'HSA_HOTSWAP_ENABLE was set'",
	  LIST({ "campaign", ARG_CAMPAIGN, "ID:RUN", "The run", .required = true }), GROUPS(OWN(REASON)) },
	{ "publish", "Write the report into a GitHub issue",
	  "It goes between this campaign's own markers in the issue's body, through your gh. The rest of the body is kept.",
	  "campaign publish nightly my-org/bring-up#6\ncampaign publish primary wrapped my-org/bring-up#6",
	  LIST(CAMPAIGN, { "issue", ARG_TEXT, "OWNER/REPO#N", "The issue", .required = true },
	       { "more", ARG_CAMPAIGN, "ID", "More campaigns for the same document, before or after the issue", .many = true }),
	  GROUPS(&OPTIONS_RULES, &OPTIONS_SKIP_RULES),
	  .takes_environment = true },
	{ "import", "Make a campaign from CI results, and print its id",
	  "Reads JUnit XML (Catch2's too), GoogleTest's XML and JSON, the logs of pytest, run_tests.py, GoogleTest and ctest, and what 'campaign export' wrote. Only verdicts that a file proves are recorded.",
	  "campaign import test-reports/ --name ci-4711\ncampaign import retry.log --into ci-4711",
	  LIST({ "files", ARG_INPUT, "FILE", "A file, or a folder of XML files", .many = true, .required = true }),
	  GROUPS(OWN({ "name", ARG_TEXT, "NAME", "A unique name for the campaign" },
		     { "into", ARG_CAMPAIGN, "ID", "Add the results to this campaign, as a rerun" },
		     { "program", ARG_TEXT, "NAME", "The program that wrote a GoogleTest or Catch2 report or log (default: the file's name, without its ending)" },
		     { "revision", ARG_TEXT, "TEXT", "What was tested; for flaky, imports with the same text ran the same code" })) },
	{ "export", "Write the manifest and journals as JSON Lines", NULL, "campaign export nightly -o nightly.jsonl",
	  LIST(ANY_CAMPAIGN), GROUPS(OWN(OUTPUT)) },
	{ "remove", "Delete a campaign that is over", "The durations of its nodes stay, for the ETA.",
	  "campaign remove nightly --dry-run", LIST(CAMPAIGN), GROUPS(OWN(DRY_RUN)) },
	{ "prune", "Free disk space",
	  "With no option it deletes only the compile caches of campaigns that are over. It never touches a live campaign.",
	  "campaign prune\ncampaign prune --older-than 30d --keep 10 --dry-run", NULL,
	  GROUPS(OWN({ "older-than", ARG_DURATION, "D", "Also remove campaigns that ended this long ago" },
		     { "keep", ARG_INTEGER, "N", "Also remove campaigns, but for the newest N that are over", .max = 1000000 }, DRY_RUN)) },

	{ "gpus", "List the GPUs, with their state and health", NULL, "campaign gpus", NULL, NO_GROUPS, .section = "This machine" },
	{ "borrow", "Take GPUs from the campaigns for a command, or for a while",
	  "They come from your own campaigns, or from other users' that have --lend, once the running nodes end. "
	  "Exits as the command does, or 124 if its time ran out. With no command they are held until Ctrl-C.",
	  "campaign borrow -- python repro.py\ncampaign borrow --gpu-ids 2-3 --now --for 30m", NULL,
	  GROUPS(OWN({ "gpu-ids", ARG_TEXT, "LIST", "These GPUs, as 'campaign gpus' numbers them: 0,2-3" },
		     { "num-gpus", ARG_INTEGER, "N|all", "Any N GPUs, free ones first (default: 1)", .choices = "all", .min = 1, .max = MAX_GPUS },
		     { "ignore-client", ARG_TEXT, "PID|NAME|all", "Take an idle GPU although this process is on it", .many = true },
		     { "for", ARG_DURATION, "D", "Give them back after this long, and end the command" },
		     { "now", ARG_FLAG, .help = "Interrupt the running nodes, at no cost to them" })),
	  .takes_command = true, .takes_environment = true },
	{ "schedule", "Preview when windows open", NULL,
	  "campaign schedule --window 'Mon-Fri 18:00-08:00' --timezone America/Chicago", NULL,
	  GROUPS(&OPTIONS_WINDOWS, OWN({ "from", ARG_TEXT, "TIME", "Start then (default: now)" },
				       { "count", ARG_INTEGER, "N", "How many openings", "7", .min = 1, .max = 1000 })),
	  .takes_environment = true },
	{ "doctor", "Check for what makes campaigns die at night",
	  "Each problem comes with its fix. Exits 1 if a check fails. The self-test runs a pass, a failure, a crash and a hang on each free GPU, "
	  "with a check after each, and prints a block for a bug report. It fails if a verdict is not the expected one, or if no GPU was tested. "
	  "It never resets a GPU or provokes a fault in one.",
	  "campaign doctor --python /opt/venv/bin/python\ncampaign doctor --self-test", NULL,
	  GROUPS(OWN({ "python", ARG_TEXT, "PATH", "The interpreter to check (default: python3 on your PATH)" },
		     { "self-test", ARG_FLAG, .help = "Also run a short campaign on each free GPU" },
		     { "ignore-client", ARG_TEXT, "PID|NAME|all", "With --self-test, take a GPU although this process is on it", .many = true })),
	  .takes_environment = true },
	{ "daemon", "Start, stop or ask after the daemon",
	  "Any other command starts the daemon when it needs it. A stop interrupts attempts at no cost, "
	  "and campaigns go on at the next start.",
	  "campaign daemon status\ncampaign daemon start --foreground",
	  LIST({ "action", ARG_CHOICE, "ACTION", "What to do", .choices = "start|stop|status", .required = true }),
	  GROUPS(OWN({ "foreground", ARG_FLAG, .help = "With start: be the daemon, as a container's entrypoint", .local = true })) },
	{ 0 },
};
