#pragma once

// The whole public interface. io.hpp and model_file.hpp need isopleth::io, the others
// isopleth::core.

#include "isopleth/error.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/geometry.hpp"
#include "isopleth/image.hpp"
#include "isopleth/io.hpp"
#include "isopleth/model.hpp"
#include "isopleth/model_file.hpp"
#include "isopleth/segment.hpp"
