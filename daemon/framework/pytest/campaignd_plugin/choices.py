"""Makes later processes collect the same tests as the first, where that depends on a seed or on pytest's cache."""

from __future__ import annotations

import contextlib
from typing import Any

import pytest

from campaignd_plugin import Hook, outermost
from campaignd_plugin.records import Records

CACHE_CLASS: Any = pytest.Cache
LAST_FAILED = "cache/lastfailed"
# The options that choose tests by the cache, and the key that each reads.
CACHE_KEYS = {
    "lf": LAST_FAILED,
    "failedfirst": LAST_FAILED,
    "newfirst": "cache/nodeids",
    "stepwise": "cache/stepwise",
    "stepwise_skip": "cache/stepwise",
    "stepwise_reset": "cache/stepwise",
}
# The options of pytest-randomly and pytest-random-order. Each draws a new seed unless the user gave one.
SEEDS = ("randomly_seed", "random_order_seed")


class Choices:
    def __init__(self, records: Records, uses_cache: bool, is_first_session: bool) -> None:
        self.records, self.uses_cache, self.is_first_session = records, uses_cache, is_first_session
        self.first: dict[str, Any] | None = next(records.read("choices"), None)
        self.cached: dict[str, Any] = self.first["cached"] if self.first else {}
        self.usual_get = CACHE_CLASS.get
        self.failed: dict[str, bool] = {}

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Hook:
        for name, seed in self.first["seeds"].items() if self.first else ():
            if str(getattr(config.option, name, "")).startswith(("default", "last")):
                setattr(config.option, name, seed)
        # A rerun or a trial names its tests, and these options would drop some of them.
        for name in CACHE_KEYS:
            if hasattr(config.option, name) and not (self.uses_cache and self.records.run == 1):
                setattr(config.option, name, False)
        if keys := {key for name, key in CACHE_KEYS.items() if getattr(config.option, name, False)}:
            self.pin_cache_keys(keys)
        yield

    def pin_cache_keys(self, keys: set[str]) -> None:
        """Each process changes these keys when it ends, so later ones are given the values that the first one read."""

        def get(cache: Any, key: str, default: Any) -> Any:
            if key not in keys:
                return self.usual_get(cache, key, default)
            return self.cached.setdefault(key, self.usual_get(cache, key, default))

        CACHE_CLASS.get = get

    @pytest.hookimpl(trylast=True)
    def pytest_sessionstart(self, session: Any) -> None:
        CACHE_CLASS.get = self.usual_get
        seeds = {name: getattr(session.config.option, name) for name in SEEDS if hasattr(session.config.option, name)}
        if self.records.starts_campaign and not self.first and (seeds or self.cached):
            with contextlib.suppress(PermissionError):  # On a cluster, the project's folder may be read-only.
                self.records.append("choices", {"seeds": seeds, "cached": self.cached})

    def pytest_collectreport(self, report: Any) -> None:
        self.failed[report.nodeid] = report.failed

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed or report.skipped or report.when == "call":
            self.failed[report.nodeid] = report.failed

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        """pytest would store the failures that it read at its start, and lose those of other processes since."""
        plugin = session.config.pluginmanager.get_plugin("lfplugin")
        if plugin and self.uses_cache and not self.is_first_session:
            failed = {**session.config.cache.get(LAST_FAILED, {}), **self.failed}
            plugin.lastfailed = {nodeid: True for nodeid, has_failed in failed.items() if has_failed}
