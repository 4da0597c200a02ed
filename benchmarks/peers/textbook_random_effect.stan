#include textbook_data.stan
parameters {
  vector<lower=0, upper=1>[P] prev;
  vector<lower=0, upper=1>[J] se;
  vector<lower=0, upper=1>[J - 1] sp;
  real<lower=0> loading;
}
model {
  #include textbook_accuracy.stan
  prev ~ beta(prev_prior[ : , 1], prev_prior[ : , 2]);
  loading ~ std_normal();
  array[J - 1] vector[Q] positive;
  array[J - 1] vector[Q] negative;
  for (j in 2 : J) {
    positive[j - 1] = Phi(inv_Phi(se[j]) * sqrt(1 + square(loading)) + loading * node);
    negative[j - 1] = 1 - positive[j - 1];
  }
  for (c in 1 : C) {
    vector[Q] given = weight;
    real healthy = 1 - y[c, 1];
    for (j in 2 : J) {
      given .*= y[c, j] ? positive[j - 1] : negative[j - 1];
      healthy *= y[c, j] ? 1 - sp[j - 1] : sp[j - 1];
    }
    real diseased = (y[c, 1] ? se[1] : 1 - se[1]) * sum(given);
    target += count[c] * log(prev[pop[c]] * diseased + (1 - prev[pop[c]]) * healthy);
  }
}
