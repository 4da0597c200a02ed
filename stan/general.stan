// Any named model with effects, freedom from disease, logit-normal priors or graded tests.
//
// Every intermediate quantity is an element of the vector `values`. Each step reads earlier elements through indices
// that are data, and writes the next consecutive ones. So the structure of a study is data, and each step is vectorized.
functions {
  #include common/functions.stan
  #include functions/covariance.stan
  #include functions/quadrature.stan
  #include functions/elements.stan
  #include functions/hierarchy.stan
  #include functions/regression.stan
  #include functions/varying_dependence.stan
  #include functions/freedom.stan
}
data {
  int<lower=1> n_values;
  #include general/prior_data.stan
  #include general/result_data.stan
  #include general/dependence_data.stan
  #include general/mixture_data.stan
}
transformed data {
  matrix[4 * max_block_pairs, 4 * max_block_pairs] identity = identity_matrix(4 * max_block_pairs);
  #include common/quadrature_rules.stan
}
parameters {
  vector[n_coordinates] standard;
}
model {
  vector[n_values] values;
  int n_written = 0;
  #include general/prior_model.stan
  #include general/result_model.stan
  #include general/dependence_model.stan
  #include general/mixture_model.stan
}
