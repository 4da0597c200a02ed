// The preconditioner; see functions/transforms.stan.
int<lower=1> n_coordinates;
int<lower=0> n_shared;
vector[n_coordinates] linear_mean;
matrix[n_coordinates, n_shared] shared_factor;
vector[n_coordinates] local_scale;
vector[n_coordinates] marginal_centre;
vector[n_coordinates] marginal_slope;
vector[n_coordinates] marginal_skew;

// The first values are constant: 0, 1 and the fixed parameters.
int<lower=2> n_constants;
vector[n_constants] constants;

// A linked coordinate's value is linear in its logit, the inverse logit (the unit value) and the softplus of the logit.
int<lower=0> n_linked;
array[n_linked] int<lower=1, upper=n_coordinates> linked_coordinate;
vector[n_linked] intercept;
vector[n_linked] logit_weight;
vector[n_linked] unit_weight;
vector[n_linked] softplus_weight;

// The logit's density has powers of the unit value and of its complement, and normal factors of the logit and softplus.
vector[n_linked] unit_power;
vector[n_linked] complement_power;
vector[n_linked] logit_mean;
vector<lower=0>[n_linked] logit_precision;
vector<lower=0>[n_linked] softplus_precision;

// At a truncated end, a beta prior's power applies to the value, or to its complement, instead of the unit value.
int<lower=0> n_truncated;
array[n_truncated] int<lower=1, upper=n_values> truncated_value;
vector[n_truncated] truncated_power;
vector[n_truncated] truncated_complement_power;

// A value with a normal prior is location + unit * its coordinate. For a log-normal parameter it is the logarithm.
int<lower=0> n_normal;
array[n_normal] int<lower=1, upper=n_coordinates> normal_coordinate;
vector[n_normal] normal_location;
vector<lower=0>[n_normal] normal_unit;
vector<lower=0>[n_normal] normal_scale;

// A hierarchy is the pooled prevalences, or one accuracy of one test in every population; see functions/hierarchy.stan.
// It writes its members' standardized logits, and then their values. A member is correlated with the standardized logit
// `member_partner` of an earlier hierarchy. Without one, that index and `hierarchy_correlation` refer to the constant 0.
int<lower=0> n_hierarchies;
array[n_hierarchies + 1] int<lower=1> hierarchy_start;
array[n_hierarchies] int<lower=1, upper=n_values> hierarchy_mean;
array[n_hierarchies] int<lower=1, upper=n_values> hierarchy_sd;
array[n_hierarchies] int<lower=1, upper=n_values> hierarchy_correlation;
array[n_hierarchies] int<lower=0, upper=1> mean_is_probability;
array[n_hierarchies] int<lower=0, upper=1> members_are_probabilities;
int<lower=0> n_members;
array[n_members] int<lower=1, upper=n_coordinates> member_coordinate;
array[n_members] int<lower=1, upper=n_values> member_partner;
vector<lower=0>[n_members] member_precision;
vector[n_members] member_weighted_mean;
real<lower=0> margin;

// The sum of the Youden indices is linear in the parameters.
int<lower=1> n_oriented;
array[n_oriented] int<lower=1, upper=n_values> orientation_value;
vector[n_oriented] orientation_weight;
