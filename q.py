import numpy as np

W = np.arange(8.0)


def f(x):
    return x @ W
