"""Paradyn's runs, live or saved, as pandas DataFrames. Times are seconds since the run began.

with paradyn.open("ocean-1.paradyn") as run:
    print(run.breakdown("cpu", by="Code").head())
"""

from paradyn.connection import connect, open
from paradyn.errors import Error, Gone, NotCollected, Refused
from paradyn.records import Enabled, Finding, Pair, Phase
from paradyn.run import Run
from paradyn.source import Source
from paradyn.subscription import Subscription

__all__ = [
    "Enabled",
    "Error",
    "Finding",
    "Gone",
    "NotCollected",
    "Pair",
    "Phase",
    "Refused",
    "Run",
    "Source",
    "Subscription",
    "connect",
    "open",
]
