/** Return the log odds of `probabilities`. The floor keeps them finite where a probability is fixed at 0 or 1. */
vector compute_log_odds(vector probabilities) {
  return log(probabilities + 1e-100) - log((1 - probabilities) + 1e-100);
}

/**
 * Return the linear predictor of regression `r`, whose other arguments general/result_data.stan describes.
 * It is a matrix product, plus a term for each grouping that has too many levels for indicator columns.
 */
vector compute_linear_predictor(vector values, int r, array[] int row_counts,
                                array[] int column_start, data matrix design, array[] int column_value,
                                array[] int term_start, data matrix term_sign, array[,] int term_value) {
  int n = row_counts[r];
  int from = column_start[r];
  int to = column_start[r + 1] - 1;
  vector[n] predictor = design[1:n, from:to] * values[column_value[from:to]];
  for (t in term_start[r]:(term_start[r + 1] - 1)) {
    predictor = predictor + term_sign[1:n, t] .* values[term_value[t, 1:n]];
  }
  return predictor;
}
