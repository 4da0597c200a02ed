/**
 * Return the index of the trapezoidal rule that integrates out a group's effect. The integrand narrows as the loadings
 * and the group grow, and the step shrinks with it, so that the error stays far below the Monte Carlo error.
 */
int choose_quadrature_rule(vector loadings, array[] int nodes_per_side, data real nodes_per_width) {
  real required = nodes_per_width * sqrt(1 + dot_self(loadings));
  int rule = 1;
  while (rule < size(nodes_per_side) && nodes_per_side[rule] < required) {
    rule += 1;
  }
  return rule;
}

/**
 * Return the probability of each pattern of a group of tests that share one normal effect.
 * `positive` holds the marginal probabilities of a positive result; the indicators mark each pattern's results.
 */
vector integrate_random_effect(vector positive, vector loadings, data matrix is_positive, data matrix is_negative,
                               data row_vector nodes, data vector weights) {
  vector[rows(positive)] intercepts = inv_Phi(positive) .* sqrt(1 + square(loadings));
  matrix[rows(positive), cols(nodes)] slopes = loadings * nodes;
  matrix[rows(positive), cols(nodes)] conditional = Phi(rep_matrix(intercepts, cols(nodes)) + slopes);
  // The floor keeps 0 * log(0) out of the products.
  matrix[rows(positive), cols(nodes)] log_positive = log(conditional + 1e-100);
  matrix[rows(positive), cols(nodes)] log_negative = log((1 - conditional) + 1e-100);
  matrix[rows(is_positive), cols(nodes)] from_positives = is_positive * log_positive;
  matrix[rows(is_positive), cols(nodes)] from_negatives = is_negative * log_negative;
  return exp(from_positives + from_negatives) * weights;
}
