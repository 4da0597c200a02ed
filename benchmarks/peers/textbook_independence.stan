#include textbook_data.stan
parameters {
  vector<lower=0, upper=1>[J] se;
  vector<lower=0, upper=1>[J] sp;
  vector<lower=0, upper=1>[pooled ? 0 : P] separate;
  vector[pooled ? P : 0] z;
  vector[pooled] mu;
  vector<lower=0>[pooled] sigma;
}
transformed parameters {
  vector[P] prev = pooled ? inv_logit(mu[1] + sigma[1] * z) : separate;
}
model {
  #include textbook_accuracy.stan
  if (pooled) {
    z ~ std_normal();
    mu ~ normal(0, 2);
    sigma ~ normal(0, 2);
  } else {
    separate ~ beta(prev_prior[ : , 1], prev_prior[ : , 2]);
  }
  for (c in 1 : C) {
    real diseased = prev[pop[c]];
    real healthy = 1 - prev[pop[c]];
    for (j in 1 : J) {
      if (y[c, j] >= 0) {
        diseased *= y[c, j] ? se[j] : 1 - se[j];
        healthy *= y[c, j] ? 1 - sp[j] : sp[j];
      }
    }
    target += count[c] * log(diseased + healthy);
  }
}
