/**
 * Return, for each row, s * c / (f_j * f_k) for a pair whose covariance c is at its bound for that row's subjects.
 *
 * `first` and `second` are f_j and f_k, the probabilities of the pair's results. `is_raised` marks the rows in which
 * s * c is positive, and `is_lowered` those in which it is negative. A row with a missing result has neither.
 */
vector compute_extreme_ratios(vector first, vector second, data vector is_raised, data vector is_lowered) {
  vector[rows(first)] first_odds = (1 - first) ./ (first + 1e-100);
  vector[rows(first)] second_odds = (1 - second) ./ (second + 1e-100);
  vector[rows(first)] excess = first_odds .* second_odds - 1;
  vector[rows(first)] upper_ratio = compute_elementwise_min(first_odds, second_odds);
  // min(1, first_odds * second_odds), in a form that is exact if the product is large.
  vector[rows(first)] lower_ratio = 1 + 0.5 * (excess - abs(excess));
  return is_raised .* upper_ratio - is_lowered .* lower_ratio;
}

/**
 * Return the probability of each row of results of a group of tests that share one normal effect.
 *
 * `marginal` holds the probabilities of being beyond a threshold, and `loadings` their tests' loadings. A result's
 * probability is the difference of the elements `minuend` and `subtrahend`, and `row_results` has each test's result in
 * each row. `offsets` is positive for the constant probability 1, which must stay exact.
 */
vector integrate_interval_results(vector marginal, vector loadings, data vector offsets,
                                  array[] int minuend, array[] int subtrahend, array[,] int row_results,
                                  data row_vector nodes, data vector weights) {
  vector[rows(marginal)] intercepts = inv_Phi(1e-300 + (1 - 2e-16) * marginal) .* sqrt(1 + square(loadings)) + offsets;
  matrix[rows(marginal), cols(nodes)] slopes = loadings * nodes;
  matrix[rows(marginal), cols(nodes)] conditional = Phi(rep_matrix(intercepts, cols(nodes)) + slopes);
  matrix[size(minuend), cols(nodes)] results = conditional[minuend] - conditional[subtrahend];
  matrix[size(row_results[1]), cols(nodes)] product = results[row_results[1]];
  for (test in 2:size(row_results)) {
    product = product .* results[row_results[test]];
  }
  return product * weights;
}
