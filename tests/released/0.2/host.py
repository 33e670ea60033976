"""A Python program of release 0.2: `python host.py MODEL.gk`."""

import sys

import gk
import numpy as np

model = gk.compile_file(sys.argv[1])
x = np.arange(6, dtype=np.float32).reshape(2, 3)
found = model.summary(x)
formula = gk.formula("a * b + 1")
slope = model.softmax.vjp()(x, np.ones_like(x))
print(found["peak"], found["total"], formula.parameters, formula(x[0], 2), abs(slope).max() < 1e-6)
