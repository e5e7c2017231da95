#pragma once

// The whole public interface. What reads or writes files needs isopleth::io.

#include "isopleth/canvas.hpp"
#include "isopleth/compare.hpp"
#include "isopleth/error.hpp"
#include "isopleth/evaluate.hpp"
#include "isopleth/execution.hpp"
#include "isopleth/export.hpp"
#include "isopleth/extract.hpp"
#include "isopleth/geometry.hpp"
#include "isopleth/image.hpp"
#include "isopleth/io.hpp"
#include "isopleth/malaria.hpp"
#include "isopleth/measure.hpp"
#include "isopleth/model.hpp"
#include "isopleth/model_file.hpp"
#include "isopleth/objects.hpp"
#include "isopleth/regions.hpp"
#include "isopleth/report.hpp"
#include "isopleth/segment.hpp"
#include "isopleth/sizes.hpp"
