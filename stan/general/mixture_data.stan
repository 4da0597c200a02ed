// Factors that are the same for every subject are multiplied once for each pattern: the diseased, then the healthy.
int<lower=1> n_pattern_factors;
int<lower=1> n_class_patterns;
array[n_pattern_factors, n_class_patterns] int<lower=1, upper=n_values> pattern_factor;

// A cell's probability in a class is the product of some values, and of a logistic regression for each binary test
// whose accuracy varies outside a random effect. Such a regression gives the log odds against the cell's result.
// They follow those of the accuracies, first for the diseased. The last regression gives the log odds of disease.
int<lower=1> n_cells;
vector<lower=0>[n_cells] counts;
int<lower=1> n_diseased_factors;
int<lower=1> n_healthy_factors;
array[n_diseased_factors, n_cells] int<lower=1, upper=n_values> diseased_factor;
array[n_healthy_factors, n_cells] int<lower=1, upper=n_values> healthy_factor;
int<lower=0> n_diseased_regressions;

// The populations that may be free of disease; see functions/freedom.stan.
int<lower=0> n_free;
array[n_free] int<lower=1, upper=n_values> infection_log_odds;
array[n_free] int<lower=1, upper=n_cells> first_cell;
array[n_free] int<lower=1, upper=n_cells> last_cell;
