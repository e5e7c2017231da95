#pragma once

#include <nifti1.h>

#include <utility>

#include "isopleth/image.hpp"

namespace isopleth {

inline constexpr std::pair<int, PixelType> nifti_types[] = {
    {DT_UINT8, PixelType::uint8},     {DT_INT8, PixelType::int8},
    {DT_UINT16, PixelType::uint16},   {DT_INT16, PixelType::int16},
    {DT_UINT32, PixelType::uint32},   {DT_INT32, PixelType::int32},
    {DT_UINT64, PixelType::uint64},   {DT_INT64, PixelType::int64},
    {DT_FLOAT32, PixelType::float32}, {DT_FLOAT64, PixelType::float64},
    {DT_RGB24, PixelType::uint8},     {DT_RGBA32, PixelType::uint8},
    {DT_UINT8, PixelType::boolean}};

/// The affine is the sform, or else the qform.
Geometry geometry_from_nifti(const NiftiForms& forms, const Shape& shape);

NiftiForms nifti_from_geometry(const Geometry& geometry, const Shape& shape);

}  // namespace isopleth
