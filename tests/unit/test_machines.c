/* Every state meets every event. A table has a row for each state, and in it a letter for the next state of each event.
 */
#include "daemon/core/allocation_state.h"
#include "daemon/core/batch_state.h"
#include "daemon/core/slot_state.h"
#include "tests/unit/unit.h"

/* Takes the next digit of a number that counts through all combinations. */
static int pick(int *combination, int choices)
{
	int digit = *combination % choices;

	*combination /= choices;
	return digit;
}

TEST(a_batch_in_each_state_meets_each_event)
{
	static const char states[] = "dkSRATIpPxXg";
	/* Ready, assigned, stops itself, asks, is excused, check passed, stop, interrupt, done, ended. */
	static const char *const next[] = { "Pdddddkkdg", "kkkkkkkkkg", "RSTASSTIxg", "RRTARRTIxg",
					    "AATAARTIxg", "TTTTTTTIxg", "IIIIIIIIXg", "PSppppXXpg",
					    "PRPPPPXXPg", "xxxxxxxXxg", "XXXXXXXXXg", "gggggggggg" };

	for (enum batch_state from = 0; from <= BATCH_GONE; from++) {
		for (enum batch_event event = 0; event <= BATCH_ENDED; event++) {
			struct batch_step step = batch_step(from, event);
			bool moved = step.next != from,
			     vacated = batch_occupies_slot(from) && !batch_occupies_slot(step.next);
			unsigned expected = (vacated && batch_runs_nodes(from) ? BATCH_DO_RETURN_LEASES : 0) |
					    (vacated || (event == BATCH_ASKS && step.next == BATCH_AWAITING_CHECK)
						     ? BATCH_DO_OWE_CHECK
						     : 0) |
					    ((moved && event == BATCH_CHECK_PASSED) ||
							     (from == BATCH_RUNNING && event == BATCH_RESTART_WAIVED)
						     ? BATCH_DO_PROCEED
						     : 0);

			if (moved && (event == BATCH_STOP || event == BATCH_INTERRUPT))
				expected |= step.next == BATCH_STOPPING ? BATCH_DO_STOP : BATCH_DO_INTERRUPT;
			assert_int_equal(states[step.next], next[from][event]);
			assert_int_equal(step.actions, expected);
		}
	}
}

TEST(an_allocation_in_each_state_meets_each_event)
{
	static const char states[] = "pbvWDERFg";
	static const struct {
		enum allocation_event event;
		struct allocation_facts facts;
	} columns[] = {
		{ .event = ALLOCATION_GRANTED },
		{ .event = ALLOCATION_CHECK_PASSED },
		{ .event = ALLOCATION_FAULTED },
		{ .event = ALLOCATION_LOST },
		{ ALLOCATION_TICK, { .release = RELEASE_NEVER, .is_needed = true, .has_open_slots = true } },
		{ ALLOCATION_TICK, { .release = RELEASE_NEVER, .work_ran_out = true, .has_open_slots = true } },
		{ ALLOCATION_TICK, { .release = RELEASE_AT_BOUNDARY, .is_needed = true, .has_open_slots = true } },
		{ ALLOCATION_TICK,
		  { .release = RELEASE_AT_BOUNDARY, .is_needed = true, .is_checking = true, .has_open_slots = true } },
		{ ALLOCATION_TICK,
		  { .release = RELEASE_NOW, .is_needed = true, .is_checking = true, .has_open_slots = true } },
		{ ALLOCATION_TICK, { .release = RELEASE_NEVER, .is_needed = true } },
	};
	static const char *const next[] = { "vpFRpRRRRg", "bRFRbbRbRg", "vWFRvDDDEg", "WWFRWDDDEg", "DDFRDDDDEg",
					    "EEFREEEEEg", "RRFRRRRRRg", "FFFFFFFFFg", "gggggggggg" };

	for (enum allocation_state from = 0; from <= ALLOCATION_GONE; from++) {
		for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
			struct allocation_step step = allocation_step(from, columns[i].event, &columns[i].facts);
			unsigned expected = step.next == ALLOCATION_FAILED ? ALLOCATION_DO_FENCE
					    : step.next == ALLOCATION_GONE ? ALLOCATION_DO_RELEASE
					    : from == ALLOCATION_PROBING && columns[i].event == ALLOCATION_CHECK_PASSED
						    ? ALLOCATION_DO_UNFENCE
					    : from == ALLOCATION_WORKING && columns[i].facts.work_ran_out
						    ? ALLOCATION_DO_FINAL_CHECK
						    : 0;

			assert_int_equal(states[step.next], next[from][i]);
			assert_int_equal(step.actions, step.next == from ? 0 : expected);
			assert_true(allocation_release(step.next) >= allocation_release(from));
		}
	}
}

TEST(a_slot_in_each_state_meets_each_event)
{
	static const char states[] = "nsICBlcx";
	static const struct {
		enum slot_event event;
		struct slot_facts facts;
	} columns[] = {
		{ .event = SLOT_WORKER_FIT },
		{ .event = SLOT_OCCUPIED },
		{ .event = SLOT_WORKER_GONE },
		{ .event = SLOT_LOSS_EXPLAINED },
		{ .event = SLOT_TICK },
		{ SLOT_TICK, { .may_start_worker = true, .is_busy = true } },
		{ SLOT_TICK, { .need = CHECK_BEFORE_USE } },
		{ SLOT_TICK, { .release = RELEASE_AT_BOUNDARY, .may_start_worker = true, .need = CHECK_OWED } },
		{ SLOT_TICK, { .release = RELEASE_AT_BOUNDARY, .need = CHECK_BEFORE_USE } },
		{ SLOT_TICK, { .release = RELEASE_NOW, .need = CHECK_OWED } },
	};
	static const char *const next[] = { "nnnnnsnsxx", "Islssssscc", "IBlIIBCCcc", "CClCIBCCcc",
					    "BBlBIBCCcc", "lllnllllll", "cccxcccccc", "xxxxxxxxxx" };

	for (enum slot_state from = 0; from <= SLOT_CLOSED; from++) {
		for (size_t i = 0; i < ARRAY_LEN(columns); i++) {
			struct slot_step step = slot_step(from, columns[i].event, &columns[i].facts);

			assert_int_equal(states[step.next], next[from][i]);
			assert_int_equal(!!(step.actions & SLOT_DO_START_WORKER),
					 from == SLOT_NO_WORKER && step.next == SLOT_STARTING);
			assert_int_equal(!!(step.actions & SLOT_DO_RECORD_LOSS),
					 from == SLOT_LOST && step.next != from);
			assert_int_equal(!!(step.actions & SLOT_DO_CLOSE),
					 from < SLOT_CLOSING && step.next >= SLOT_CLOSING);
		}
	}
}

TEST(whatever_the_facts_a_slot_works_only_on_a_checked_device_and_leaves_no_check_owed)
{
	for (int combination = 0; combination < 8 * 9 << 8; combination++) {
		int left = combination;
		enum slot_state from = (enum slot_state)pick(&left, 8);
		struct slot_facts facts = { .release = (enum release)pick(&left, 3) };
		bool *flags[] = { &facts.may_start_worker, &facts.is_busy,       &facts.has_processes,
				  &facts.check_is_running, &facts.check_is_ours, &facts.held_back,
				  &facts.has_work,         &facts.may_discover };

		facts.need = (enum check_need)pick(&left, 3);
		for (size_t i = 0; i < ARRAY_LEN(flags); i++)
			*flags[i] = pick(&left, 2);
		unsigned actions = slot_step(from, SLOT_TICK, &facts).actions;
		bool is_free = slot_is_ready(from) && !facts.is_busy && !facts.check_is_ours;
		bool may_work = is_free && !facts.need && !facts.release && !facts.held_back;

		assert_int_equal(!!(actions & SLOT_DO_BATCH), may_work && facts.has_work);
		assert_int_equal(!!(actions & SLOT_DO_DISCOVER), may_work && !facts.has_work && facts.may_discover);
		assert_true(!(actions & SLOT_DO_CHECK) ||
			    (is_free && facts.need && !facts.check_is_running && facts.release != RELEASE_NOW));
		assert_true(!(actions & SLOT_DO_CLOSE) || facts.release == RELEASE_NOW ||
			    (facts.release && facts.need != CHECK_OWED));
		assert_true(!(actions & SLOT_DO_CLOSE) || !slot_is_ready(from) || (is_free && !facts.has_processes));
	}
}

TEST(a_run_with_each_intent_and_in_each_phase_meets_each_event)
{
	/* Pause, pause now, resume, resume all, halt, cancel, tick. */
	static const char intents[] = "gphc", *const next_intent[] = { "ppgghcg", "ppgghcp", "hhghhch", "ccccccc" };
	/* Begin, finish, give up. */
	static const char phases[] = "udzFlLDb", *const next_phase[] = { "duu", "dzu", "zFu", "lFF",
									 "lLb", "LLF", "DDD", "bbb" };
	struct control timed = control_step((struct control){ .intent = INTENT_HALT }, CONTROL_PAUSE, 100).next;

	for (enum intent from = 0; from <= INTENT_CANCEL; from++) {
		for (enum control_event event = 0; event <= CONTROL_TICK; event++) {
			struct control_step step = control_step((struct control){ .intent = from }, event, 0);

			assert_int_equal(intents[step.next.intent], next_intent[from][event]);
			assert_int_equal(!!(step.actions & CONTROL_DO_FORGIVE),
					 from == INTENT_HALT && event == CONTROL_RESUME);
			assert_int_equal(step.next.urgent, from != INTENT_CANCEL && (event == CONTROL_PAUSE_NOW ||
										     event == CONTROL_CANCEL));
		}
	}
	assert_int_equal(control_step(timed, CONTROL_TICK, 99).next.intent, INTENT_PAUSE);
	assert_int_equal(control_step(timed, CONTROL_TICK, 100).next.intent, INTENT_GO);
	for (enum run_phase from = 0; from <= RUN_BROKEN; from++)
		for (enum phase_event event = 0; event <= PHASE_GIVE_UP; event++)
			assert_int_equal(phases[phase_step(from, event)], next_phase[from][event]);
}

TEST(whatever_the_facts_a_run_shows_only_what_is_true)
{
	for (int combination = 0; combination < RUN_COMPLETED * 4 * 6 << 11; combination++) {
		int left = combination;
		enum run_state from = (enum run_state)pick(&left, RUN_COMPLETED);
		struct run_facts facts = { .control = { .intent = (enum intent)pick(&left, 4) },
					   .halt_reason = REASON_SAFETY_RULE };
		bool *flags[] = { &facts.control.urgent,  &facts.discovered,   &facts.work_left,
				  &facts.has_processes,   &facts.has_device,   &facts.owes_probe,
				  &facts.window_closed,   &facts.nothing_fits, &facts.disk_full,
				  &facts.daemon_stopping, &facts.time_is_up };

		facts.wait_reason = (enum wait_reason)pick(&left, 6);
		for (size_t i = 0; i < ARRAY_LEN(flags); i++)
			*flags[i] = pick(&left, 2);
		struct run_step step = run_step(from, &facts);
		enum intent intent = facts.control.intent;

		assert_true(!(facts.window_closed || facts.daemon_stopping || facts.time_is_up ||
			      intent == INTENT_CANCEL) ||
			    step.release == RELEASE_NOW);
		assert_true(step.release || (intent == INTENT_GO && !facts.disk_full));
		assert_int_equal(!step.release, !step.cause);
		if (step.is_undecided) {
			assert_int_equal(step.next, from);
			continue;
		}
		assert_int_equal(step.reason != REASON_NONE, step.next == RUN_WAITING || step.next == RUN_HALTED);
		assert_true(!step.release || !facts.has_processes);
		assert_true(step.next != RUN_COMPLETED || (facts.discovered && !facts.work_left));
		assert_true(step.next != RUN_RUNNING || (facts.discovered && facts.has_device));
		assert_true(step.next == RUN_COMPLETED || (step.next == RUN_PAUSED) == (intent == INTENT_PAUSE));
		assert_true(step.next == RUN_COMPLETED || (step.next == RUN_HALTED) == (intent == INTENT_HALT));
		assert_int_equal(step.next == RUN_CANCELLED, intent == INTENT_CANCEL);
	}
}

TEST(a_run_without_a_device_says_why)
{
	static const enum reason reasons[] = { [WAIT_REASON_BUSY] = REASON_GPU_BUSY,
					       REASON_GPU_UNHEALTHY,
					       REASON_CLUSTER_PENDING };

	for (enum wait_reason wait_reason = WAIT_REASON_BUSY; wait_reason <= WAIT_REASON_PENDING; wait_reason++) {
		assert_int_equal(run_step(RUN_RUNNING, &(struct run_facts){ .wait_reason = wait_reason }).reason,
				 reasons[wait_reason]);
		assert_int_equal(
			run_step(RUN_RUNNING, &(struct run_facts){ .disk_full = true, .wait_reason = wait_reason })
				.reason,
			REASON_DISK_FULL);
	}
	assert_int_equal(run_step(RUN_RUNNING, &(struct run_facts){ .wait_reason = WAIT_REASON_QUEUED }).next,
			 RUN_QUEUED);
}

RUN(CASE(a_batch_in_each_state_meets_each_event), CASE(an_allocation_in_each_state_meets_each_event),
    CASE(a_slot_in_each_state_meets_each_event),
    CASE(whatever_the_facts_a_slot_works_only_on_a_checked_device_and_leaves_no_check_owed),
    CASE(a_run_with_each_intent_and_in_each_phase_meets_each_event),
    CASE(whatever_the_facts_a_run_shows_only_what_is_true), CASE(a_run_without_a_device_says_why))
