// Pairwise covariances within either class (Dendukuri and Joseph 2001).
functions {
  #include common/functions.stan
  #include functions/covariance.stan
}
data {
  #include common/data.stan

  // Pairs are listed block by block. A block has four entries for each of its pairs, as covariance.stan describes.
  int<lower=0> n_blocks;
  int<lower=0> n_pairs;
  array[n_blocks] int<lower=0, upper=1> block_is_diseased;
  array[n_blocks + 1] int<lower=1> block_start;
  array[4 * n_pairs] int<lower=1, upper=4 * n_tests> first_probability;
  array[4 * n_pairs] int<lower=1, upper=4 * n_tests> second_probability;
  matrix[4 * n_pairs, n_pairs] signs;
  array[n_pairs] int<lower=1, upper=n_linked> pair_coordinate;
  vector<lower=0, upper=1>[n_pairs] may_be_negative;
  vector<lower=0>[n_pairs] beta_a;
  vector<lower=0>[n_pairs] beta_b;
  real<lower=0> margin;
  matrix[n_patterns, 4 * n_pairs] selection;
  array[n_blocks] int<lower=4> block_patterns;
  int<lower=0> max_block_patterns;
  matrix[max_block_patterns, 4 * n_pairs] complete_selection;
}
parameters {
  vector[n_linked + n_pooled] standard;
}
model {
  #include common/model.stan
  for (b in 1:n_blocks) {
    int from = block_start[b];
    int to = block_start[b + 1] - 1;
    vector[4 * (to - from + 1)] products = probabilities[first_probability[(4 * from - 3):(4 * to)]]
                                           .* probabilities[second_probability[(4 * from - 3):(4 * to)]];
    vector[to - from + 1] position = margin + (1 - 2 * margin) * unit[pair_coordinate[from:to]];
    vector[n_patterns] factors = compute_covariance_factors_lp(
      products, position, may_be_negative[from:to], signs[(4 * from - 3):(4 * to), from:to],
      beta_a[from:to], beta_b[from:to],
      selection[:, (4 * from - 3):(4 * to)], complete_selection[1:block_patterns[b], (4 * from - 3):(4 * to)]);
    if (block_is_diseased[b]) {
      diseased = diseased .* factors;
    } else {
      healthy = healthy .* factors;
    }
  }
  target += compute_log_likelihood(probabilities, cell_diseased, cell_healthy, diseased, healthy, cell_pattern, counts);
}
