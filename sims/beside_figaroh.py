"""Fit the real UR5 and UR10 with armexplore and with FIGAROH, from the same positions and URDF.

python sims/beside_figaroh.py           prints the table
python sims/beside_figaroh.py --docs    puts it into sims/beside_figaroh.md too

The UR5's rows are a seeded draw from its training table, and its test table is the test. The
UR10's are its first rows, and the test is all rows after the first 300.
"""

import time

import numpy as np
import peer_figaroh
from tables import measure, number, parser, table

import armexplore
from armexplore.records.tables.table import read_table

SIZES = (20, 30, 100, 300)
UR10_COLUMNS = {"angle_unit": "rad", "length_unit": "mm"}


def ur5(data):
    train, test = (read_table(data / "ur5" / name) for name in ("train.csv", "test.csv"))
    order = np.random.default_rng(0).permutation(len(train.angles))
    return (train.angles[order], train.tips[order]), (test.angles, test.tips)


def ur10(data):
    rows = read_table(data / "ur10/measurements_random_poses.csv", **UR10_COLUMNS)
    return (rows.angles[:300], rows.tips[:300]), (rows.angles[300:], rows.tips[300:])


def ours(urdf, angles, tips, test_angles):
    """As `peer_figaroh.calibrated`. The first of two fits pays for the imports."""
    armexplore.fit(angles, tips, urdf=urdf)
    began = time.process_time()
    model = armexplore.fit(angles, tips, urdf=urdf).model
    seconds = time.process_time() - began
    return model.predict(test_angles), seconds


def figaroh(args):
    def row(arm, size):
        (angles, tips), (test_angles, test_tips) = arm(args.data)
        urdf, given = args.data / arm.__name__ / "nominal.urdf", (angles[:size], tips[:size])
        fits = [
            ours(urdf, *given, test_angles),
            peer_figaroh.calibrated(urdf.read_text("utf-8"), *given, test_angles),
        ]
        errors = [f"{1e3 * np.linalg.norm(at - test_tips, axis=1).mean():.3f}" for at, _ in fits]
        times = [fits[0][1], fits[1][1], fits[1][1] / fits[0][1]]
        return [arm.__name__.upper(), str(size), *errors, *map(number, times)]

    header = ["Arm", "Rows", "Mean error, mm", "FIGAROH's", "CPU s", "FIGAROH's", "Times faster"]
    return table(header, [row(arm, size) for size in SIZES for arm in (ur5, ur10)])


if __name__ == "__main__":
    measure([figaroh], parser(__doc__).parse_args())
