// Defines `probabilities`, adds the priors, and computes each pattern's probability under independence in each class.
vector[n_linked + n_pooled] x = apply_preconditioner_lp(standard, linear_mean, shared_factor, local_scale,
                                                        marginal_centre, marginal_slope, marginal_skew);
vector[n_linked] logits = apply_link_lp(x[1:n_linked]);
vector[n_linked] log_complement = log1m_inv_logit(logits);
vector[n_linked] unit = exp(logits + log_complement);
target += dot_product(unit_power, logits) + dot_product(unit_power + complement_power, log_complement);
if (n_normal > 0) {
  target += -0.5 * dot_product(normal_precision, square(logits[normal_coordinate]));
}
if (n_half_normal > 0) {
  target += -0.5 * dot_self(log_complement[half_normal_coordinate]);
}

vector[n_probabilities] probabilities = intercept + width .* unit[source];
if (n_truncated > 0) {
  target += dot_product(truncated_power, log(probabilities[truncated]));
}
if (n_pooled > 0) {
  real pooled_mean = logits[pooled_mean_coordinate];
  real pooled_sd = -half_normal_scale[pooled_sd_coordinate] * log_complement[pooled_sd_coordinate];
  vector[n_pooled] pooled = inv_logit(compute_pooled_logits_lp(
    x[(n_linked + 1):(n_linked + n_pooled)], pooled_mean, pooled_sd, pooled_precision, pooled_weighted_mean));
  probabilities[(n_probabilities - 2 * n_pooled + 1):(n_probabilities - n_pooled)] = pooled;
  probabilities[(n_probabilities - n_pooled + 1):n_probabilities] = 1 - pooled;
}

// The sum of the Youden indices is positive, which excludes the label-switched solution.
if (dot_product(youden_weight, probabilities) <= 0) {
  target += negative_infinity();
}

vector[4 * n_tests] log_probabilities = log(probabilities[1:(4 * n_tests)]);
vector[n_patterns] diseased = exp(diseased_indicators * log_probabilities[1:(2 * n_tests)]);
vector[n_patterns] healthy = exp(healthy_indicators * log_probabilities[(2 * n_tests + 1):(4 * n_tests)]);
