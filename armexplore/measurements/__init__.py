"""What a reading is, and how it follows from where the tool is.

To add a kind, subclass `measurement.Measurement` in a file here. The arm's base is free, so choose
as the world whatever makes the reading simplest: `Distance` puts the anchor at its origin. Start
from `Fixture` for one number about a point on the tool, or from `Mounted` for a sensor that may be
on the wrist. Both find the tool from the rough `starts` that a kind offers.

List the kind in `kinds.py`, and simulate it in `sims/rigs.py`. The tests in `tests/measurements`
then check its derivatives, its first guess, its error figure and its files.
"""
