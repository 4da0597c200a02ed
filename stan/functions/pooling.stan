/**
 * Return the logits of the pooled prevalences, and add their prior given `mean` and `sd`.
 *
 * The parameterization is partially non-centred (Papaspiliopoulos, Roberts and Skold 2003). Each population's likelihood
 * is approximated as exp(weighted_mean * logit - precision * logit^2 / 2), and `x` is the logit standardized by the
 * resulting conditional posterior. That is exact for any approximation, and a good one removes the funnel.
 */
vector compute_pooled_logits_lp(vector x, real mean, real sd, data vector precision, data vector weighted_mean) {
  vector[rows(x)] sds = rep_vector(sd, rows(x));
  vector[rows(x)] inflation = 1 + square(sds) .* precision;
  vector[rows(x)] standardized = (sds .* (weighted_mean - mean * precision) + x .* sqrt(inflation)) ./ inflation;
  target += -0.5 * (dot_self(standardized) + sum(log(inflation)));
  return mean + sd * standardized;
}
