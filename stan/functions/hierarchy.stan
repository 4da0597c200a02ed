/**
 * Return logits with the prior Normal(mean + offsets, sd), and add that prior.
 * The parameterization is that of compute_pooled_logits_lp. The offsets shear `x`, which has a Jacobian of 1.
 */
vector compute_offset_logits_lp(vector x, real mean, vector offsets, real sd,
                                data vector precision, data vector weighted_mean) {
  vector[rows(x)] rates = rep_vector(sd, rows(x)) .* precision;
  vector[rows(x)] sheared = x - offsets .* rates ./ sqrt(1 + sd * rates);
  vector[rows(x)] logits = compute_pooled_logits_lp(sheared, mean, sd, precision, weighted_mean);
  return offsets + logits;
}
