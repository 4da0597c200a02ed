// These functions use only operations that stanc --O1 can compile to its struct-of-arrays form.
// One append_row or min would revert the whole program to scalar autodiff: check with --debug-mem-patterns.
#include functions/transforms.stan
#include functions/pooling.stan
#include functions/mixture.stan
