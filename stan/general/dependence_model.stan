// Completes the covariances' prior, and writes a factor for each row of each block and of each group.
for (b in 1:n_blocks) {
  int from = block_start[b];
  int to = block_start[b + 1] - 1;
  int n = to - from + 1;
  vector[4 * n] products = values[first_probability[(4 * from - 3):(4 * to)]]
                           .* values[second_probability[(4 * from - 3):(4 * to)]];
  vector[n] position = values[pair_position[from:to]];
  vector[4 * n] base_factors = compute_covariance_factors_lp(
    products, position, may_be_negative[from:to], signs[(4 * from - 3):(4 * to), from:to],
    beta_a[from:to], beta_b[from:to],
    identity[1:(4 * n), 1:(4 * n)], complete_selection[1:block_patterns[b], (4 * from - 3):(4 * to)]);
  // A covariance's fraction of its bound is the largest relative decrease among the pair's four outcomes.
  vector[n] agreeing = compute_elementwise_min(base_factors[1:n], base_factors[(3 * n + 1):(4 * n)]);
  vector[n] differing = compute_elementwise_min(base_factors[(n + 1):(2 * n)], base_factors[(2 * n + 1):(3 * n)]);
  vector[n] least = compute_elementwise_min(agreeing, differing);
  vector[n] fractions = 1 - least;

  // Up to a sum of 1, the block is a mixture of independence and of single pairs at their bounds, and so is feasible.
  int n_observed = block_observed_rows[b];
  int n_rows = n_observed;
  if (sum(fractions) > 1) {
    n_rows = block_rows[b];
  }
  vector[n_rows] factors = rep_vector(1, n_rows);
  for (pair in from:to) {
    int i = pair - from + 1;
    int is_positive = sum(differing[i:i]) < sum(agreeing[i:i]);
    vector[n_rows] first = values[first_result[pair, 1:n_rows]];
    vector[n_rows] second = values[second_result[pair, 1:n_rows]];
    vector[n_rows] ratios = compute_extreme_ratios(first, second, pair_agreement[1:n_rows, 2 * pair - is_positive],
                                                   pair_agreement[1:n_rows, 2 * pair - 1 + is_positive]);
    real fraction = get_element(fractions, i);
    factors = factors + fraction * ratios;
  }
  if (n_rows > n_observed) {
    // The sum is twice that of the negative factors, which rounding alone keeps far below the tolerance.
    if (sum(abs(factors) - factors) > 2e-9) {
      target += negative_infinity();
    }
  }
  values[(n_written + 1):(n_written + n_observed)] = abs(factors[1:n_observed]);
  n_written += n_observed;
}

for (g in 1:n_groups) {
  int first_test = group_test_start[g];
  int last_test = group_test_start[g + 1] - 1;
  int from = group_accuracy_start[g];
  int to = group_accuracy_start[g + 1] - 1;
  int first_difference = group_result_start[g];
  int last_difference = group_result_start[g + 1] - 1;
  vector[last_test - first_test + 1] test_loadings = values[test_loading[first_test:last_test]];
  vector[to - from + 1] marginal = values[group_accuracy[from:to]];
  vector[to - from + 1] loadings = values[accuracy_loading[from:to]];
  array[last_test - first_test + 1, group_rows[g]] int row_results = group_row_results[first_test:last_test,
                                                                                       1:group_rows[g]];
  int rule = choose_quadrature_rule(test_loadings, nodes_per_side, nodes_per_width);
  vector[group_rows[g]] integrals = integrate_interval_results(
    marginal, loadings, accuracy_offset[from:to],
    group_minuend[first_difference:last_difference], group_subtrahend[first_difference:last_difference], row_results,
    nodes[rule, 1:n_nodes[rule]], weights[1:n_nodes[rule], rule]);
  values[(n_written + 1):(n_written + group_rows[g])] = integrals;
  n_written += group_rows[g];
}
