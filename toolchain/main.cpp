// CmdStan's main program, without the algorithms that goldless never runs: their templates are slow to compile.
// NUTS with the unit_e and diag_e metrics, and log_prob, are unchanged.

// These define the real functions. Their include guards then keep the macros below from renaming the definitions.
#include <stan/math/prim/fun/Eigen.hpp>
#include <stan/model/model_base.hpp>
#include <stan/services/experimental/advi/fullrank.hpp>
#include <stan/services/experimental/advi/meanfield.hpp>
#include <stan/services/optimize/bfgs.hpp>
#include <stan/services/optimize/laplace_sample.hpp>
#include <stan/services/optimize/lbfgs.hpp>
#include <stan/services/optimize/newton.hpp>
#include <stan/services/pathfinder/multi.hpp>
#include <stan/services/pathfinder/single.hpp>
#include <stan/services/sample/hmc_nuts_dense_e.hpp>
#include <stan/services/sample/hmc_nuts_dense_e_adapt.hpp>
#include <stan/services/sample/hmc_static_dense_e.hpp>
#include <stan/services/sample/hmc_static_dense_e_adapt.hpp>
#include <stan/services/sample/hmc_static_diag_e.hpp>
#include <stan/services/sample/hmc_static_diag_e_adapt.hpp>
#include <stan/services/sample/hmc_static_unit_e.hpp>
#include <stan/services/sample/hmc_static_unit_e_adapt.hpp>

#include <stdexcept>

namespace goldless {
template <bool Jacobian = false, typename... Args>
int reject_algorithm(Args&&...) {
  throw std::invalid_argument("This algorithm is not compiled in. Use NUTS with metric=unit_e or metric=diag_e.");
}

template <typename Model, bool Jacobian, typename... Args>
int reject_algorithm(Args&&...) {
  return reject_algorithm();
}
}  // namespace goldless

// CmdStan calls each algorithm by its qualified name.
namespace stan::services {
using goldless::reject_algorithm;
namespace experimental::advi { using goldless::reject_algorithm; }
namespace optimize { using goldless::reject_algorithm; }
namespace pathfinder { using goldless::reject_algorithm; }
namespace sample { using goldless::reject_algorithm; }
}  // namespace stan::services

#define bfgs reject_algorithm
#define fullrank reject_algorithm
#define hmc_nuts_dense_e reject_algorithm
#define hmc_nuts_dense_e_adapt reject_algorithm
#define hmc_static_dense_e reject_algorithm
#define hmc_static_dense_e_adapt reject_algorithm
#define hmc_static_diag_e reject_algorithm
#define hmc_static_diag_e_adapt reject_algorithm
#define hmc_static_unit_e reject_algorithm
#define hmc_static_unit_e_adapt reject_algorithm
#define laplace_sample reject_algorithm
#define lbfgs reject_algorithm
#define meanfield reject_algorithm
#define newton reject_algorithm
#define pathfinder_lbfgs_multi reject_algorithm
#define pathfinder_lbfgs_single reject_algorithm

#include <cmdstan/main.cpp>
