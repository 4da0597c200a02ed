functions {
  real covariance(vector p, real position) {
    real lower_bound = -fmin(p[1] * p[2], (1 - p[1]) * (1 - p[2]));
    real upper_bound = min(p) - p[1] * p[2];
    return lower_bound + position * (upper_bound - lower_bound);
  }
}
#include textbook_data.stan
parameters {
  vector<lower=0, upper=1>[P] prev;
  vector<lower=0, upper=1>[2] se;
  vector<lower=0, upper=1>[2] sp;
  vector<lower=0, upper=1>[2] position;
}
transformed parameters {
  real cov_diseased = covariance(se, position[1]);
  real cov_healthy = covariance(sp, position[2]);
}
model {
  #include textbook_accuracy.stan
  prev ~ beta(prev_prior[ : , 1], prev_prior[ : , 2]);
  for (c in 1 : C) {
    int agree = y[c, 1] == y[c, 2] ? 1 : -1;
    real diseased = (y[c, 1] ? se[1] : 1 - se[1]) * (y[c, 2] ? se[2] : 1 - se[2]) + agree * cov_diseased;
    real healthy = (y[c, 1] ? 1 - sp[1] : sp[1]) * (y[c, 2] ? 1 - sp[2] : sp[2]) + agree * cov_healthy;
    target += count[c] * log(prev[pop[c]] * diseased + (1 - prev[pop[c]]) * healthy);
  }
}
