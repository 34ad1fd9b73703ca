"""The faults that plant.py puts into the daemon's policy, one at a time.

Each replaces a piece of code that occurs exactly once in its file. Spaces and line breaks need not match. Choose
pieces without comments or messages, so that rewording those does not break this list. When the code changes, write
the same mistake in terms of the new code.
"""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    effect: str  # what a user would suffer
    path: str
    old: str
    new: str


FAULTS = [
    Fault(
        name="waived-failures-stand",
        effect="Waived failures stand although their sample passed in a fresh process.",
        path="daemon/core/judge_pending.c",
        old="&released, result == SAMPLE_AGREES);",
        new="&released, true);",
    ),
    Fault(
        name="missing-gpu-is-ignored",
        effect="A process whose torch sees no GPU is given tests, and skips them all.",
        path="daemon/core/judge_process.c",
        old="if (!sees_no_gpu) {",
        new="if (true) {",
    ),
    Fault(
        name="changed-checkout-does-not-halt",
        effect="A run goes on after its checkout has changed, and mixes the results of two versions.",
        path="daemon/engine/env_check.c",
        old="code_key && !run->record.accept_environment",
        new="false",
    ),
    Fault(
        name="used-process-counts-as-fresh",
        effect="A test that needs a fresh process is leased into one that has run other tests.",
        path="daemon/core/judge_process.c",
        old="!queue_needs_fresh_process(judge->queue, node)",
        new="true",
    ),
    Fault(
        name="check-ignores-neighbours",
        effect="A check does not wait for its hive's neighbours, so the victim of a reset is reported as failed.",
        path="daemon/core/judge_pending.c",
        old="facts.neighbours_failed_since > gpu->check_passed_at",
        new="true",
    ),
    Fault(
        name="check-clears-later-failures",
        effect="A check vouches for the GPU of failures that ended after it began.",
        path="daemon/core/judge_pending.c",
        old="SELECT_CHECKED && attempt->ended_before_check",
        new="SELECT_CHECKED",
    ),
    Fault(
        name="work-stops-after-window",
        effect="Work stops just after a window closes, not before.",
        path="daemon/core/window.c",
        old="opening.closes - schedule_lead(opening)",
        new="opening.closes + 0.5",
    ),
    Fault(
        name="skip-hides-failure",
        effect="A test that fails, and is skipped on its retry, loses its failure.",
        path="daemon/core/ledger.c",
        old="if (failed_before && proves_nothing)",
        new="if (false)",
    ),
    Fault(
        name="shared-gpu-failure-not-rerun-alone",
        effect="A test that failed on a shared GPU is not given a GPU of its own for the rerun.",
        path="daemon/core/circumstances.c",
        old=".needs_own_gpu = ledger->shared_gpu_voids,",
        new=".needs_own_gpu = false,",
    ),
    Fault(
        name="breaker-never-halts",
        effect="A run goes on however often its circuit breakers trip.",
        path="daemon/core/circuit_breaker.c",
        old="trips >= TRIPS_BEFORE_HALT",
        new="false",
    ),
    Fault(
        name="full-disk-does-not-pause",
        effect="Tests go on starting while the disk is full.",
        path="daemon/core/run_state.c",
        old="if (facts->disk_full)",
        new="if (false)",
    ),
    Fault(
        name="suspect-shares-its-hive",
        effect="A test that is suspected of resetting GPUs runs while others still use its hive.",
        path="daemon/engine/dispatch.c",
        old="claimant == slot && neighbours_are_idle(slot->allocation)",
        new="claimant == slot",
    ),
    Fault(
        name="lost-host-is-not-noticed",
        effect="After a restart, a test that took the host down is treated as if only the daemon had died.",
        path="daemon/engine/load.c",
        old="host_lost ? CAUSE_HOST_LOST : CAUSE_DAEMON_LOST",
        new="CAUSE_DAEMON_LOST",
    ),
    Fault(
        name="priority-is-reversed",
        effect="The campaign with the lowest priority gets GPUs first.",
        path="daemon/engine/run.c",
        old="a->settings.priority > b->settings.priority",
        new="a->settings.priority < b->settings.priority",
    ),
    Fault(
        name="corrupt-gpu-returns-at-once",
        effect="A GPU that computed wrong results is fenced for a second, not for an hour.",
        path="daemon/device/fence.c",
        old="WRONG_RESULTS ? DISTRUST : 0",
        new="WRONG_RESULTS ? 1 : 0",
    ),
    Fault(
        name="lends-without-lend",
        effect="A campaign that was started without --lend gives its GPU to a peer.",
        path="daemon/device/peer_requests.c",
        old="if (lends(pool))",
        new="if (true)",
    ),
]
