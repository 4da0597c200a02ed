// Tests that are conditionally independent given the class (Hui and Walter 1980; Walter and Irwig 1988; Joseph et al. 1995).
functions {
  #include common/functions.stan
}
data {
  #include common/data.stan
}
parameters {
  vector[n_linked + n_pooled] standard;
}
model {
  #include common/model.stan
  target += compute_log_likelihood(probabilities, cell_diseased, cell_healthy, diseased, healthy, cell_pattern, counts);
}
