// Adds the log likelihood, without the multinomial constant.
{
  vector[n_class_patterns] pattern_products = multiply_elements(values, pattern_factor);
  values[(n_written + 1):(n_written + n_class_patterns)] = pattern_products;
}
vector[n_cells] diseased = multiply_elements(values, diseased_factor);
vector[n_cells] healthy = multiply_elements(values, healthy_factor);
for (r in (n_accuracy_regressions + 1):n_regressions) {
  vector[n_cells] odds = exp(compute_linear_predictor(
    values, r, regression_rows, column_start, design, column_value, term_start, term_sign, term_value));
  vector[n_cells] divisor = 1 + odds;
  if (r <= n_accuracy_regressions + n_diseased_regressions) {
    diseased = diseased ./ divisor;
  } else if (r < n_regressions) {
    healthy = healthy ./ divisor;
  } else {
    vector[n_cells] log_probabilities = log((odds .* diseased + healthy) ./ divisor);
    target += dot_product(counts, log_probabilities);
    if (n_free > 0) {
      vector[n_cells] free_log_ratios = counts .* (log(healthy + 1e-300) - log_probabilities);
      vector[n_free] prior_log_odds = values[infection_log_odds];
      target += compute_freedom_term(free_log_ratios, prior_log_odds, first_cell, last_cell);
    }
  }
}
