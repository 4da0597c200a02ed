// An accuracy is a sensitivity or a specificity at one threshold, and a result's probability is the difference of two
// accuracies, or of an accuracy and the constant 0 or 1.

// A threshold is (offset + map * inputs) / exp(log scale). The inputs of a binormal test are its anchor and its steps,
// and its thresholds come first. A normal test's input is its healthy mean, and its scale is its healthy sd.
int<lower=0> n_thresholds;
int<lower=0, upper=n_thresholds> n_binormal;
int<lower=0> n_threshold_inputs;
array[n_threshold_inputs] int<lower=1, upper=n_values> threshold_input;
vector[n_thresholds] threshold_offset;
matrix[n_thresholds, n_threshold_inputs] threshold_map;
array[n_thresholds] int<lower=1, upper=n_values> threshold_log_scale;
array[n_thresholds] int<lower=1, upper=n_values> threshold_auc;
array[n_thresholds] int<lower=1, upper=n_values> threshold_log_sd;

// The base value of an accuracy that is separate by population is a weighted mean.
int<lower=0> n_means;
int<lower=0> n_mean_inputs;
array[n_mean_inputs] int<lower=1, upper=n_values> mean_input;
matrix[n_means, n_mean_inputs] mean_weights;

// The probabilities whose log odds are needed.
int<lower=1> n_log_odds;
array[n_log_odds] int<lower=1, upper=n_values> log_odds_input;

// A regression has consecutive columns of `design`, and consecutive terms, which are padded to the most rows of any.
// The first `n_accuracy_regressions` give the log odds of accuracies. mixture_data.stan describes the others.
int<lower=1> n_regressions;
int<lower=0, upper=n_regressions - 1> n_accuracy_regressions;
int<lower=1> max_regression_rows;
array[n_regressions] int<lower=1, upper=max_regression_rows> regression_rows;
array[n_regressions + 1] int<lower=1> column_start;
array[n_regressions + 1] int<lower=1> term_start;
int<lower=1> n_columns;
matrix[max_regression_rows, n_columns] design;
array[n_columns] int<lower=1, upper=n_values> column_value;
int<lower=0> n_terms;
matrix[max_regression_rows, n_terms] term_sign;
array[n_terms, max_regression_rows] int<lower=1, upper=n_values> term_value;

int<lower=1> n_results;
array[n_results] int<lower=1, upper=n_values> result_minuend;
array[n_results] int<lower=1, upper=n_values> result_subtrahend;
