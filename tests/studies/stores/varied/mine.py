import numpy as np
from scale import SCALE

import eda_core as eda

WEIGHTS = np.loadtxt("weights.txt")


def f(x):
    return SCALE + x @ WEIGHTS


class Guess(eda.UMDA):
    pass
