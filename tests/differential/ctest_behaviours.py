"""Ordinary things that projects ask of ctest. They are written as CMake would generate them, so nothing is built."""

from __future__ import annotations

import json

from suite import Catalogue, Suite

CATALOGUE = Catalogue()
behaviour = CATALOGUE.behaviour


def test(suite: Suite, name: str, script: str = "true", folder: str = "", **properties: str) -> None:
    file = f"{folder}CTestTestfile.cmake"
    suite.add(file, f"add_test([=[{name}]=] /bin/sh -c [=[{script}]=])")
    for key, value in properties.items():
        suite.add(file, f"set_tests_properties([=[{name}]=] PROPERTIES {key} [=[{value}]=])")


def begin(suite: Suite) -> None:
    test(suite, "plain")


# Outcomes


@behaviour(fails=True)
def failures(suite: Suite) -> None:
    for i in range(suite.random.choice([1, 2, 7])):
        test(suite, f"fails_{i}", suite.pick("exit 1", "exit 255", "kill -SEGV $$", "kill -ABRT $$", "kill -TERM $$"))


@behaviour()
def expected_failure(suite: Suite) -> None:
    test(suite, "will_fail", "exit 2", WILL_FAIL="ON")


@behaviour(fails=True)
def wrong_expected_failure(suite: Suite) -> None:
    test(suite, "should_fail", suite.pick("true", "kill -SEGV $$"), WILL_FAIL="ON")


@behaviour()
def skips(suite: Suite) -> None:
    test(suite, "skip_code", "exit 77", SKIP_RETURN_CODE="77")
    test(suite, "skip_words", "echo no device; exit 1", SKIP_REGULAR_EXPRESSION="no dev")


@behaviour()
def expressions_pass(suite: Suite) -> None:
    test(suite, "says_ok", "echo all ok >&2; exit 1", PASS_REGULAR_EXPRESSION="never;all o+k")
    # In CMake's expressions braces are ordinary characters, and a dot matches a newline.
    test(suite, "braces", "echo 'a{2}'; echo b", PASS_REGULAR_EXPRESSION="a{2}.b")


@behaviour(fails=True)
def expressions_fail(suite: Suite) -> None:
    kind = suite.pick("PASS", "FAIL")
    test(suite, "says_error", "echo ERROR", **{f"{kind}_REGULAR_EXPRESSION": "ERROR" if kind == "FAIL" else "^ok"})


@behaviour(fails=True)
def late_output_of_a_child(suite: Suite) -> None:
    test(suite, "late", "(sleep 0.1; echo ERROR) & echo ok", FAIL_REGULAR_EXPRESSION="ERROR")


@behaviour()
def disabled(suite: Suite) -> None:
    test(suite, "disabled", "exit 1", DISABLED="ON")


@behaviour(fails=True)
def missing_program(suite: Suite) -> None:
    suite.add("CTestTestfile.cmake", f"add_test(missing {suite.pick('NOT_AVAILABLE', './never_built')})")


@behaviour(fails=True)
def missing_file(suite: Suite) -> None:
    test(suite, "needs_file", REQUIRED_FILES="absent.dat")


@behaviour(fails=True)
def timeout(suite: Suite) -> None:
    if suite.pick("whole", "after match") == "whole":
        test(suite, "hangs", "exec sleep 30", TIMEOUT="0.3")
    else:
        test(suite, "hangs", "echo ready; exec sleep 30", TIMEOUT="20", TIMEOUT_AFTER_MATCH="0.3;ready")


@behaviour()
def odd_names(suite: Suite) -> None:
    for name in suite.random.sample(["a b", "a.b", "a+b", "a(b)", "a::b", "größe", "a|b", "a$", "-a", "a/0 #1"], 3):
        test(suite, name)


# Fixtures and order


@behaviour()
def fixture(suite: Suite) -> None:
    test(suite, "db_down", "rmdir db", FIXTURES_CLEANUP="db")
    test(suite, "db_reads", "test -d db", FIXTURES_REQUIRED="db")
    test(suite, "db_up", "mkdir db", FIXTURES_SETUP="db")


@behaviour(fails=True)
def fixture_set_up_fails(suite: Suite) -> None:
    test(suite, "bad_up", "exit 1", FIXTURES_SETUP="bad")
    test(suite, "bad_user", FIXTURES_REQUIRED="bad")
    test(suite, "bad_down", FIXTURES_CLEANUP="bad")


@behaviour(fails=True)
def fixture_cleanup_fails(suite: Suite) -> None:
    test(suite, "untidy_user", FIXTURES_REQUIRED="untidy")
    test(suite, "untidy_down", "exit 1", FIXTURES_CLEANUP="untidy")


def server(suite: Suite, first_user: str, **properties: str) -> None:
    """The server ends when its folder is removed."""
    serve = 'while test -d "$PWD/server"; do sleep 0.2; done'
    test(
        suite,
        "server_up",
        f"mkdir server || exit 1; ({serve}) >/dev/null 2>&1 & echo $! >server/pid",
        FIXTURES_SETUP="s",
    )
    test(suite, "server_first", first_user, FIXTURES_REQUIRED="s", **properties)
    test(suite, "server_second", "grep -q '^State:.[RSD]' /proc/$(cat server/pid)/status", FIXTURES_REQUIRED="s")
    test(suite, "server_down", "rm -r server", FIXTURES_CLEANUP="s")


@behaviour("server", "repeat")
def server_fixture(suite: Suite) -> None:
    server(suite, "true")


@behaviour("server", "repeat", fails=True)
def server_outlives_a_failure(suite: Suite) -> None:
    if suite.pick("fails", "hangs") == "fails":
        server(suite, "exit 1")
    else:
        server(suite, "exec sleep 30", TIMEOUT="0.3")


@behaviour()
def depends(suite: Suite) -> None:
    test(suite, "consumer", "test -e product", DEPENDS="producer")
    test(suite, "producer", "touch product")


@behaviour()
def state_in_files(suite: Suite) -> None:
    test(suite, "writes", 'touch "$TMPDIR/x"')
    test(suite, "reads", 'test -e "$TMPDIR/x" -a ${#TMPDIR} -lt 47')


@behaviour()
def locks(suite: Suite) -> None:
    for i in range(2):
        test(suite, f"locked_{i}", "mkdir held && rmdir held", RESOURCE_LOCK="held")
    test(suite, "serial", RUN_SERIAL="ON", PROCESSORS="2")


@behaviour()
def resource_groups(suite: Suite) -> None:
    resources = {"version": {"major": 1, "minor": 0}, "local": [{"widgets": [{"id": "w0", "slots": 2}]}]}
    suite.add("resources.json", json.dumps(resources))
    suite.option("--resource-spec-file", "resources.json")
    test(suite, "widget", 'test "$CTEST_RESOURCE_GROUP_0_WIDGETS" = id:w0,slots:2', RESOURCE_GROUPS="widgets:2")


# The command line and the project's settings


@behaviour("selection")
def selection(suite: Suite) -> None:
    test(suite, "unwanted", "exit 1", LABELS="slow")
    suite.option(*suite.pick("-E unwanted", "-LE slow").split())


@behaviour("selection")
def preset(suite: Suite) -> None:
    tests = {
        "name": "ci",
        "configurePreset": "here",
        "environment": {"FROM_PRESET": "1"},
        "filter": {"exclude": {"name": "unwanted"}},
    }
    presets = {
        "version": 3,
        "configurePresets": [{"name": "here", "binaryDir": "${sourceDir}"}],
        "testPresets": [tests],
    }
    suite.add("CMakePresets.json", json.dumps(presets))
    suite.option("--preset", "ci")
    test(suite, "unwanted", "exit 1")
    test(suite, "sees_preset", 'test "$FROM_PRESET"')


@behaviour()
def configuration(suite: Suite) -> None:
    suite.option("-C", "Debug")
    suite.add("CTestTestfile.cmake", 'if(CTEST_CONFIGURATION_TYPE STREQUAL "Debug")')
    test(suite, "debug_only")
    suite.add("CTestTestfile.cmake", "endif()")


@behaviour("custom")
def custom_commands(suite: Suite) -> None:
    suite.add("CTestCustom.cmake", 'set(CTEST_CUSTOM_PRE_TEST "mkdir prepared")')
    suite.add("CTestCustom.cmake", 'set(CTEST_CUSTOM_POST_TEST "rmdir prepared")')
    test(suite, "is_prepared", "test -d prepared")


@behaviour("custom", fails=True)
def custom_check_fails(suite: Suite) -> None:
    suite.add("CTestCustom.cmake", 'set(CTEST_CUSTOM_POST_TEST "test ! -e litter")')
    test(suite, "litters", "touch litter")


@behaviour("repeat")
def repeat_until_pass(suite: Suite) -> None:
    suite.option("--repeat", "until-pass:2")
    test(suite, "warms_up", "test -e warm || { touch warm; exit 1; }")


@behaviour("repeat", fails=True)
def repeat_until_fail(suite: Suite) -> None:
    suite.option("--repeat", "until-fail:2")
    test(suite, "only_once", "mkdir once")


@behaviour("server", fails=True)
def stop_on_failure(suite: Suite) -> None:
    suite.option("--stop-on-failure")
    test(suite, "stops", "exit 1")


@behaviour()
def report_file(suite: Suite) -> None:
    suite.option("--output-junit", "report.xml")


# The process and its surroundings


@behaviour()
def environment(suite: Suite) -> None:
    changes = {"ENVIRONMENT": "A=1;B=x y", "ENVIRONMENT_MODIFICATION": "A=string_append:2"}
    test(suite, "has_variables", 'test "$A $B" = "12 x y"', **changes)
    test(suite, "has_none", 'test -z "$A"')


@behaviour()
def subfolder(suite: Suite) -> None:
    suite.add("CTestTestfile.cmake", "subdirs(inner)")
    test(suite, "in_subfolder", 'test "${PWD##*/}" = inner', folder="inner/")
    test(suite, "in_chosen_folder", 'test "$PWD" = /', WORKING_DIRECTORY="/")


@behaviour()
def standard_streams(suite: Suite) -> None:
    test(suite, "noisy", "head -c 200000 /dev/zero; printf '\\377'")
    test(suite, "reads_input", 'test -z "$(cat)"')


@behaviour()
def own_session(suite: Suite) -> None:
    test(suite, "leads", "exec setsid -w true")


@behaviour()
def limits_of_the_submitter(suite: Suite) -> None:
    suite.invocation.shell += ["umask 027", "ulimit -Sn 333"]
    test(suite, "limits", 'test "$(umask) $(ulimit -n)" = "0027 333"')
