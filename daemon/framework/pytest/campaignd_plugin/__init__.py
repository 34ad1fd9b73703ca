"""Runs pytest for a campaignd worker: as discovery, or as a batch of leased nodes.

The worker loads these modules from memory, and docs/protocol.md describes what the two say to each other.
They have no dependency but pytest 7 to 9, and run on Python 3.9 and later.
"""

from collections.abc import Generator
from typing import Any

Hook = Generator[None, Any, None]
Job = dict[str, Any]
