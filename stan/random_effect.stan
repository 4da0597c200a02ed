// Groups of tests that share a normal effect within a class (Qu, Tan and Kutner 1996; Dendukuri and Joseph 2001).
functions {
  #include common/functions.stan
  #include functions/quadrature.stan
}
data {
  #include common/data.stan

  // Members are listed group by group.
  int<lower=0> n_groups;
  int<lower=0> n_members;
  array[n_groups] int<lower=0, upper=1> group_is_diseased;
  array[n_groups + 1] int<lower=1> group_start;
  array[n_members] int<lower=1, upper=4 * n_tests> member_probability;
  array[n_members] int<lower=1, upper=n_linked> member_coordinate;

  // A group is integrated once for each distinct pattern of its own tests.
  array[n_groups] int<lower=1> group_patterns;
  int<lower=0> max_group_patterns;
  matrix[max_group_patterns, n_members] is_positive;
  matrix[max_group_patterns, n_members] is_negative;
  array[n_groups, n_patterns] int<lower=1> group_pattern;

  #include common/quadrature_data.stan
}
transformed data {
  // A loading is signed if its prior is not half-normal.
  vector[n_members] member_scale = half_normal_scale[member_coordinate];
  vector[n_members] is_signed;
  for (m in 1:n_members) {
    is_signed[m] = member_scale[m] == 0;
  }
  #include common/quadrature_rules.stan
}
parameters {
  vector[n_linked + n_pooled] standard;
}
model {
  #include common/model.stan
  for (g in 1:n_groups) {
    int from = group_start[g];
    int to = group_start[g + 1] - 1;
    vector[to - from + 1] loadings = is_signed[from:to] .* logits[member_coordinate[from:to]]
                                     - member_scale[from:to] .* log_complement[member_coordinate[from:to]];
    vector[to - from + 1] positive = probabilities[member_probability[from:to]];
    int rule = choose_quadrature_rule(loadings, nodes_per_side, nodes_per_width);
    vector[group_patterns[g]] integrals = integrate_random_effect(
      positive, loadings, is_positive[1:group_patterns[g], from:to], is_negative[1:group_patterns[g], from:to],
      nodes[rule, 1:n_nodes[rule]], weights[1:n_nodes[rule], rule]);
    if (group_is_diseased[g]) {
      diseased = diseased .* integrals[group_pattern[g]];
    } else {
      healthy = healthy .* integrals[group_pattern[g]];
    }
  }
  target += compute_log_likelihood(probabilities, cell_diseased, cell_healthy, diseased, healthy, cell_pattern, counts);
}
