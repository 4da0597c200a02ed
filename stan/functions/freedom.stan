/**
 * Return what summing out the indicators of infection adds to the log likelihood of populations that are all infected.
 *
 * `log_ratios` is each cell's log likelihood if its population is free, minus that if it is infected. A population's
 * cells run from `first_cell` to `last_cell`, and `log_odds` are its prior log odds of being infected.
 */
real compute_freedom_term(vector log_ratios, vector log_odds, array[] int first_cell, array[] int last_cell) {
  vector[rows(log_ratios)] running_sums = cumulative_sum(log_ratios);
  vector[rows(log_odds)] sums = running_sums[last_cell] - running_sums[first_cell] + log_ratios[first_cell];
  vector[rows(log_odds)] prior_free_log_odds = -log_odds;
  vector[rows(log_odds)] posterior_free_log_odds = sums - log_odds;
  return sum(log1m_inv_logit(prior_free_log_odds) - log1m_inv_logit(posterior_free_log_odds));
}
