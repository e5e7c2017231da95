// The rasters that GDAL reads for us.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <thread>

#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "io/block_parts.hpp"
#include "io/codecs.hpp"
#include "io/formats.hpp"
#include "io/gdal/sources.hpp"
#include "io/georeference.hpp"
#include "io/limits.hpp"
#include "io/sample_roles.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;

// As much as GDAL looks at to tell a format.
constexpr std::uint64_t gdal_head_size = 1024;

constexpr std::string_view raw_extensions[] = {"",     ".img", ".dat", ".raw", ".bin",
                                               ".bsq", ".bil", ".bip", ".flt", ".envi"};

std::string head_if_there(const fs::path& path, std::uint64_t size = gdal_head_size) {
  std::error_code absent;
  return is_regular_file(path, absent) ? InputFile(path).head(size) : "";
}

std::string_view format_of_raster_header(const fs::path& header) {
  const std::string text = lower_case(head_if_there(header));
  if (text.starts_with("envi")) return "envi";
  const auto has = [&](const char* key) { return text.find(key) != std::string::npos; };
  return has("ncols") && has("nrows") ? "esri raster" : "";
}

// A mask, and the control points that ArcGIS gives a scanned map.
std::string sidecar_for_gdal(const fs::path& path) {
  constexpr std::uint64_t longest_sidecar = 1 << 24;
  const std::string name = path.filename().string();
  const fs::path mask = fs::path(path) += ".msk";
  if (std::error_code absent; exists(mask, absent)) return name + ".msk";
  const std::string text = head_if_there(fs::path(path) += ".aux.xml", longest_sidecar);
  return text.find("<SourceGCPs") != std::string::npos ? name + ".aux.xml" : "";
}

// The codes of GDALDataType.
PixelType type_of_gdal(int code, bool signed_bytes) {
  using enum PixelType;
  constexpr std::pair<int, PixelType> types[] = {
      {1, uint8},   {2, uint16},  {3, int16},   {4, uint32}, {5, int32},
      {6, float32}, {7, float64}, {12, uint64}, {13, int64}, {14, int8}};
  for (const auto& [own, type] : types) {
    if (own == code) return type == uint8 && signed_bytes ? int8 : type;
  }
  throw Error("its values are complex, or of a type that is not read");
}

class GdalParts : public BlockParts {
 public:
  GdalParts(const GdalSession& gdal, const InputFile& file, const ReadOptions& options,
            std::string_view format)
      : BlockParts(file.path(), options) {
    stored_.format = format;
    local_sources(gdal, file.path());
    name_ = dataset_name(file.path());
    if (format == "netcdf") {
      const std::string variable = choose_variable(gdal, options.variable);
      if (!variable.empty()) local_sources(gdal, file.path(), variable);
      name_ = dataset_name(file.path(), variable);
    }
    void* dataset = own_dataset(gdal);
    const auto count = [&](const char* name) { return gdal.function<int(void*)>(name)(dataset); };
    stored_.shape = {.height = count("GDALGetRasterYSize"), .width = count("GDALGetRasterXSize")};
    stored_.channels = count("GDALGetRasterCount");
    if (stored_.channels < 1) throw Error("it holds no raster");
    if (stored_.channels > max_channels)
      throw Error(fmt::format("it has {} bands; the limit is {}", stored_.channels, max_channels));
    read_bands(gdal, dataset, options.labels);
    read_place(gdal, dataset);
    if (format == "tiff" && !items(gdal, dataset, "SUBDATASETS").empty())
      stored_.notices.emplace_back("only its first page was read, to which its sidecar belongs");
    // GDAL gives zeros for what a raw file lacks.
    const std::string packing = item(gdal, dataset, "file_compression", "ENVI");
    if ((format == "envi" && packing != "1") || file.head(3) == "CDF") {
      check_fits_file(1.0 * stored_.shape.pixels() * stored_.channels * size_of(stored_.type) +
                          leading_number(item(gdal, dataset, "header_offset", "ENVI")).value_or(0),
                      file.size(), stored_.shape);
    }
    stored_.lossy =
        options.labels && (item(gdal, dataset, "COMPRESSION_REVERSIBILITY") == "LOSSY" ||
                           item(gdal, dataset, "COMPRESSION").ends_with("JPEG"));
    int width = 0;
    int height = 0;
    gdal.function<void(void*, int*, int*)>("GDALGetBlockSize")(band(gdal, dataset, 0), &width,
                                                               &height);
    // The blocks of a VRT are not those of its sources, so larger ones waste less at their edges.
    set_blocks({.height = height, .width = width}, format == "vrt" ? 1024 : 512);
    if (stored_.meaning.alpha_channel && options.axes.find('c') == std::string::npos)
      look_at_alpha(options.labels);
  }

  ~GdalParts() override {
    const GdalSession gdal;
    datasets_.clear();
  }

 private:
  static void* band(const GdalSession& gdal, void* dataset, int index) {
    return gdal.function<void*(void*, int)>("GDALGetRasterBand")(dataset, index + 1);
  }

  static std::string item(const GdalSession& gdal, void* owner, const std::string& key,
                          const char* domain = "IMAGE_STRUCTURE") {
    const char* text = gdal.function<const char*(void*, const char*, const char*)>(
        "GDALGetMetadataItem")(owner, key.c_str(), domain);
    return text != nullptr ? text : "";
  }

  // As KEY=VALUE, and valid while the dataset is open.
  static std::vector<std::string_view> items(const GdalSession& gdal, void* dataset,
                                             const char* domain) {
    char** list = gdal.function<char**(void*, const char*)>("GDALGetMetadata")(dataset, domain);
    return {list, list + gdal.function<int(char**)>("CSLCount")(list)};
  }

  // Empty if the file has just one raster, and none was asked for.
  std::string choose_variable(const GdalSession& gdal, const std::string& wanted) const {
    const GdalHandle dataset = gdal.open(name_);
    std::vector<std::string> names;
    for (const std::string_view entry : items(gdal, dataset.get(), "SUBDATASETS")) {
      if (entry.substr(0, entry.find('=')).ends_with("_NAME"))
        names.emplace_back(entry.substr(entry.rfind(':') + 1));
    }
    if (names.empty()) {
      if (wanted.empty() || gdal.function<int(void*)>("GDALGetRasterCount")(dataset.get()) == 0)
        return {};
      names.push_back(item(gdal, band(gdal, dataset.get(), 0), "NETCDF_VARNAME", nullptr));
    }
    if (wanted.empty() && names.size() == 1) return names[0];
    if (std::ranges::count(names, wanted) > 0) return wanted;
    throw Error(
        fmt::format("{}; choose one with --variable, or variable= in Python: {}",
                    wanted.empty() ? "it holds several variables" : "it has no variable " + wanted,
                    fmt::join(names, ", ")));
  }

  // GDAL shares a VRT's sources among the datasets that one thread opens, so none changes threads.
  void* own_dataset(const GdalSession& gdal) const {
    const std::thread::id thread = std::this_thread::get_id();
    if (const std::lock_guard lock(datasets_mutex_); datasets_.contains(thread))
      return datasets_.at(thread).get();
    GdalHandle dataset = gdal.open(name_);
    const std::lock_guard lock(datasets_mutex_);
    return datasets_.emplace(thread, std::move(dataset)).first->second.get();
  }

  void read_bands(const GdalSession& gdal, void* dataset, bool labels) {
    constexpr int alpha_band = 6;
    // The flags of a mask that says no more than the band's values do.
    constexpr std::array implied_masks{1, 6, 8};
    constexpr int shared_mask = 2;
    std::vector<Band> bands;
    for (int i = 0; i < stored_.channels; ++i) {
      void* own = band(gdal, dataset, i);
      const auto code = [&](const char* name) { return gdal.function<int(void*)>(name)(own); };
      const auto number = [&](const char* name) {
        int found = 0;
        const double value = gdal.function<double(void*, int*)>(name)(own, &found);
        return found != 0 ? std::optional(value) : std::nullopt;
      };
      const int type = code("GDALGetRasterDataType");
      gdal_type_ =
          i == 0 ? type : gdal.function<int(int, int)>("GDALDataTypeUnion")(gdal_type_, type);
      bands.push_back(
          {number("GDALGetRasterNoDataValue"),
           {number("GDALGetRasterScale").value_or(1), number("GDALGetRasterOffset").value_or(0)},
           gdal.function<const char*(void*)>("GDALGetDescription")(own)});
      if (i > 0 && code("GDALGetRasterColorInterpretation") == alpha_band)
        stored_.meaning.alpha_channel = i;
      const int flags = code("GDALGetMaskFlags");
      if (std::ranges::count(implied_masks, flags) == 0 &&
          (masked_bands_.empty() || (flags & shared_mask) == 0))
        masked_bands_.push_back(i);
    }
    void* first = band(gdal, dataset, 0);
    stored_.type = type_of_gdal(gdal_type_, item(gdal, first, "PIXELTYPE") == "SIGNEDBYTE");
    stored_.has_mask = !masked_bands_.empty();
    read_palette(gdal, first);
    const auto nodata = stored_.meaning.take_bands(bands, stored_.type, labels, stored_.notices);
    if (std::isfinite(nodata.value_or(0))) nodata_ = nodata;
  }

  void read_palette(const GdalSession& gdal, void* first) {
    void* table = gdal.function<void*(void*)>("GDALGetRasterColorTable")(first);
    if (table == nullptr || stored_.channels > 1 ||
        (stored_.type != PixelType::uint8 && stored_.type != PixelType::uint16))
      return;
    const auto entry = gdal.function<const std::uint16_t*(void*, int)>("GDALGetColorEntry");
    decltype(SampleMeaning::palette) palette;
    while (const std::uint16_t* color = entry(table, static_cast<int>(palette.size())))
      palette.push_back({color[0], color[1], color[2], color[3]});
    if (palette.empty() || is_color_map(palette)) return;
    palette.resize(std::size_t{1} << 8 * size_of(stored_.type), {0, 0, 0, UINT8_MAX});
    stored_.meaning.model = SampleMeaning::Model::palette;
    stored_.meaning.palette = std::move(palette);
  }

  // A netCDF file in longitude and latitude seldom names a datum.
  static bool has_longitude_axis(const GdalSession& gdal, void* dataset) {
    return std::ranges::any_of(items(gdal, dataset, nullptr), [](std::string_view entry) {
      return entry.ends_with("#units=degrees_east");
    });
  }

  void read_place(const GdalSession& gdal, void* dataset) {
    struct ControlPoint {
      const char* id;
      const char* info;
      double column, row, x, y, z;
    };
    const auto part = [&](const char* name) { return gdal.function<void*(void*)>(name)(dataset); };
    Georeference reference;
    void* system = part("GDALGetSpatialRef");
    std::array<double, 6> transform{};
    if (gdal.function<int(void*, double*)>("GDALGetGeoTransform")(dataset, transform.data()) == 0 &&
        transform != std::array<double, 6>{0, 1, 0, 0, 0, 1}) {
      set_transform(reference, transform);
    } else {
      const std::span points(static_cast<const ControlPoint*>(part("GDALGetGCPs")),
                             gdal.function<int(void*)>("GDALGetGCPCount")(dataset));
      for (const ControlPoint& point : points) {
        reference.tie_points.insert(reference.tie_points.end(),
                                    {point.column, point.row, 0, point.x, point.y, point.z});
      }
      system = part("GDALGetGCPSpatialRef");
    }
    if (reference == Georeference{}) return;
    const bool in_degrees = system == nullptr && has_longitude_axis(gdal, dataset);
    set_coordinate_system(reference, in_degrees ? "EPSG:4326" : gdal.text_of_system(system),
                          stored_.notices);
    stored_.geometry = map_geometry(reference, stored_.shape, stored_.notices);
  }

  // In the central block alone, since any window of a JPEG 2000 file costs a whole tile.
  void look_at_alpha(bool labels) {
    const Shape& block = stored_.block;
    const Image center =
        GdalParts::decode({.y = (stored_.shape.height / block.height - 1) / 2 * block.height,
                           .x = (stored_.shape.width / block.width - 1) / 2 * block.width,
                           .height = block.height,
                           .width = block.width});
    const auto read = [&](const Box& box) { return copy_image(crop(center.view(), box)); };
    settle_alpha(stored_.meaning, labels, block, stored_.channels, read, stored_.notices);
  }

  Shape start_cache(double size) override {
    // Only the command streams, so no one else has set this. It holds the blocks of the sources.
    if (stored_.format == "vrt")
      GdalSession().function<void(std::int64_t)>("GDALSetCacheMax64")(std::max(size, 32e6));
    return BlockParts::start_cache(size);
  }

  Image decode(const Box& box) const override {
    using Step = std::int64_t;
    const GdalSession gdal;
    void* dataset = own_dataset(gdal);
    Image block = allocate_claimed(stored_.type, box.shape(), stored_.channels);
    const Strides strides = block.view().strides;
    const auto [x, y, width, height] =
        std::array<int, 4>{static_cast<int>(box.x), static_cast<int>(box.y),
                           static_cast<int>(box.width), static_cast<int>(box.height)};
    if (gdal.function<int(void*, int, int, int, int, int, void*, int, int, int, int, int*, Step,
                          Step, Step, void*)>("GDALDatasetRasterIOEx")(
            dataset, 0, x, y, width, height, block.bytes().data(), width, height, gdal_type_,
            stored_.channels, nullptr, strides.x, strides.y, strides.channel, nullptr) != 0)
      gdal.fail();
    for (const int index : masked_bands_) {
      std::vector<std::uint8_t> shown(box.pixels());
      void* mask = gdal.function<void*(void*)>("GDALGetMaskBand")(band(gdal, dataset, index));
      if (gdal.function<int(void*, int, int, int, int, int, void*, int, int, int, int, int)>(
              "GDALRasterIO")(mask, 0, x, y, width, height, shown.data(), width, height, 1, 0, 0) !=
          0)
        gdal.fail();
      intersect_mask(block, shown);
      gdal.function<int(void*)>("GDALFlushRasterCache")(mask);
    }
    // GDAL would keep a copy of each block, up to a twentieth of the machine's memory.
    for (int i = 0; stored_.format != "vrt" && i < stored_.channels; ++i)
      gdal.function<int(void*)>("GDALFlushRasterCache")(band(gdal, dataset, i));
    return block;
  }

  std::string name_;
  int gdal_type_ = 0;
  std::vector<int> masked_bands_;
  mutable std::mutex datasets_mutex_;
  mutable std::map<std::thread::id, GdalHandle> datasets_;
};

}  // namespace

std::string_view gdal_format_of(const InputFile& file) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, std::string_view> signatures[] = {
      {"\0\0\0\x0cjP  "sv, "jpeg 2000"},
      {"\xff\x4f\xff\x51", "jpeg 2000"},
      {"CDF\1", "netcdf"},
      {"CDF\2", "netcdf"},
      {"EHFA_HEADER_TAG", "erdas imagine"},
      {"ncols ", "esri ascii grid"},
      {"NCOLS ", "esri ascii grid"}};
  const fs::path& path = file.path();
  const std::string head = file.head(gdal_head_size);
  for (const auto& [signature, format] : signatures) {
    if (head.starts_with(signature) && !has_extension(path, ".hdr")) return format;
  }
  if (std::string_view(head.c_str()).find("<VRTDataset") != std::string_view::npos) return "vrt";
  if (head.starts_with("\x89HDF") && (has_extension(path, ".nc") || has_extension(path, ".nc4")))
    return "netcdf";
  if (has_extension(path, ".hgt")) return "srtm";
  // Raw pixels can start with any bytes. A header lies beside the raster's other files too.
  if (std::ranges::count(raw_extensions, lower_case(path.extension().string())) == 0) return {};
  for (const char* ending : {".hdr", ".HDR"}) {
    for (const fs::path& header :
         {fs::path(path).replace_extension(ending), fs::path(path) += ending}) {
      if (const std::string_view format = format_of_raster_header(header); !format.empty())
        return format;
    }
  }
  return {};
}

bool is_raster_header(const fs::path& path) {
  return has_extension(path, ".hdr") && !format_of_raster_header(path).empty();
}

fs::path raster_of_header(const fs::path& path) {
  if (!is_raster_header(path)) return path;
  for (const std::string_view extension : raw_extensions) {
    fs::path raster = fs::path(path).replace_extension() += extension;
    if (std::error_code absent; is_regular_file(raster, absent)) return raster;
  }
  throw Error("it is the header of a raster whose pixels are not beside it; give their file");
}

std::shared_ptr<BlockParts> open_with_gdal(const InputFile& file, const ReadOptions& options) {
  std::string_view format = gdal_format_of(file);
  std::string purpose = fmt::format("reading {} files", format);
  if (format.empty()) {
    const std::string sidecar = sidecar_for_gdal(file.path());
    if (sidecar.empty()) return nullptr;
    format = format_by_signature(file);
    if (format != "tiff" && format != "png" && format != "jpeg" && format != "bmp") return nullptr;
    purpose = fmt::format("reading it with {}", sidecar);
  }
  return std::make_shared<GdalParts>(GdalSession(purpose), file, options, format);
}

std::vector<fs::path> files_of_raster(const fs::path& path) {
  const InputFile file(raster_of_header(path));
  if (gdal_format_of(file).empty()) return {};
  return local_sources(GdalSession(), file.path());
}

}  // namespace isopleth
