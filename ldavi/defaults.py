"""The defaults of a fit, apart from the code so that `ldavi --help` can show them without JAX."""

ALPHA = 0.05
ETA = 0.04
EFFORT = 1.0
MAX_PASSES = 1000
TOL = 0.01
METHODS = "default", "cavi", "svi", "ml", "map"

# Of a search or a study.
NUM_SEEDS = 3
TEST_FRACTION = 0.1
