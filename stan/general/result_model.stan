// Adds the thresholds' prior, and writes the accuracies and the probabilities of single results.
if (n_thresholds > 0) {
  vector[n_thresholds] thresholds = (threshold_map * values[threshold_input] + threshold_offset)
                                    ./ exp(values[threshold_log_scale]);
  vector[n_thresholds] log_sds = values[threshold_log_sd];
  vector[n_thresholds] sds = exp(log_sds);
  vector[n_thresholds] probits = (inv_Phi(values[threshold_auc]) .* sqrt(1 + square(sds)) - thresholds) ./ sds;
  if (n_binormal > 0) {
    // Sorted draws from the equal mixture of the two classes' scores.
    vector[n_thresholds] log_healthy = -0.5 * square(thresholds);
    vector[n_thresholds] log_ratios = -0.5 * square(probits) - log_sds - log_healthy;
    vector[n_thresholds] log_densities = log_healthy - log1m_inv_logit(log_ratios);
    target += sum(log_densities[1:n_binormal]);
  }
  values[(n_written + 1):(n_written + n_thresholds)] = Phi(probits);
  values[(n_written + n_thresholds + 1):(n_written + 2 * n_thresholds)] = Phi(thresholds);
  n_written += 2 * n_thresholds;
}
if (n_means > 0) {
  vector[n_means] means = mean_weights * values[mean_input];
  values[(n_written + 1):(n_written + n_means)] = means;
  n_written += n_means;
}
{
  vector[n_log_odds] probabilities = values[log_odds_input];
  values[(n_written + 1):(n_written + n_log_odds)] = compute_log_odds(probabilities);
  n_written += n_log_odds;
}
for (r in 1:n_accuracy_regressions) {
  vector[regression_rows[r]] log_odds = compute_linear_predictor(
    values, r, regression_rows, column_start, design, column_value, term_start, term_sign, term_value);
  values[(n_written + 1):(n_written + regression_rows[r])] = inv_logit(log_odds);
  n_written += regression_rows[r];
}
{
  vector[n_results] differences = values[result_minuend] - values[result_subtrahend];
  values[(n_written + 1):(n_written + n_results)] = differences;
  n_written += n_results;
}
