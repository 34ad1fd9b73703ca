/*
 * judge.h - decides whether an attempt counts, and what follows from it.
 *
 * The judge does no I/O and reads no clock. The engine gives it the facts and carries out the actions that it returns.
 * An attempt passes through three calls:
 *
 *   judge_arrive  notes how it failed, as soon as its worker has reported it;
 *   judge_rule    gives the outcome to store, or makes the attempt wait;
 *   judge_count   enters the stored attempt in its test's ledger, and says what to do next.
 *
 * An attempt that waits is "pending". It waits either for a check of its GPU (judge_gpu_step), or for a sample of
 * similar failures to be rerun (judge_sample_step). Both steps release attempts, which then go to judge_rule again.
 *
 * judge.c has the three calls, judge_pending.c the waiting, and judge_process.c what a test process may do next. The
 * rules that they apply are in circumstances.h, waiver.h, ledger.h and circuit_breaker.h.
 */
#pragma once

#include "daemon/core/batch_state.h"
#include "daemon/core/circuit_breaker.h"
#include "daemon/core/gpu_skips.h"
#include "daemon/core/queue.h"
#include "daemon/core/waiver.h"

/* A signature is a way of failing. The engine numbers a run's signatures from 1. */
enum { NO_SIGNATURE, SEVERAL_SIGNATURES = -1 };

/* What the judge knows of a test besides its ledger. A restart forgets all but the precedent. */
struct test_evidence {
	int signature; /* of the failures that counted */
	int signature_on_shared_gpu;
	enum outcome outcome_on_shared_gpu;
	enum sample_result { NOT_A_SAMPLE, SAMPLE_DUE, SAMPLE_AGREES, SAMPLE_DIFFERS } sample;
	struct precedent precedent;
};

/* The judge of one run. */
struct judge {
	struct queue *queue;         /* which has the ledgers */
	struct test_evidence *tests; /* parallel to the queue's nodes */
	struct signature_evidence *signatures;
	size_t test_count, signature_count;
	struct sample_group *sample_groups;
	struct matcher skip_matcher; /* for gpu_skip_needs */
	int common_signature;        /* the one that the user was last warned of */
	bool may_waive; /* Some signature no longer ends a process, so processes should ask after a failure. */
};

/* What has happened to a test process, as far as it bears on the attempts that the process makes. */
struct process_history {
	double began;
	double young_until;   /* A GPU fault that shows before this time may have overlapped the process's start. */
	enum gpu_finding gpu; /* what has become known of its GPU since it began */
	bool had_hive;        /* Nothing else ran in its GPU's hive. */
	bool is_on_first_node, on_shared_gpu;
	bool has_own_network; /* It is in a network namespace, from which it can reach no other host or server. */
	bool follows_failure; /* It went on after a failure, without a check. */
	bool saw_fault;       /* The driver has logged a fault on its GPU. */
	bool has_rerun_skip;  /* It was leased a skipped test that must not follow a failure again. */
	int waived_restarts;  /* the failures after which it went on without a check */
};

struct ended_attempt {
	/* The last two kinds belong to no test, but they too count only on a healthy GPU. Their outcome is "error". */
	enum attempt_kind { ATTEMPT_OF_TEST, FAILURE_OUTSIDE_TESTS, DEATH_BEFORE_TESTS } kind;
	int node, suite;
	long batch, row; /* ids in the store; `row` is 0 until the attempt is stored */
	struct judged seen;
	int signature;  /* of a failure; judge_arrive clears it if the failure can never be waived */
	int inner_runs; /* failed executions that the framework itself repeated */
	struct process_history process;
	struct gpu_watch *gpu; /* NULL if there is no GPU to check */
	domain_set domains;
	bool has_duration;                                                /* We have seen the test run to its end. */
	bool is_stuck;                                                    /* Its process cannot be killed. */
	bool disk_full, names_resource, had_longest_interval, began_late; /* see struct attempt_facts */
	bool lacked_network;                                              /* see struct attempt_facts */
	bool shows_lasting_damage; /* It printed a stop pattern, or a GPU error that stays with the process. */
	int gpus_needed;           /* see gpu_skips.h */

	/* The rest is the judge's own, and starts as zero. */
	struct ended_attempt *next;
	enum { NEVER_WAITED, WAITED_FOR_CHECK, WAITED_FOR_SAMPLE } waited;
	enum gpu_finding finding;
	bool is_suspect, ended_before_check, needs_no_check, is_sample, is_waived;
};

/* Pending attempts, oldest first. */
struct attempt_list {
	struct ended_attempt *first, *last;
};

/* The run's settings, and the facts that may change while an attempt waits. */
struct judge_facts {
	double now;
	struct retry_policy policy;
	struct breaker_limits limits;
	bool waives, wants_retries, retries_last, has_several_domains;
	int first_attempts; /* the tests that have had one, this one included */
	int most_gpus;      /* that the run may give to one test; 0 on the cpu */

	/* The hives of the attempt's GPUs. */
	bool shares_hive;
	size_t hive_count;
	int hive_faults[MAX_GPUS]; /* of each: those that no convicted test explains, the present one included */
	double hive_watched;       /* the seconds for which the one with the most faults has been in use */

	/* For judge_count. The pointers lead into the run's record, which it updates. */
	const struct known_domain *domains; /* all the run's, if the test's failures have some in common */
	size_t domain_count;
	struct streak *streak;     /* the slot's; NULL if the circuit breaker does not watch this attempt */
	int *trips;                /* of the breaker, since a test last passed */
	bool printed_stop_pattern; /* in any failure of the test */
};

enum {
	/* From judge_arrive. */
	JUDGE_DO_WARN_OF_COMMON_FAILURE = 1 << 0,
	JUDGE_DO_WAIVE_RESTART = 1 << 1, /* The failure is no reason to end its process. */
	/* From judge_rule, at most one. With none, the attempt is dropped. */
	JUDGE_DO_HOLD = 1 << 2,       /* The attempt must stay in memory until a step releases it. */
	JUDGE_DO_STORE = 1 << 3,      /* Store it as `judged`. An attempt of a test then goes to judge_count. */
	JUDGE_DO_FAIL_SUITE = 1 << 4, /* The suite's processes keep dying, so its open tests get the error. */
	/* From judge_count. */
	JUDGE_DO_SAVE_RECORD = 1 << 5,
	JUDGE_DO_FENCE_DOMAIN = 1 << 6,
	JUDGE_DO_LOG_WAIVER = 1 << 7,
	JUDGE_DO_LOG_WITHDRAWAL = 1 << 8,
	JUDGE_DO_FLAG_FAILURE = 1 << 9, /* The retries may be hours away, so tell of the failure now. */
	JUDGE_DO_CLOSE = 1 << 10,       /* The test has its verdict. */
	JUDGE_DO_REQUEUE = 1 << 11,
	JUDGE_DO_MARK_HAZARD = 1 << 12,
	JUDGE_DO_CLEAR_HAZARD = 1 << 13,
	JUDGE_DO_MARK_NEEDS_OWN_GPU = 1 << 14,
	JUDGE_DO_HALT = 1 << 15,
	/* From judge_process_start, which may also halt. */
	JUDGE_DO_DISCARD_PROCESS = 1 << 16,
	JUDGE_DO_NOTE_HOST_FAULT = 1 << 17,
};

struct ruling {
	unsigned actions;
	struct judged judged;
	struct decision decision;
	int explained_faults; /* if the test has been convicted of them */
	int signature;        /* whose waiver begins or is withdrawn */
	domain_set faulty;    /* to fence */
	enum trip trip;
};

/* Call it for each test that is added to the queue. */
void judge_add_test(struct judge *judge);

/* Returns the number of a signature that the run has not seen before. */
int judge_add_signature(struct judge *judge);

/* Returns the attempts that wait for a sample, for the caller to free. Call it before judge_drop. */
struct ended_attempt *judge_abandon_samples(struct judge *judge);
void judge_drop(struct judge *judge);

unsigned judge_arrive(struct judge *judge, struct ended_attempt *attempt, const struct judge_facts *facts);
struct ruling judge_rule(struct judge *judge, struct ended_attempt *attempt, const struct judge_facts *facts);
struct ruling judge_count(struct judge *judge, const struct ended_attempt *attempt, struct judged judged,
			  const struct judge_facts *facts);

static inline struct signature_evidence *judge_signature(const struct judge *judge, int signature)
{
	return &judge->signatures[signature - 1];
}

/* The GPUs of one allocation, and the attempts that wait for their check. One check covers all of those GPUs. */
struct gpu_watch {
	struct attempt_list pending;
	enum gpu_finding finding; /* GPU_HEALTHY until the allocation is given up for a fault */
	int failures;             /* among the pending attempts */
	double failed_since;      /* when a tick first saw one of those; or 0 */
	double next_due;          /* when the next pending skip has waited long enough; or 0 */
	bool awaits_neighbours;   /* The check has passed, but another allocation's check may yet show a reset. */
	double check_passed_at;
};

enum gpu_event {
	WATCH_TICK,
	WATCH_CHECK_BEGAN,
	WATCH_CHECK_PASSED,
	WATCH_FAULT_IN_HIVE,
	WATCH_FAULT_ELSEWHERE, /* on the host */
	WATCH_GPU_FAILED,      /* It failed its check, vanished, or has a process that cannot be killed. */
	WATCH_WRONG_RESULTS,
	WATCH_GIVEN_UP, /* The allocation ends, and no check will come. */
};

struct gpu_facts {
	double now;
	/* These are for a tick. */
	double neighbours_failed_since; /* the least judge_unchecked_since of the host's other allocations */
	bool is_discovering;            /* What discovery found also counts only on a healthy GPU. */
};

struct gpu_step {
	struct ended_attempt *released; /* oldest first */
	bool check_counts;              /* The slots may go on. Tick again afterwards, since more may be due. */
};

struct gpu_step judge_gpu_step(struct gpu_watch *gpu, enum gpu_event event, struct gpu_facts facts);

/* Since when the allocation has had a failure that its own check has yet to examine; INFINITY if it has none. */
double judge_unchecked_since(const struct gpu_watch *gpu);

/*
 * Call it in each cycle, with the ids of the batches that are running. When a batch is over, it releases some of the
 * batch's waived failures to be rerun as samples; when those have run, it releases the rest.
 */
struct ended_attempt *judge_sample_step(struct judge *judge, const long *running, size_t count, bool is_cancelled);

/*
 * A failure, or any attempt of a suspect, waits for its own GPU's check even if a reset elsewhere has already spoiled
 * it. Otherwise a test that breaks one GPU while another is being recovered would never be suspected, or never
 * convicted.
 */
static inline bool judge_needs_own_check(const struct ended_attempt *attempt)
{
	return attempt->kind == ATTEMPT_OF_TEST && (outcome_is_failure(attempt->seen.outcome) || attempt->is_suspect);
}

/* Only judge_rule calls these two. */
void judge_hold_for_check(struct ended_attempt *attempt);
void judge_hold_for_sample(struct judge *judge, struct ended_attempt *attempt);

/* What a process has said of itself as an attempt ended. */
struct process_facts {
	enum outcome outcome;
	bool waits;          /* for permission to go on */
	bool went_on;        /* without asking, since the same failure was let pass before */
	bool is_spoiled;     /* by a lasting GPU error, or by a full disk */
	bool restart_waived; /* see judge_arrive */
	bool runner_goes_on; /* The framework's own runner continues after a failure. */
};

/* Returns false if the batch simply goes on. Otherwise it sets the event for the batch's machine. */
bool judge_process_event(struct process_history *process, struct process_facts facts, enum batch_event *event);

/* Whether the test may be the next that is leased to the process. */
bool judge_may_lease(const struct judge *judge, const struct process_history *process, int node, bool is_first);

/* The process has finished its imports. */
void judge_process_ready(struct process_history *process, double now);

/*
 * A process has said whether its framework sees a GPU. `is_explained` is whether a fault is already known, and
 * *blind_starts counts the processes in a row that saw none without such a reason. Returns actions.
 */
unsigned judge_process_start(int *blind_starts, bool sees_no_gpu, bool is_explained);

/* A fault has occurred on the process's host. Returns whether the process must begin no further test. */
bool judge_process_fault(struct process_history *process, enum gpu_finding finding, double now);

/* Whether such a fault makes discovery start again. *faults counts them. */
bool judge_restarts_discovery(int *faults);
