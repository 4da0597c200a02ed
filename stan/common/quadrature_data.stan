// The available trapezoidal rules; see functions/quadrature.stan.
int<lower=1> n_rules;
array[n_rules] int<lower=1> nodes_per_side;
real<lower=0> node_range;
real<lower=0> nodes_per_width;
