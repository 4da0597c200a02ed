/** Return fmin(a, b) exactly, using only operations that stay vectorized. */
vector compute_elementwise_min(vector a, vector b) {
  vector[rows(a)] difference = a - b;
  vector[rows(a)] half_sign = 0.5 * difference ./ (abs(difference) + 1e-150);
  return (0.5 - half_sign) .* a + (0.5 + half_sign) .* b;
}

/** Return min(values) to 1e-9, using only operations that stay vectorized. If sharper, a tie would double the gradient. */
real compute_soft_min(vector values) {
  return log_sum_exp(-1e9 * values) / -1e9;
}

/**
 * Return the factors by which one block's covariances multiply the patterns' probabilities under independence, and add
 * the terms of the covariances' prior other than the beta density of `position`.
 *
 * `products` holds f_j * f_k for every pair with both results positive, then the first only, the second only and
 * neither. `position` is each covariance's position between its bounds, and `signs` maps covariances to those outcomes.
 * A pattern's factor is 1 + the sum of the ratios s * c / (f_j * f_k) that `selection` marks for it.
 *
 * With several pairs, only a polytope within the box of bounds gives every pattern a probability of at least 0.
 * Rejecting the other points makes NUTS diverge, so the box is contracted onto the polytope along rays from 0.
 * The contraction vanishes towards 0, where a uniform one would make the density non-differentiable.
 */
vector compute_covariance_factors_lp(vector products, vector position, data vector may_be_negative, data matrix signs,
                                     data vector beta_a, data vector beta_b,
                                     data matrix selection, data matrix complete_selection) {
  int n = rows(position);
  vector[n] below = may_be_negative .* compute_elementwise_min(products[1:n], products[(3 * n + 1):(4 * n)]);
  vector[n] span = below + compute_elementwise_min(products[(n + 1):(2 * n)], products[(2 * n + 1):(3 * n)]);
  vector[n] covariance = span .* position - below;
  vector[4 * n] ratios = (signs * covariance) ./ products;
  if (n > 1) {
    vector[rows(complete_selection)] sums = complete_selection * ratios;
    real contraction = inv_sqrt(1 + square(compute_soft_min(sums)) - square(compute_soft_min(ratios)));
    vector[n] contracted = (contraction * covariance + below) ./ span;
    target += (n + 2) * log(contraction);
    target += dot_product(beta_a - 1, log(contracted ./ position));
    target += dot_product(beta_b - 1, log((1 - contracted) ./ (1 - position)));
    ratios = contraction * ratios;
  }
  return 1 + selection * ratios;
}
