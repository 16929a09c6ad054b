"""Times python-som or fastersom, in their own environment. benchmarks/som.py runs this.

Arguments: PEER DATA.csv CODEBOOK.csv ROWS COLUMNS EPOCHS RADIUS THREADS SEED. Prints seconds.
"""

import sys
import timeit

import numpy as np

peer, source, target = sys.argv[1:4]
rows, columns, epochs, radius, threads, seed = map(int, sys.argv[4:])
values = np.loadtxt(source, delimiter=",")


def python_som():
    from python_som import SOM

    som = SOM(
        rows,
        columns,
        values.shape[1],
        neighborhood_radius=radius,
        neighborhood_radius_decay=lambda first, epoch, _: np.linspace(first, 1, epochs)[epoch],
        random_seed=0,
    )
    som.weight_initialization("linear", data=values)
    som.train(values, epochs, mode="batch")
    return som.get_weights()


def fastersom():
    import torch
    from fastersom import SOM

    torch.set_num_threads(threads)
    # Its schedule reaches sigma_final one epoch after the last, so this makes the last epoch's 1.
    final = radius ** (-1 / (epochs - 1))
    som = SOM(rows, columns, epochs, radius, final, "sample", random_state=seed, device="cpu")
    return som.fit(values).weights_


train = {"python-som": python_som, "fastersom": fastersom}[peer]
codebook = np.asarray(train())  # The first run imports and compiles, and is not timed.
np.savetxt(target, codebook.reshape(rows * columns, -1), delimiter=",")
print(min(timeit.repeat(train, number=1, repeat=2)))
