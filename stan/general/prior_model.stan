// Adds the priors, and writes the parameters' values. Thresholds and covariances are completed by later steps.
vector[n_coordinates] x = apply_preconditioner_lp(standard, linear_mean, shared_factor, local_scale,
                                                  marginal_centre, marginal_slope, marginal_skew);
values[1:n_constants] = constants;
n_written += n_constants;

if (n_linked > 0) {
  vector[n_linked] linked = x[linked_coordinate];
  vector[n_linked] logits = apply_link_lp(linked);
  vector[n_linked] log_complement = log1m_inv_logit(logits);
  target += dot_product(unit_power, logits) + dot_product(unit_power + complement_power, log_complement);
  target += -0.5 * dot_product(logit_precision, square(logits - logit_mean));
  target += -0.5 * dot_product(softplus_precision, square(log_complement));
  values[(n_written + 1):(n_written + n_linked)] = logit_weight .* logits + unit_weight .* exp(logits + log_complement)
                                                   - softplus_weight .* log_complement + intercept;
  n_written += n_linked;
}
if (n_truncated > 0) {
  vector[n_truncated] truncated = values[truncated_value];
  target += dot_product(truncated_power, log(truncated)) + dot_product(truncated_complement_power, log(1 - truncated));
}
if (n_normal > 0) {
  vector[n_normal] deviations = normal_unit .* x[normal_coordinate];
  target += -0.5 * dot_product(inv_square(normal_scale), square(deviations));
  values[(n_written + 1):(n_written + n_normal)] = deviations + normal_location;
  n_written += n_normal;
}

for (h in 1:n_hierarchies) {
  int from = hierarchy_start[h];
  int to = hierarchy_start[h + 1] - 1;
  int n = to - from + 1;
  real mean_logit = get_element(values, hierarchy_mean[h]);
  real marginal_sd = get_element(values, hierarchy_sd[h]);
  real correlation = get_element(values, hierarchy_correlation[h]);
  if (mean_is_probability[h]) {
    mean_logit = logit(mean_logit);
  }
  real conditional_sd = marginal_sd * sqrt(1 - square(correlation));
  vector[n] offsets = (marginal_sd * correlation) * values[member_partner[from:to]];
  vector[n] coordinates = x[member_coordinate[from:to]];
  vector[n] members = compute_offset_logits_lp(coordinates, mean_logit, offsets, conditional_sd,
                                               member_precision[from:to], member_weighted_mean[from:to]);
  vector[n] standardized = inv(marginal_sd) * (-mean_logit + members);
  if (members_are_probabilities[h]) {
    members = margin + (1 - 2 * margin) * inv_logit(members);
  }
  values[(n_written + 1):(n_written + n)] = standardized;
  values[(n_written + n + 1):(n_written + 2 * n)] = members;
  n_written += 2 * n;
}

// The sum of the Youden indices is positive, which excludes the label-switched solution.
if (dot_product(orientation_weight, values[orientation_value]) <= 0) {
  target += negative_infinity();
}
