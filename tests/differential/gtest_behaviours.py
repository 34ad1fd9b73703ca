"""Ordinary things that GoogleTest programs do, written as lines of the plan that gtest_program.cpp follows."""

from __future__ import annotations

from suite import Catalogue, Suite

CATALOGUE = Catalogue()
behaviour = CATALOGUE.behaviour

SUITES = ["Alpha", "Beta", "Gamma"]


def plan(suite: Suite, place: str, *steps: str) -> None:
    suite.add("plan", "\t".join([place, *steps]))


def test(suite: Suite, name: str, *steps: str) -> None:
    plan(suite, f"test {suite.pick(*SUITES)}.{name}", *steps)


def begin(suite: Suite) -> None:
    for name in SUITES:
        plan(suite, f"test {name}.Plain")


# State that tests share


@behaviour()
def state_between_suites(suite: Suite) -> None:
    plan(suite, "test Alpha.Builds", "set model")
    plan(suite, "test Gamma.Uses", "need model")


@behaviour(fails=True)
def state_across_a_failure(suite: Suite) -> None:
    plan(suite, "test Steps.Builds", "set steps")
    plan(suite, "test Steps.Fails", "fail")
    plan(suite, "test Steps.Uses", "need steps")


@behaviour(fails=True)
def polluter(suite: Suite) -> None:
    plan(suite, "test Alpha.Pollutes", "set dirt")
    plan(suite, "test Beta.Victim", "forbid dirt")


@behaviour("descriptors")
def server_on_loopback(suite: Suite) -> None:
    plan(suite, suite.pick("global set-up", "test Alpha.Listens"), "listen")
    plan(suite, "test Gamma.Connects", "connect")


# Outcomes and names


@behaviour(fails=True)
def failures(suite: Suite) -> None:
    for i in range(suite.random.choice([1, 2, 15])):
        test(suite, f"Fails{i}", suite.pick("fail", "fatal a=b&c%", "throw lost", "fail Skipped", "fail\tskip"))


@behaviour()
def skips(suite: Suite) -> None:
    test(suite, "Skips", suite.pick("skip", "skip no device", "skip Failed"))


@behaviour()
def disabled(suite: Suite) -> None:
    test(suite, "DISABLED_Old")
    plan(suite, "test DISABLED_Suite.Old")
    if suite.pick("left out", "run") == "run":
        suite.option("--gtest_also_run_disabled_tests")


@behaviour()
def odd_names(suite: Suite) -> None:
    for name in suite.random.sample(["a b", "a-b", "a:b", "a*", "a?", "größe", "a/0", "a&b=c", "a.b", "a  # b"], 3):
        test(suite, name)


@behaviour(fails=True)
def same_names(suite: Suite) -> None:
    for step in suite.random.sample(["fail", "print fine"], 2):
        plan(suite, "test Twins.Same", step)


@behaviour()
def misleading_output(suite: Suite) -> None:
    test(suite, "Prints", suite.pick("print no newline", "shell echo '[  FAILED  ] Inner.Test (0 ms)'"))


@behaviour("descriptors")
def death_tests(suite: Suite) -> None:
    suite.option(f"--gtest_death_test_style={suite.pick('fast', 'threadsafe')}")
    plan(suite, "test LateDeathTest.Dies", "dies")
    test(suite, "Dies", "dies")


@behaviour(fails=True)
def death_test_survives(suite: Suite) -> None:
    plan(suite, "test WrongDeathTest.Survives", "survives")


# Set-ups and teardowns


@behaviour()
def suite_holds_a_lock(suite: Suite) -> None:
    plan(suite, "set-up Locked", "shell mkdir lock")
    plan(suite, "teardown Locked", "shell rmdir lock")
    for name in ("One", "Two"):
        plan(suite, f"test Locked.{name}", "shell test -d lock")


@behaviour(fails=True)
def suite_set_up_fails(suite: Suite) -> None:
    plan(suite, "set-up BadStart", suite.pick("fail", "fatal", "throw lost"))
    for name in ("One", "Two"):
        plan(suite, f"test BadStart.{name}")


@behaviour("stop", fails=True)
def suite_teardown_fails(suite: Suite) -> None:
    plan(suite, f"teardown {suite.pick(*SUITES)}", suite.pick("fail", "fatal"))


@behaviour()
def environment(suite: Suite) -> None:
    plan(suite, "global set-up", "set device")
    plan(suite, "global teardown", "clear device")
    test(suite, "NeedsDevice", "need device")


@behaviour("stop", fails=True)
def environment_fails(suite: Suite) -> None:
    plan(suite, suite.pick("global set-up", "global teardown"), suite.pick("fail", "fatal"))


@behaviour("stop", fails=True)
def environment_skips(suite: Suite) -> None:
    """It counts as failing so that it is as rare, since it leaves nothing else in the suite to compare."""
    plan(suite, "global set-up", "skip no device")


@behaviour(fails=True)
def check_at_exit(suite: Suite) -> None:
    test(suite, "Leaks", "set leak")
    plan(suite, suite.pick("end", "exit"), "exit-if leak")


# A main() of the project's own


@behaviour()
def banner(suite: Suite) -> None:
    plan(suite, "main", "shell printf 'Devices.\\n  none\\n'")


@behaviour("repeat")
def printer_removed(suite: Suite) -> None:
    plan(suite, "main", "quiet")


@behaviour("filter")
def filter_in_main(suite: Suite) -> None:
    plan(suite, "main", "filter -*.Unwanted")
    test(suite, "Unwanted", "fail")


@behaviour(fails=True)
def listener_fails_a_test(suite: Suite) -> None:
    plan(suite, "listener", "forbid block", "clear block")
    test(suite, "KeepsBlock", "set block")


# Flags and variables


def flag(suite: Suite, name: str, value: str) -> None:
    if suite.pick("flag", "variable") == "flag":
        suite.option(f"--gtest_{name}={value}")
    else:
        suite.invocation.environment[f"GTEST_{name.upper()}"] = value


@behaviour("filter")
def filtered(suite: Suite) -> None:
    flag(suite, "filter", "*-*.Unwanted")
    test(suite, "Unwanted", "fail")


@behaviour("repeat")
def repeats(suite: Suite) -> None:
    flag(suite, "repeat", "2")


@behaviour("repeat", "stop", fails=True)
def fails_when_repeated(suite: Suite) -> None:
    flag(suite, "repeat", "3")
    test(suite, "OnlyOnce", "forbid again", "set again")


@behaviour("repeat", fails=True)
def fails_only_at_first(suite: Suite) -> None:
    flag(suite, "repeat", "2")
    test(suite, "WarmsUp", "need warm", "set warm")


@behaviour()
def shuffle(suite: Suite) -> None:
    suite.option("--gtest_shuffle", f"--gtest_random_seed={suite.random.randint(1, 99999)}")


@behaviour("stop", "repeat", fails=True)
def fail_fast(suite: Suite) -> None:
    flag(suite, "fail_fast", "1")
    test(suite, "Stops", "fail")


# The process and its surroundings


@behaviour()
def children(suite: Suite) -> None:
    test(suite, "HasChild", suite.pick("fork", "shell true"))


@behaviour()
def own_process_group(suite: Suite) -> None:
    test(suite, "Leads", "group")


@behaviour("descriptors")
def closed_descriptors(suite: Suite) -> None:
    test(suite, "Closes", "close")


@behaviour()
def temporary_files(suite: Suite) -> None:
    plan(suite, "test Alpha.LeavesFile", 'shell touch "$TMPDIR/x"')
    plan(suite, "test Gamma.FindsFile", 'shell test -e "$TMPDIR/x" -a ${#TMPDIR} -lt 47')


@behaviour()
def limits_of_the_submitter(suite: Suite) -> None:
    suite.invocation.shell += ["umask 027", "ulimit -Sn 333"]
    test(suite, "Limits", 'shell test "$(umask) $(ulimit -n)" = "0027 333"')
