data {
  int J; // tests
  int S; // the last S tests have a specificity to estimate
  int P; // populations
  int C; // cells
  int Q; // quadrature nodes
  array[C, J] int<lower=-1, upper=1> y; // -1 is missing
  array[C] int<lower=1, upper=P> pop;
  array[C] int<lower=1> count;
  int<lower=0, upper=1> pooled;
  matrix[P, 2] prev_prior;
  matrix[J, 2] se_prior;
  matrix[S, 2] sp_prior;
  vector[Q] node;
  vector[Q] weight;
}
