"""Follows a live run for a moment, and adds a metric of its own to it: client.py [RUN]"""

import sys
from itertools import islice

import paradyn

with paradyn.connect(*sys.argv[1:]) as run:
    run.enable("cpu", by="Code")
    run.start_phase("watched")

    with run.announce("updates", "counter") as updates, run.subscribe("cpu") as histograms:
        for _, histogram in islice(histograms, 10):
            print(f"{histogram.attrs['total']:.2f} CPU seconds so far")
            updates.push(1)

    print(run.breakdown("cpu", by="Code").head())
    for finding in run.findings():
        print(finding.symptom, finding.advice)
