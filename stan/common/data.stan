// One coordinate for each free parameter. All but those of pooled prevalences are linked to a logit.
int<lower=1> n_linked;
int<lower=0> n_pooled;

// The preconditioner; see functions/transforms.stan.
int<lower=0> n_shared;
vector[n_linked + n_pooled] linear_mean;
matrix[n_linked + n_pooled, n_shared] shared_factor;
vector[n_linked + n_pooled] local_scale;
vector[n_linked + n_pooled] marginal_centre;
vector[n_linked + n_pooled] marginal_slope;
vector[n_linked + n_pooled] marginal_skew;

// The density of a logit has these powers of its inverse logit (the unit value) and of the complement.
vector[n_linked] unit_power;
vector[n_linked] complement_power;

// A parameter with a normal prior is its logit.
int<lower=0> n_normal;
array[n_normal] int<lower=1, upper=n_linked> normal_coordinate;
vector<lower=0>[n_normal] normal_precision;

// A parameter with a half-normal prior is its scale times the softplus of its logit. Other coordinates have scale 0.
int<lower=0> n_half_normal;
array[n_half_normal] int<lower=1, upper=n_linked> half_normal_coordinate;
vector<lower=0>[n_linked] half_normal_scale;

// `probabilities` holds those of each test's positive and then negative result in the diseased, the same in the
// healthy, then those of disease and of health in each population that is not pooled, and last in each that is.
// Unless pooled, a probability is intercept + width * the unit value of coordinate `source`; a fixed one has width 0.
int<lower=1> n_tests;
int<lower=4 * n_tests> n_probabilities;
vector[n_probabilities] intercept;
vector[n_probabilities] width;
array[n_probabilities] int<lower=1, upper=n_linked> source;
vector[n_probabilities] youden_weight;

// At a truncated end, a beta prior's power applies to the probability instead of the unit value.
int<lower=0> n_truncated;
array[n_truncated] int<lower=1, upper=n_probabilities> truncated;
vector[n_truncated] truncated_power;

// Pooled prevalences; see functions/pooling.stan.
int<lower=1> pooled_mean_coordinate;
int<lower=1> pooled_sd_coordinate;
vector<lower=0>[n_pooled] pooled_precision;
vector[n_pooled] pooled_weighted_mean;

// There is a cell for each population and pattern that occur together.
// A row of indicators marks a pattern's positive results and then its negative ones; a missing result has neither.
int<lower=1> n_patterns;
int<lower=1> n_cells;
array[n_cells] int<lower=1, upper=n_probabilities> cell_diseased;
array[n_cells] int<lower=1, upper=n_probabilities> cell_healthy;
array[n_cells] int<lower=1, upper=n_patterns> cell_pattern;
vector<lower=0>[n_cells] counts;
matrix[n_patterns, 2 * n_tests] diseased_indicators;
matrix[n_patterns, 2 * n_tests] healthy_indicators;
