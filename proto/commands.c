#include "proto/commands.h"

#include "proto/limits.h"

/* clang-format off */
/* VALUE(name, type, what the help calls the value, help, other members...), and FLAG(name, help, other members...) */
#define VALUE(long_name, arg_type, label, ...) { .name = long_name, .type = arg_type, .value = label, .help = __VA_ARGS__ }
#define FLAG(long_name, ...) VALUE(long_name, ARG_FLAG, NULL, __VA_ARGS__)
#define LIST(...) (const struct option[]){ __VA_ARGS__, { 0 } }
#define ARGUMENTS(...) .arguments = LIST(__VA_ARGS__)
#define OWN(...) &(const struct option_group){ .title = "Options", .options = LIST(__VA_ARGS__) }
#define GROUPS(...) .groups = (const struct option_group *const[]){ __VA_ARGS__, &OPTIONS_COMMON, NULL }
#define NO_GROUPS .groups = (const struct option_group *const[]){ &OPTIONS_COMMON, NULL }

#define ID_HELP "The campaign's number or name; ID:RUN means one of its runs"
#define ANY_CAMPAIGN VALUE("campaign", ARG_CAMPAIGN, "ID", ID_HELP " (default: the unfinished campaign, or else the newest)")
#define CAMPAIGN VALUE("campaign", ARG_CAMPAIGN, "ID", ID_HELP, .required = true)
#define MORE_CAMPAIGNS VALUE("more", ARG_CAMPAIGN, "ID", "More campaigns to include in the same report", .many = true)
#define TEST(text) VALUE("node", ARG_TESTS, "TEST", text, .flags = NAMES_TEST_ID, .required = true)
#define TARGET VALUE("target", ARG_TEXT, "SLOT|TEST", "A slot as 'campaign status' names it, such as gpu3, or part of a running test's id (default: all)", .flags = NAMES_TEST_ID)
#define PATHS VALUE("paths", ARG_TESTS, "PATH", "A test file, a folder or a test id (default: all that pytest finds in the project)", .many = true)
#define REASON VALUE("reason", ARG_TEXT, "TEXT", "Your reason, which the report shows", .required = true)
#define BASELINE VALUE("baseline", ARG_CAMPAIGN, "ID|FILE", "Count only the failures that are not in this earlier campaign, export, or list of ids", .or_file = true)
#define OUTPUT VALUE("output", ARG_PATH, "FILE", "Write to this file instead of stdout", .letter = 'o', .local = true)
#define FORMAT(...) VALUE("format", ARG_CHOICE, "FORMAT", "The output format", __VA_ARGS__)
#define FROM_EVENT(text) VALUE("from", ARG_INTEGER, "SEQ", text, .max = 1L << 52)
#define DRY_RUN FLAG("dry-run", "Only show what would be deleted", .letter = 'n')
#define NOW FLAG("now", "Do not wait for the running tests: interrupt them, and run them again later")
#define IGNORE_CLIENT VALUE("ignore-client", ARG_TEXT, "PID|NAME|all", "Use a GPU even if this process has it open", .many = true)
#define JOB_OPTIONS FLAG("ci", "Run as a CI job: print for its log, and cancel the campaign if this command ends", .local = true), \
	VALUE("junit", ARG_PATH, "FILE", "Write a JUnit report to this file at the end", .local = true), \
	VALUE("export", ARG_PATH, "FILE", "Write an export to this file at the end", .local = true)
#define WRITE_HELP "Drop the stale entries from the audited list, and narrow those that are too broad"
#define RUN_GROUPS &OPTIONS_EXCLUDING, &OPTIONS_LIMITS, &OPTIONS_BATCHES, &OPTIONS_DEVICES, &OPTIONS_CLUSTER, \
	&OPTIONS_HEALTH, &OPTIONS_WINDOWS, &OPTIONS_NOTIFYING
#define SUBMIT_GROUPS &OPTIONS_PROJECT, &OPTIONS_ENVIRONMENT, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, &OPTIONS_SHARDS, RUN_GROUPS, \
	&OPTIONS_ORDER, &OPTIONS_DIAGNOSE, &OPTIONS_DIAGNOSIS, &OPTIONS_SERIES, &OPTIONS_CULPRIT_BUILD, &OPTIONS_BUILD_LIMIT, &OPTIONS_JUDGING, &OPTIONS_RUN_TESTS
#define SYNTAX_HELP "Arguments after -- go to pytest, GoogleTest or ctest. Durations are written 90, 2.5s, 15m or 1h30m."

const struct option_group OPTIONS_COMMON = { .title = "Output", .options = LIST(
	FLAG("json", "Print JSON", .local = true),
	FLAG("help", "Show the help, with the common options", .letter = 'h', .local = true),
	FLAG("help-all", "Show the help, with every option", .local = true)) };

static const struct option_group OPTIONS_SKIP_RULES = { .title = "Choosing tests", .options = LIST(
	VALUE("skip-rules", ARG_INPUT, "FILE", "Your own rules for grouping skip reasons, one 'NAME = REGEX' per line (default: skips.rules in the state folder)")) };

static const struct option_group *const ALL_GROUPS[] = {
#define GROUP(name, title) &OPTIONS_##name,
#include "proto/options.def"
	&OPTIONS_UNDOING, &OPTIONS_COMMON, NULL
};

const struct command COMMANDS[] = {
	{ .name = "submit", .summary = "Start a test campaign in the background, and print its id", .commonly_used = true,
	  .description = "The tests run with your current environment, and go on when you log out. "
		"Options are also read from the nearest campaign.yaml, in --dir or above it in the repository. " SYNTAX_HELP,
	  .examples = "campaign submit tests/ --timeout 10m\n"
		"campaign submit -C ~/pytorch --preset inductor --window 'Mon-Fri 18:00-08:00'\n"
		"campaign submit --cpu --jobs 4 -- -m 'not slow'\n"
		"campaign submit --gtest build/rocblas-test -- --gtest_filter='*quick*'\n"
		"campaign submit --ctest -C build -- -L standard",
	  ARGUMENTS(PATHS), GROUPS(SUBMIT_GROUPS), .takes_pytest_args = true, .takes_environment = true, .section = "Run tests" },
	{ .name = "run", .summary = "Start a test campaign, and show its progress until it ends", .commonly_used = true,
	  .description = "Without --ci, Ctrl-C only stops the display; the tests go on. Exits 1 if tests fail, and 3 if the campaign halts or is cancelled. " SYNTAX_HELP,
	  .examples = "campaign run tests/\ncampaign run tests/test_ops.py --num-gpus all --timeout 10m\ncampaign run --cpu -- -m 'not slow'\n"
		"campaign run --ci --junit results.xml",
	  ARGUMENTS(PATHS), GROUPS(OWN(BASELINE, JOB_OPTIONS), SUBMIT_GROUPS),
	  .takes_pytest_args = true, .takes_environment = true },
	{ .name = "rerun", .summary = "Run a campaign's failed tests again, or others that you choose", .commonly_used = true,
	  .description = "This adds a run to the campaign, in the background, and prints ID:RUN. By default it has the tests that failed, "
		"had an error, timed out or were missed. It uses the options and environment of the first run, or of the RUN that you name, with your changes.",
	  .examples = "campaign rerun nightly\ncampaign rerun nightly --select timedout --timeout 15m\n"
		"campaign rerun nightly --signature hipblaslt --env HSA_XNACK=0 --diagnostic",
	  ARGUMENTS(CAMPAIGN, VALUE("nodes", ARG_TESTS, "TEST", "A test, class or file to run, whatever its outcome was", .flags = NAMES_TEST_ID, .many = true)),
	  GROUPS(&OPTIONS_RERUN, &OPTIONS_ENVIRONMENT, &OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, RUN_GROUPS, &OPTIONS_ORDER),
	  .takes_pytest_args = true, .takes_environment = true },
	{ .name = "pause", .summary = "Pause after the running tests, and free the GPUs", .commonly_used = true,
	  .examples = "campaign pause\ncampaign pause nightly --now --until 18:00\ncampaign pause --all",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(NOW, VALUE("until", ARG_TEXT, "TIME", "Resume automatically at this time: 18:00, '2026-08-17 18:00' or 2h"),
		FLAG("all", "Pause all your campaigns, and wait until they have freed their GPUs"))) },
	{ .name = "resume", .summary = "Continue a paused or halted campaign", .commonly_used = true,
	  .examples = "campaign resume\ncampaign resume nightly --ignore-window",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(FLAG("ignore-window", "Run now, even outside the hours of --window, this once"),
		FLAG("accept-environment", "Continue even though the code under test or pytest has changed"),
		FLAG("all", "Resume every paused campaign"))) },
	{ .name = "cancel", .summary = "Stop a campaign for good, and keep its results so far", .commonly_used = true,
	  .examples = "campaign cancel nightly",
	  ARGUMENTS(CAMPAIGN), NO_GROUPS },
	{ .name = "set", .summary = "Change the options of an unfinished campaign",
	  .description = "A new value replaces the old one, but exclusions and --ignore-client are added. "
		"A new time limit applies to tests that have not started. --no-OPTION removes an option, as if it had never been given.",
	  .examples = "campaign set nightly --window always\ncampaign set nightly --timeout 15m --num-gpus 2\n"
		"campaign set nightly --no-exclude tests/test_ops.py",
	  ARGUMENTS(CAMPAIGN), .groups = ALL_GROUPS, .only_settable = true },

	{ .name = "list", .summary = "List your campaigns", .commonly_used = true,
	  .examples = "campaign list",
	  GROUPS(OWN(FLAG("no-sizes", "Do not measure their disk use, which can be slow"))), .section = "Follow progress" },
	{ .name = "status", .summary = "Show a campaign's progress, and when it will finish", .commonly_used = true,
	  .examples = "campaign status\ncampaign status nightly:2 --json",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "watch", .summary = "Show a campaign's progress live", .commonly_used = true,
	  .description = "It ends when the campaign completes, halts or is cancelled. In a pipe it prints plain lines, and with --json one line per event.",
	  .examples = "campaign watch\ncampaign watch nightly --json --from 0",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(OWN(FROM_EVENT("Start after the event with this number; 0 prints all events (default: only new ones)"))) },
	{ .name = "web", .summary = "Show your campaigns live in a browser",
	  .description = "It serves the page of the HTML report on 127.0.0.1 until Ctrl-C, and prints its URL and how to reach it with ssh. "
		"The page only reads, and only for those who have the token in that URL.",
	  .examples = "campaign web\ncampaign web nightly --port 8642",
	  ARGUMENTS(VALUE("campaign", ARG_CAMPAIGN, "ID", ID_HELP " (default: the URL opens the list of campaigns)")),
	  GROUPS(OWN(VALUE("port", ARG_INTEGER, "N", "Listen on this port (default: 0, which is any free one)", .max = 65535, .local = true))) },
	{ .name = "wait", .summary = "Wait until a campaign completes, halts or is cancelled",
	  .description = "Exits 1 if a test failed, had an error, timed out or was missed, 3 if the campaign halted or was cancelled, and otherwise 0.",
	  .examples = "campaign wait nightly && echo green\ncampaign wait nightly --baseline last-week",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(BASELINE, VALUE("for", ARG_CHOICE, "EVENT", "Return early, at the next failure (exit 1) or change of state (exit 0)", .choices = "failure|state"),
		FROM_EVENT("With --for, count everything after the event with this number (default: only new events)")), &OPTIONS_JUDGING) },
	{ .name = "summary", .summary = "Print a short text on progress, failures and what to do next",
	  .description = "It is meant for scripts and coding agents.",
	  .examples = "campaign summary nightly\ncampaign summary nightly --json --max-bytes 4000",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(VALUE("max-bytes", ARG_INTEGER, "N", "Print at most this many bytes", .fallback = "8192", .min = 500, .max = 1 << 24),
		FORMAT(.fallback = "text", .choices = "text|json")), &OPTIONS_RULES) },
	{ .name = "series", .summary = "List series of nightly campaigns, accept regressions, or stop one",
	  .description = "With a name, it lists that series' nights. A regression is a test that passed on an earlier night, and now fails, is skipped or is gone. "
		"It makes every night fail until it passes or you accept it. 'stop' ends the repetition that --every began.",
	  .examples = "campaign series nightly\ncampaign series accept nightly tests/test_a.py::test_x --reason 'ticket 123'\ncampaign series stop nightly",
	  ARGUMENTS(VALUE("name", ARG_TEXT, "NAME|accept|stop", "The name of a series, or the word accept or stop"),
		VALUE("stopped", ARG_TEXT, "NAME", "After accept or stop, the name of the series"),
		VALUE("nodes", ARG_TEXT, "TEST", "The tests or files to accept (default: all regressions)", .flags = NAMES_TEST_ID, .many = true)),
	  GROUPS(OWN(VALUE("reason", ARG_TEXT, "TEXT", "Why you accept them, which the series and the report show"))) },
	{ .name = "metrics", .summary = "Print metrics for Prometheus",
	  .description = "They cover the unfinished campaigns, the newest one, the last two of each series, and the GPUs.",
	  .examples = "campaign metrics > campaign.prom.new && mv campaign.prom.new campaign.prom",
	  NO_GROUPS },
	{ .name = "log", .summary = "Print a campaign's log",
	  .examples = "campaign log nightly -f",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(FLAG("follow", "Keep printing until the campaign ends or halts", .letter = 'f'), FROM_EVENT("Start after the event with this number"))) },
	{ .name = "tail", .summary = "Print the output of the running tests",
	  .description = "It shows the last 64 KB of each.",
	  .examples = "campaign tail -f\ncampaign tail nightly gpu3",
	  ARGUMENTS(ANY_CAMPAIGN, TARGET),
	  GROUPS(OWN(FLAG("follow", "Keep printing until the test that you named ends, or else the campaign", .letter = 'f', .local = true),
		VALUE("cursor", ARG_TEXT, "SLOT=CURSOR", "Continue from where an earlier 'tail --json' ended", .many = true))) },
	{ .name = "stack", .summary = "Print the native and Python stacks of the running tests",
	  .description = "It shows all their processes and threads. The tests keep running.",
	  .examples = "campaign stack\ncampaign stack nightly test_allreduce",
	  ARGUMENTS(ANY_CAMPAIGN, TARGET), NO_GROUPS },

	{ .name = "results", .summary = "List the tests and their outcomes", .commonly_used = true,
	  .description = "A test is listed only if it matches all the options that you give.",
	  .examples = "campaign results --select failed,timedout\ncampaign results nightly:1 --regex fp8 --json\ncampaign results --select unresolved --format therock > skips.py",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING,
		OWN(VALUE("limit", ARG_INTEGER, "N", "List at most this many", .min = 1, .max = MAX_NODES),
		VALUE("after", ARG_TESTS, "TEST", "Start the list after this test", .flags = NAMES_TEST_ID),
		VALUE("group-by", ARG_CHOICE, "KEY", "Count the tests in groups, largest first", .choices = "signature|suite|class"),
		VALUE("format", ARG_CHOICE, "FORMAT", "Write the tests as a skip list in this format", .choices = "ids|deselect|k|disabled-tests|therock"))), .section = "Read the results" },
	{ .name = "show", .summary = "Show one test's error and output, and how to reproduce it", .commonly_used = true,
	  .examples = "campaign show nightly 'test/test_ops.py::T::test_add'",
	  ARGUMENTS(CAMPAIGN, TEST("The test's id, or any part of it that no other test has")), NO_GROUPS },
	{ .name = "report", .summary = "Write a report as Markdown, HTML, JSON, JUnit or CSV", .commonly_used = true,
	  .description = "It works at any time; the report of an unfinished campaign says that it is unfinished.",
	  .examples = "campaign report nightly\ncampaign report nightly --format html -o nightly.html\ncampaign report primary wrapped",
	  ARGUMENTS(ANY_CAMPAIGN, MORE_CAMPAIGNS),
	  GROUPS(OWN(FORMAT(.fallback = "md", .choices = "md|html|json|junit|csv"), OUTPUT, BASELINE), &OPTIONS_RULES, &OPTIONS_SKIP_RULES) },
	{ .name = "compare", .summary = "Show what changed between two campaigns or runs",
	  .description = "Exits 1 if B has a failure that A does not have or if no test was compared, and 3 if either is unfinished.",
	  .examples = "campaign compare last-week nightly\ncampaign compare nightly:1 nightly:2\ncampaign compare cuda rocm --parity --format md",
	  ARGUMENTS(VALUE("a", ARG_CAMPAIGN, "A", "The earlier campaign or run", .required = true),
		VALUE("b", ARG_CAMPAIGN, "B", "The later one", .required = true)),
	  GROUPS(OWN(FLAG("parity", "Compare two machines: show which tests fail or are skipped on only one of them"),
		VALUE("format", ARG_CHOICE, "FORMAT", "With --parity: write a document", .choices = "md|html|csv"), OUTPUT), &OPTIONS_RULES) },
	{ .name = "baseline", .summary = "List the failures of a campaign or a file, as --baseline reads them",
	  .description = "Keep the list in your repository, and replace its comments with your own reasons. Given a file, this also checks it.",
	  .examples = "campaign baseline nightly > ci/known.txt",
	  ARGUMENTS(VALUE("baseline", ARG_CAMPAIGN, "ID|FILE", "A campaign, an export, or a list of ids", .or_file = true, .required = true)), NO_GROUPS },
	{ .name = "env", .summary = "Show the versions, hardware and variables that a run used",
	  .examples = "campaign env nightly:2",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "spec", .summary = "Print a campaign's options as JSON, to reuse with --spec",
	  .description = "Paths inside the project are written relative to the output file, so that it works in any clone. "
		"On a terminal or in a pipe they are relative to the campaign's --dir.",
	  .examples = "campaign spec nightly -o ci/nightly.json\ncampaign spec nightly --origins",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(OUTPUT, FLAG("origins", "Also show where each value came from (default: if campaign.yaml was used, and there is no --output)"))) },
	{ .name = "flaky", .summary = "List the tests that both passed and failed on the same code",
	  .examples = "campaign flaky\ncampaign flaky --format disabled-tests > disabled.json",
	  GROUPS(OWN(FORMAT(.fallback = "table", .choices = "table|disabled-tests|issue")), &OPTIONS_CHOOSING) },
	{ .name = "diagnose", .summary = "Find out why tests fail, by rerunning them with other settings",
	  .description = "For each group of similar failures it first checks that the failure repeats, then looks for the smallest change that makes it pass. "
		"The campaign's results do not change. Ctrl-C only stops the waiting; the diagnosis goes on.",
	  .examples = "campaign diagnose nightly\ncampaign diagnose nightly --signature timeout --vary USE_DDP_WRAPPER=0 --budget 30m",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_DIAGNOSIS, &OPTIONS_DEVICES, &OPTIONS_WINDOWS),
	  .takes_environment = true },
	{ .name = "culprit", .summary = "Find the commits that broke tests, with one search for all of them",
	  .description = "By default it takes the regressions, each from the last night or the baseline on which it passed; with neither, "
		"it takes the unresolved tests, and needs --good. It builds in a work tree of its own, and never touches your checkout. "
		"The campaign's results do not change. Ctrl-C only stops the waiting; the search goes on. Exits 3 if it halts or is cancelled.",
	  .examples = "campaign culprit nightly --build 'python setup.py build_ext --inplace'\n"
		"campaign culprit nightly --repo ~/triton --good v3.3.0 --build ./install.sh\n"
		"campaign culprit nightly --versions wheels.txt --build ./use-wheel.sh",
	  ARGUMENTS(CAMPAIGN, VALUE("nodes", ARG_TESTS, "TEST", "A test, class or file to search for, whatever its outcome was", .flags = NAMES_TEST_ID, .many = true)),
	  GROUPS(&OPTIONS_CULPRIT, OWN(VALUE("baseline", ARG_CAMPAIGN, "ID|FILE", "Take the regressions since this earlier campaign, export, or list of ids", .or_file = true)),
		&OPTIONS_BUILD_LIMIT, &OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING, &OPTIONS_SOURCES, &OPTIONS_EXCLUDING, &OPTIONS_ENVIRONMENT,
		&OPTIONS_DEVICES, &OPTIONS_WINDOWS),
	  .takes_environment = true },
	{ .name = "audit", .summary = "Run what a skip list skips, and find its stale entries",
	  .description = "Each test runs 5 times, unless you give --repeat. Ctrl-C only stops the display; 'campaign findings' shows the answer later. "
		"Exits 1 if the list is stale, and 3 if the audit halts or is cancelled. " SYNTAX_HELP,
	  .examples = "campaign audit ci/skips.txt\ncampaign audit skip_tests/generic.py -C ~/pytorch --preset core --covers-list --write\n"
		"campaign audit --skipped ROCm test/test_nn.py",
	  ARGUMENTS(VALUE("list", ARG_INPUT, "LIST", "The skip list; leave it out with --skipped"),
		VALUE("paths", ARG_TESTS, "PATH", "Audit only the tests in this file or folder (default: all)", .many = true)),
	  GROUPS(&OPTIONS_AUDIT, OWN(FLAG("write", WRITE_HELP, .local = true), JOB_OPTIONS), &OPTIONS_PROJECT, &OPTIONS_ENVIRONMENT, &OPTIONS_CHOOSING,
		&OPTIONS_SOURCES, &OPTIONS_SHARDS, RUN_GROUPS, &OPTIONS_ORDER, &OPTIONS_DIAGNOSE, &OPTIONS_DIAGNOSIS, &OPTIONS_RUN_TESTS),
	  .takes_pytest_args = true, .takes_environment = true },
	{ .name = "findings", .summary = "Show what the latest diagnosis and search for culprits, or an audit, have found",
	  .examples = "campaign findings nightly\ncampaign findings nightly --culprits\ncampaign findings 12 --write",
	  ARGUMENTS(ANY_CAMPAIGN),
	  GROUPS(OWN(FLAG("culprits", "Show only the search, in the form that 'campaign culprit' prints"),
		FLAG("audit", "Show the audit, even if its failures have been diagnosed since"), FLAG("write", WRITE_HELP))) },
	{ .name = "bisect", .summary = "Find the earlier test that makes a test fail",
	  .description = "Use it for a test that fails after other tests but passes alone. It waits for the answer, and does not change the campaign's results.",
	  .examples = "campaign bisect nightly 'test/test_ops.py::T::test_add'",
	  ARGUMENTS(CAMPAIGN, TEST("The id of the test that fails")), NO_GROUPS },
	{ .name = "bundle", .summary = "Write a folder about some failures, for a team that has no campaignd",
	  .description = "It has a README to paste as an issue, repro.sh, and the quickest test's output and stacks, with no secret and none of this machine's paths. "
		"That test runs once more with the logging of hipBLASLt, rocBLAS and MIOpen on, and repro.sh is tried once. The campaign's results do not change. "
		"Exits 3 if those trials halt or are cancelled.",
	  .examples = "campaign bundle nightly --signature hipblaslt -o ticket\ncampaign bundle nightly 'test/test_ops.py::T::test_add' --no-run -o ticket",
	  ARGUMENTS(CAMPAIGN, VALUE("nodes", ARG_TESTS, "TEST", "A test, class or file whose failures it is about", .flags = NAMES_TEST_ID, .many = true)),
	  GROUPS(OWN(VALUE("output", ARG_PATH, "DIR", "The folder to write; no file in it is replaced", .letter = 'o', .local = true),
		FLAG("no-run", "Run nothing: leave out the libraries' logs, and do not try repro.sh"),
		VALUE("from-run", ARG_INTEGER, "RUN", "Take the trials from this run of an earlier 'campaign bundle', as after Ctrl-C", .min = 2, .max = 1000000)),
		&OPTIONS_SELECTION, &OPTIONS_RULES, &OPTIONS_CHOOSING),
	  .takes_environment = true },

	{ .name = "note", .summary = "Attach a note to a campaign, a run, a test or a kind of failure",
	  .description = "A note on a kind of failure (--signature) also appears, as \"seen before\", in other campaigns that have that failure.",
	  .examples = "campaign note nightly 'First pass on the new firmware'\n"
		"campaign note nightly --signature hipblaslt --owner math-libs 'No FP8 kernel yet'",
	  ARGUMENTS(CAMPAIGN, VALUE("text", ARG_TEXT, "TEXT", "The note, in Markdown")),
	  GROUPS(OWN(VALUE("node", ARG_TESTS, "TEST", "Attach the note to this test", .flags = NAMES_TEST_ID),
		VALUE("signature", ARG_REGEX_OR_TEXT, "REGEX", "Attach it to the failures whose signature, as the report shows it, matches"),
		VALUE("owner", ARG_TEXT, "WHO", "Who is working on the problem"),
		VALUE("link", ARG_TEXT, "URL", "Where the problem is tracked"),
		VALUE("confidence", ARG_CHOICE, "LEVEL", "How sure you are", .choices = "low|medium|high"),
		VALUE("file", ARG_INPUT, "FILE", "Read the note from this file", .local = true),
		VALUE("edit", ARG_INTEGER, "N", "Change note N, as numbered by 'campaign notes'", .min = 1, .max = 1L << 52),
		VALUE("remove", ARG_INTEGER, "N", "Delete note N", .min = 1, .max = 1L << 52)), &OPTIONS_RULES),
	  .section = "Keep records" },
	{ .name = "notes", .summary = "List a campaign's notes",
	  .examples = "campaign notes nightly",
	  ARGUMENTS(ANY_CAMPAIGN), NO_GROUPS },
	{ .name = "correct", .summary = "Override a test's outcome by hand",
	  .description = "The campaign's results show your outcome. Each run still records what really happened.",
	  .examples = "campaign correct nightly 'test/a.py::test_x' xfailed --reason 'known upstream'",
	  ARGUMENTS(CAMPAIGN, TEST("The test's id"),
		VALUE("outcome", ARG_CHOICE, "OUTCOME", "The outcome to show", .choices = "passed|skipped|xfailed|failed|error|timedout|missed", .required = true)),
	  GROUPS(OWN(REASON)) },
	{ .name = "invalidate", .summary = "Leave a bad run out of a campaign's results",
	  .description = "The run is kept, and marked invalid. If it is unfinished, it is cancelled.",
	  .examples = "campaign invalidate nightly:2 --reason 'HSA_HOTSWAP_ENABLE was set'",
	  ARGUMENTS(VALUE("campaign", ARG_CAMPAIGN, "ID:RUN", "The campaign and the number of its run", .required = true)), GROUPS(OWN(REASON)) },
	{ .name = "publish", .summary = "Put the report into a GitHub issue",
	  .description = "It uses your gh login. Publishing again replaces the report, and the rest of the issue's text is kept.",
	  .examples = "campaign publish nightly my-org/bring-up#6\ncampaign publish primary wrapped my-org/bring-up#6",
	  ARGUMENTS(CAMPAIGN, VALUE("issue", ARG_TEXT, "OWNER/REPO#N", "The issue; it may also come last", .required = true), MORE_CAMPAIGNS),
	  GROUPS(&OPTIONS_RULES, &OPTIONS_SKIP_RULES), .takes_environment = true },
	{ .name = "import", .summary = "Make a campaign from CI results, and print its id",
	  .description = "It reads JUnit XML (also Catch2's), GoogleTest's XML and JSON, the logs of pytest, run_tests.py, GoogleTest and ctest, "
		"and the output of 'campaign export'. The exports of the shards of a job become one campaign. A test gets an outcome only if a file proves it.",
	  .examples = "campaign import test-reports/ --name ci-4711\ncampaign import retry.log --into ci-4711\ncampaign import shard-*.jsonl",
	  ARGUMENTS(VALUE("files", ARG_INPUT, "FILE", "A file, or a folder of XML files or of the exports of shards", .many = true, .required = true)),
	  GROUPS(OWN(VALUE("name", ARG_TEXT, "NAME", "A unique name for the campaign"),
		VALUE("into", ARG_CAMPAIGN, "ID", "Add the results to this campaign, as a rerun"),
		VALUE("program", ARG_TEXT, "NAME", "The GoogleTest or Catch2 program that wrote the file (default: the file's name, without its extension)"),
		VALUE("revision", ARG_TEXT, "TEXT", "The version that was tested, so that 'campaign flaky' knows which imports ran the same code"))) },
	{ .name = "export", .summary = "Write a campaign as JSON Lines, to archive or import elsewhere",
	  .examples = "campaign export nightly -o nightly.jsonl",
	  ARGUMENTS(ANY_CAMPAIGN), GROUPS(OWN(OUTPUT)) },
	{ .name = "remove", .summary = "Delete a finished campaign",
	  .description = "The durations of its tests are kept, to estimate how long later campaigns will take.",
	  .examples = "campaign remove nightly --dry-run",
	  ARGUMENTS(CAMPAIGN), GROUPS(OWN(DRY_RUN)) },
	{ .name = "prune", .summary = "Free disk space",
	  .description = "Without options it deletes only the compile caches of finished campaigns. It never touches an unfinished campaign.",
	  .examples = "campaign prune\ncampaign prune --older-than 30d --keep 10 --dry-run",
	  GROUPS(OWN(VALUE("older-than", ARG_DURATION, "DURATION", "Also delete the campaigns that ended more than this long ago"),
		VALUE("keep", ARG_INTEGER, "N", "Also delete finished campaigns, except the newest N", .max = 1000000), DRY_RUN)) },

	{ .name = "gpus", .summary = "List the GPUs, their health and who is using them",
	  .examples = "campaign gpus",
	  NO_GROUPS, .section = "This machine" },
	{ .name = "borrow", .summary = "Borrow GPUs from running campaigns, to use them yourself",
	  .description = "They come from your own campaigns, or from other users' campaigns that have --lend, once the running tests end. "
		"With a command, you have them until it ends, and its exit code is passed on (124 if its time ran out). Without one, you have them until Ctrl-C.",
	  .examples = "campaign borrow -- python repro.py\ncampaign borrow --gpu-ids 2-3 --now --for 30m",
	  GROUPS(OWN(VALUE("gpu-ids", ARG_TEXT, "LIST", "Borrow these GPUs, numbered as in 'campaign gpus', such as 0,2-3"),
		VALUE("num-gpus", ARG_INTEGER, "N|all", "Borrow any N GPUs, free ones first (default: 1)", .choices = "all", .min = 1, .max = MAX_GPUS),
		IGNORE_CLIENT, VALUE("for", ARG_DURATION, "DURATION", "After this long, end the command and give the GPUs back"), NOW)),
	  .takes_command = true, .takes_environment = true },
	{ .name = "schedule", .summary = "Preview the times at which a --window lets tests run",
	  .examples = "campaign schedule --window 'Mon-Fri 18:00-08:00' --timezone America/Chicago",
	  GROUPS(&OPTIONS_WINDOWS, OWN(VALUE("from", ARG_TEXT, "TIME", "Start the list at this time (default: now)"),
		VALUE("count", ARG_INTEGER, "N", "How many periods to list", .fallback = "7", .min = 1, .max = 1000))),
	  .takes_environment = true },
	{ .name = "doctor", .summary = "Check that this machine is ready for long campaigns",
	  .description = "It says how to fix each problem, and exits 1 if a check fails. The self-test runs a passing, a failing, a crashing and a hanging test "
		"on each free GPU, checks the GPU after each, and prints text for a bug report. It fails if an outcome is wrong, or if no GPU was tested. "
		"It never resets a GPU or provokes a GPU fault.",
	  .examples = "campaign doctor --python /opt/venv/bin/python\ncampaign doctor --self-test",
	  GROUPS(OWN(VALUE("python", ARG_TEXT, "PATH", "The Python interpreter to check (default: python3 on your PATH)", .flags = NAMES_PROGRAM),
		FLAG("self-test", "Also run a short campaign on each free GPU"), IGNORE_CLIENT)),
	  .takes_environment = true },
	{ .name = "daemon", .summary = "Start, stop or check the background process that runs the tests",
	  .description = "Other commands start the daemon when they need it. Stopping it loses no results: "
		"campaigns continue at its next start, and interrupted tests run again.",
	  .examples = "campaign daemon status\ncampaign daemon start --foreground",
	  ARGUMENTS(VALUE("action", ARG_CHOICE, "ACTION", "What to do", .choices = "start|stop|status", .required = true)),
	  GROUPS(OWN(FLAG("foreground", "With start, run the daemon in this process, as in a container", .local = true))) },
	{ 0 },
};

/* daemon/report/page/types.js says what these mean. */
#define PAGE_TEXT(name, ...) VALUE(name, ARG_TEXT, "TEXT", "", __VA_ARGS__)
static const struct command PAGE_METHOD = { .name = "page",
	ARGUMENTS(VALUE("ask", ARG_CHOICE, "QUERY", "", .required = true,
			.choices = "document|campaigns|overview|clusters|cluster|tests|test|files|series|reruns|runs|report"),
		ANY_CAMPAIGN),
	GROUPS(OWN(PAGE_TEXT("words"), PAGE_TEXT("only"), PAGE_TEXT("outcome"), PAGE_TEXT("file"), PAGE_TEXT("cluster"),
		PAGE_TEXT("signature"), PAGE_TEXT("test", .flags = NAMES_TEST_ID),
		VALUE("offset", ARG_INTEGER, "N", "", .max = INT_MAX), VALUE("limit", ARG_INTEGER, "N", "", .max = INT_MAX))) };
/* clang-format on */

const struct command *command_find(const char *name)
{
	for (const struct command *command = COMMANDS; command->name; command++)
		if (str_equal(command->name, name))
			return command;
	return NULL;
}

const struct command *command_of_method(const char *name)
{
	return str_equal(name, PAGE_METHOD.name) ? &PAGE_METHOD : command_find(name);
}

static bool command_takes(const struct command *command, const struct option *option)
{
	if (option->id && command->only_settable)
		return option->flags & SETTABLE;
	return !(option->flags & UNNAMED);
}

bool command_shows(const struct command *command, const struct option *option)
{
	return command_takes(command, option) && option->type != ARG_RETIRED;
}

const struct option *command_next_option(const struct command *command, const struct option *previous)
{
	for (const struct option_group *const *group = command->groups; *group; group++)
		for (const struct option *option = (*group)->options; option->name; option++)
			if (option == previous)
				previous = NULL;
			else if (!previous && command_takes(command, option))
				return option;
	return NULL;
}

const struct option *command_find_option(const struct command *command, const char *name)
{
	COMMAND_OPTION_EACH(option, command)
		if (option_is_called(option, name))
			return option;
	return NULL;
}

const struct option *command_find_argument(const struct command *command, const char *name)
{
	for (const struct option *argument = command->arguments; argument && argument->name; argument++)
		if (str_equal(argument->name, name))
			return argument;
	return NULL;
}
