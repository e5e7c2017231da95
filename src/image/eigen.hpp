#pragma once

// Eigen's vector code sums in an order that depends on the vector width, and on ARM it fuses
// multiply-adds. Include Eigen only through this header.
#define EIGEN_DONT_VECTORIZE

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
