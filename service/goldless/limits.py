"""The limits on one job. A job that exceeds any of them is rejected before it runs."""

MAX_BODY_BYTES = 64 * 2**20
"""Of a JSON request: about 100,000 subjects with 40 tests each, or a million with three."""
MAX_TESTS = 64
MAX_POPULATIONS = 20_000
MAX_ROWS = 2_000_000
"""Of `data`, before identical rows are merged."""
MAX_CELLS = 500_000
"""Distinct combinations of population, covariates and results."""
MAX_SUBJECTS = 100_000_000_000
MAX_NAME_LENGTH = 200
MAX_URL_LENGTH = 2_000

MAX_DEPENDENCE_ENTRIES = 500
MIN_LOADING_SD = 0.01
MAX_LOADING_SD = 10

MIN_BETA_SHAPE = 0.01
"""Below this, most of a beta distribution lies closer to 0 or 1 than a float can represent."""
MAX_BETA_SHAPE = 10_000_000
MIN_RANGE_MASS = 1e-9
"""The minimum probability of a prior's range under its beta distribution."""
MAX_STATEMENTS = 500
"""Priors given as experts' statements, each of which is solved while the caller waits."""

MAX_CHAINS = 64
MIN_DRAWS = 4
"""Split R-hat needs two draws in each half of a chain."""
MAX_DRAWS = 1_000_000
"""Of one chain, and likewise its warm-up and `target_ess`."""
MAX_THIN = 1_000
MAX_KEPT_VALUES = 100_000_000
"""Chains times draws times parameters: 800 MB."""
MAX_SEED = 2**32 - 1
MAX_TIME_LIMIT = 7 * 24 * 3600

MAX_RULES = 100
MAX_NAMED_PREVALENCES = 100

MAX_RESAMPLES = 100_000
MAX_RESAMPLED_RESULTS = 5_000_000_000
"""Resamples times cells times tests."""
MAX_COMPONENTS = 20
"""Of a composite whose bias is computed while the caller waits."""
MAX_COMPARED_MODELS = 20
MAX_ALTERNATIVE_PRIORS = 20
MAX_POPULATIONS_LEFT_OUT = 100
MAX_PLAN_SIZES = 20
MAX_PLAN_POPULATIONS = 1_000
MAX_PLAN_SIZE = 1_000_000
"""Subjects in one population of a simulated study."""
MAX_PLAN_FITS = 20_000
"""Sizes times simulations."""

MAX_EFFECTS = 300
MAX_COVARIATES = 20
"""That a job names. Rows may hold others, which are ignored."""
MAX_COVARIATE_LEVELS = 50
MAX_LEVEL_LENGTH = 64
MAX_COEFFICIENTS = 100
MAX_THRESHOLDS = 300
"""Between the levels of all binormal tests. The samplers keep a dense matrix over these and the coefficients."""
MAX_POPULATION_ACCURACIES = 5_000
"""Populations times effects by population."""
MAX_MAGNITUDE = 10**15
"""Of a numeric covariate or a continuous result."""
MAX_PREDICTED_ROWS = 10_000
MAX_LOGIT_MEAN = 20
MIN_LOGIT_SD = 0.001
MAX_LOGIT_SD = 10
