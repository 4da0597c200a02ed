/**
 * Map the sampler's near-standard-normal parameters to unconstrained coordinates, and add the log Jacobian.
 * A linear map supplies the correlations, and a hyperbola in each coordinate the skewness.
 * The change of variables is exact, so it affects only the efficiency of sampling.
 */
vector apply_preconditioner_lp(vector standard, data vector mean, data matrix shared_factor, data vector local_scale,
                               data vector centre, data vector slope, data vector skew) {
  vector[rows(standard)] z = mean + shared_factor * head(standard, cols(shared_factor)) + local_scale .* standard;
  vector[rows(standard)] root = sqrt(square(z) + 4);
  target += sum(log(slope + skew .* z ./ root));
  return centre + slope .* z + skew .* root;
}

/**
 * Map coordinates to logits, and add the log Jacobian.
 * The logit grows as the square, as under a probit link, so a posterior concentrated near 0 or 1 has a normal tail.
 */
vector apply_link_lp(vector x) {
  vector[rows(x)] quarter_square = 0.25 * square(x);
  vector[rows(x)] root = sqrt(2.56 + quarter_square);
  target += sum(log(root + quarter_square ./ root));
  return x .* root;
}
