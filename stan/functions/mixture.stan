/** Return the log likelihood of the cells, without the multinomial constant, given each pattern's class probabilities. */
real compute_log_likelihood(vector probabilities, array[] int cell_diseased, array[] int cell_healthy,
                            vector diseased, vector healthy, array[] int cell_pattern, data vector counts) {
  return dot_product(counts, log(probabilities[cell_diseased] .* diseased[cell_pattern]
                                 + probabilities[cell_healthy] .* healthy[cell_pattern]));
}
