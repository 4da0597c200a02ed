// Pairs are listed block by block. A block has four entries for each of its pairs, as covariance.stan describes.
int<lower=0> n_blocks;
int<lower=0> n_pairs;
int<lower=1> max_block_pairs;
array[n_blocks + 1] int<lower=1> block_start;
array[4 * n_pairs] int<lower=1, upper=n_values> first_probability;
array[4 * n_pairs] int<lower=1, upper=n_values> second_probability;
matrix[4 * n_pairs, n_pairs] signs;
array[n_pairs] int<lower=1, upper=n_values> pair_position;
vector<lower=0, upper=1>[n_pairs] may_be_negative;
vector<lower=0>[n_pairs] beta_a;
vector<lower=0>[n_pairs] beta_b;
array[n_blocks] int<lower=4> block_patterns;
int<lower=0> max_block_patterns;
matrix[max_block_patterns, 4 * n_pairs] complete_selection;

// A block's rows are its distinct results and profiles of subjects. If its covariances may be infeasible for some
// profile, further rows hold every complete pattern for every profile. A pair has two columns of `pair_agreement`,
// which mark the rows in which its results agree and differ.
int<lower=0> max_block_rows;
array[n_blocks] int<lower=1, upper=max_block_rows> block_observed_rows;
array[n_blocks] int<lower=1, upper=max_block_rows> block_rows;
array[n_pairs, max_block_rows] int<lower=1, upper=n_values> first_result;
array[n_pairs, max_block_rows] int<lower=1, upper=n_values> second_result;
matrix[max_block_rows, 2 * n_pairs] pair_agreement;

// Each group with a random effect has consecutive tests, accuracies and results; see varying_dependence.stan.
// `group_minuend` and `group_subtrahend` index the group's own accuracies, and `group_row_results` its own results.
int<lower=0> n_groups;
array[n_groups + 1] int<lower=1> group_test_start;
array[n_groups + 1] int<lower=1> group_accuracy_start;
array[n_groups + 1] int<lower=1> group_result_start;
int<lower=0> n_group_tests;
int<lower=0> n_group_accuracies;
int<lower=0> n_group_results;
array[n_group_tests] int<lower=1, upper=n_values> test_loading;
array[n_group_accuracies] int<lower=1, upper=n_values> group_accuracy;
array[n_group_accuracies] int<lower=1, upper=n_values> accuracy_loading;
vector[n_group_accuracies] accuracy_offset;
array[n_group_results] int<lower=1, upper=n_group_accuracies> group_minuend;
array[n_group_results] int<lower=1, upper=n_group_accuracies> group_subtrahend;
int<lower=0> max_group_rows;
array[n_groups] int<lower=1, upper=max_group_rows> group_rows;
array[n_group_tests, max_group_rows] int<lower=1, upper=n_group_results> group_row_results;
#include common/quadrature_data.stan
