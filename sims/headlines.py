"""Copy the main figures from the studies' tables into the README and docs/results.md.

python sims/headlines.py

It measures nothing. `accuracy.py --docs` and `speed.py --docs` end by running it.
"""

from tables import ROOT, number, publish, published, table

PAGES = [ROOT / "README.md", ROOT / "docs/results.md"]


def row(study, name, **cells):
    """The first row of a study's table that has these cells."""
    rows = published(ROOT / f"sims/{study}.md", name)
    return next(row for row in rows if cells.items() <= row.items())


def rms_mm(mse_m2):
    return f"{number(1e3 * float(mse_m2) ** 0.5)} mm"


def seconds(ms):
    return f"{number(float(ms.replace(',', '')) / 1e3)} s"


def headlines():
    worn = row("accuracy", "peers", Arm="`worn`")
    timed = row("speed", "side-by-side", Arm="`worn`", Learner="default")
    ur5 = row("accuracy", "real", Arm="UR5", URDF="yes")
    drawn = row("accuracy", "uncalibrated", Arm="UR5")["Its URDF's mean miss, mm"]
    rows = [
        [
            "A simulated hobby arm's RMS error after 200 moves",
            rms_mm(worn["Median MSE"]),
            f"Emukit: {rms_mm(worn['Emukit'])}",
        ],
        [
            "The time to compute that run, on one core",
            seconds(timed["Ours, ms"]),
            f"Emukit: {seconds(timed['Emukit, ms'])}",
        ],
        [
            "A real UR5's mean miss, fitted to public measurements",
            f"{number(float(ur5['Mean, mm']))} mm",
            f"Its URDF: {number(float(drawn))} mm",
        ],
    ]
    return table(["What", "armexplore", "To compare"], rows)


def refresh():
    for page in PAGES:
        publish({"headlines": headlines()}, page)


if __name__ == "__main__":
    refresh()
