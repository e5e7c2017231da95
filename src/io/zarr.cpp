#include "io/zarr.hpp"

#include <algorithm>
#include <cstring>
#include <list>
#include <nlohmann/json.hpp>

#include "image/affine.hpp"
#include "image/copy.hpp"
#include "image/view_source.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/mark.hpp"
#include "io/resolution.hpp"
#include "system/process.hpp"

namespace isopleth {
namespace {

namespace fs = std::filesystem;
using ZarrJson = nlohmann::json;

// pip puts the command beside its environment's Python, or on Windows one folder below it.
fs::path python_for_zarr() {
  if (const std::string named = environment_variable("ISOPLETH_PYTHON"); !named.empty())
    return named;
  const fs::path here = own_module().parent_path();
  for (const fs::path& path : {here / program_file("python3"), here / program_file("python"),
                               here.parent_path() / program_file("python")}) {
    if (std::error_code missing; is_regular_file(path, missing)) return path;
  }
  return program_file("python3");
}

// One process serves all threads, and lasts until this one ends.
std::string ask_python_process(const fs::path& store, const std::string& request, Image image) {
  const std::span<std::byte> pixels = image.bytes();
  static std::mutex mutex;
  static std::optional<ChildProcess> python;
  const std::lock_guard lock(mutex);
  const bool fresh = !python;
  const std::string path = store.string();
  const bool writes = ZarrJson::parse(request).at("do") == "write";
  const std::array<std::uint64_t, 4> sizes{path.size(), request.size(), writes ? pixels.size() : 0,
                                           writes ? 0 : pixels.size()};
  try {
    // Without -P, a zarr.py among the user's data would be run.
    if (fresh)
      python.emplace(python_for_zarr(), std::vector<std::string>{"-P", "-m", "isopleth._zarr"});
    std::uint64_t size = 0;
    if (python->send(sizes.data(), sizeof sizes) && python->send(path.data(), path.size()) &&
        python->send(request.data(), request.size()) && python->send(pixels.data(), sizes[2]) &&
        python->receive(&size, sizeof size) && size < (1 << 26)) {
      std::string answer(size, '\0');
      if (python->receive(answer.data(), size) && python->receive(pixels.data(), sizes[3]))
        return answer;
    }
  } catch (const std::system_error&) {
    // There is no Python, for which the remedy is the same.
  }
  python.reset();
  throw Error(fresh ? "OME-Zarr needs the Python package: run `pip install 'isopleth[zarr]'`, and "
                      "use the command that it installs, or `python -m isopleth`"
                    : "the Python process that reads and writes OME-Zarr has ended");
}

ZarrLibrary& zarr_library() {
  static ZarrLibrary library = ask_python_process;
  return library;
}

ZarrJson ask_zarr(const fs::path& store, const ZarrJson& request, const Image& pixels = {}) {
  ZarrJson answer = ZarrJson::parse(zarr_library()(store, request.dump(), pixels));
  if (answer.contains("error")) throw Error(answer["error"].get<std::string>());
  return answer;
}

// Lists in requests and answers have an entry for each of t, z, y, x and c.
void exchange_zarr_pixels(const fs::path& store, const char* verb, const Box& box, Image& pixels) {
  const auto [frames, depth, height, width] = pixels.shape();
  ask_zarr(store,
           {{"do", verb},
            {"start", {box.frame, box.z, box.y, box.x, 0}},
            {"shape", {frames, depth, height, width, pixels.channels()}}},
           pixels);
}

constexpr std::pair<std::string_view, std::string_view> zarr_length_units[] = {
    {"femtometer", "fm"}, {"picometer", "pm"},  {"angstrom", "angstrom"},
    {"nanometer", "nm"},  {"micrometer", "um"}, {"millimeter", "mm"},
    {"centimeter", "cm"}, {"decimeter", "dm"},  {"meter", "m"},
    {"hectometer", "hm"}, {"kilometer", "km"},  {"inch", "inch"},
    {"foot", "ft"},       {"yard", "yd"},       {"mile", "mi"}};

std::string unit_from_zarr(std::string_view name) {
  for (const auto& [theirs, ours] : zarr_length_units) {
    if (name == theirs) return std::string(ours);
  }
  return length_unit(name);
}

std::optional<double> zarr_frame_interval(double step, std::string_view unit) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"microsecond", 1e-6}, {"millisecond", 1e-3}, {"second", 1},
      {"minute", 60},        {"hour", 3600},        {"day", 86400}};
  for (const auto& [name, seconds] : units) {
    if (unit == name && step > 0) return step * seconds;
  }
  return std::nullopt;
}

// A translation is taken as ITK takes an origin. Sizes are put into the unit of x.
Geometry zarr_geometry(const ZarrJson& found, const Shape& shape) {
  const auto units = found.at("units").get<std::array<std::string, 5>>();
  const auto scale = found.at("scale").get<std::array<double, 5>>();
  const auto shift = found.at("translation").get<std::array<double, 5>>();
  Geometry geometry{.unit = unit_from_zarr(units[3])};
  if (shape.frames > 1) geometry.frame_interval = zarr_frame_interval(scale[0], units[0]);
  Affine affine{};
  for (int i = 0; i < 3; ++i) {
    const auto own = millimeters_per_unit({.unit = unit_from_zarr(units[3 - i])});
    const auto common = millimeters_per_unit(geometry);
    const double factor = own && common ? *own / *common : 1;
    affine[i][i] = scale[3 - i] * factor;
    affine[i][3] = shift[3 - i] * factor;
  }
  const std::array spacing{shape.depth > 1 ? std::abs(affine[2][2]) : 1, std::abs(affine[1][1]),
                           std::abs(affine[0][0])};
  const bool moved = affine_column(affine, 3) != Vector3{};
  if (!is_placement(affine) ||
      (geometry.unit.empty() && !moved && spacing == std::array{1.0, 1.0, 1.0}))
    return {.frame_interval = geometry.frame_interval};
  geometry.spacing = spacing;
  // Every axis needs a scale, so a distance that is not known is a bare 1.
  if (!geometry.unit.empty() && units[1].empty() && scale[1] == 1)
    guess_z_spacing(geometry, shape.depth > 1);
  if (moved) geometry.affine = scale_world(affine, lps_signs);
  return geometry;
}

StoredHeader describe_zarr(const fs::path& store) {
  const ZarrJson found = ask_zarr(store, {{"do", "describe"}});
  const auto shape = found.at("shape").get<std::array<std::int64_t, 5>>();
  const auto chunk = found.at("chunk").get<std::array<std::int64_t, 5>>();
  StoredHeader header{.format = "ome-zarr",
                      .shape = {shape[0], shape[1], shape[2], shape[3]},
                      .block = {1, chunk[1], chunk[2], chunk[3]},
                      .tiled = true,
                      .notices = found.at("notices").get<std::vector<std::string>>(),
                      .label_extension = ".ome.zarr"};
  for (int i = 0; i <= static_cast<int>(PixelType::float64); ++i) {
    if (found.at("type").get<std::string>() == name_of(PixelType{i})) header.type = PixelType{i};
  }
  header.channels = allocate_claimed(header.type, {.height = 1, .width = 1}, shape[4]).channels();
  check_fits_memory(found.at("chunk_bytes").get<double>(), "chunks");
  header.geometry = zarr_geometry(found, header.shape);
  for (const ZarrJson& name : found.at("channel_names"))
    header.meaning.bands.push_back({.name = name.get<std::string>()});
  return header;
}

constexpr std::int64_t zarr_block_side = 512;

using ZarrBlockKey = std::array<std::int64_t, 4>;

// Calls `visit(key, block, part)` for each block of this size that `box` has a part of.
void visit_zarr_blocks(const Box& box, const Shape& size, const Shape& whole, auto visit) {
  for (std::int64_t z = box.z - box.z % size.depth; z < box.z + box.depth; z += size.depth) {
    for (std::int64_t y = box.y - box.y % size.height; y < box.y + box.height; y += size.height) {
      for (std::int64_t x = box.x - box.x % size.width; x < box.x + box.width; x += size.width) {
        const Box block{box.frame,
                        z,
                        y,
                        x,
                        std::min(size.depth, whole.depth - z),
                        std::min(size.height, whole.height - y),
                        std::min(size.width, whole.width - x)};
        Box part = box.within(block);
        part.z = std::max(z, box.z);
        part.depth = std::min(z + block.depth, box.z + box.depth) - part.z;
        visit(ZarrBlockKey{box.frame, z, y, x}, block, part);
      }
    }
  }
}

// Between the dense pixels of two boxes, which both contain `part`.
void copy_zarr_part(const Box& part, const Layout& pixel, const Box& from_box, const void* from,
                    const Box& to_box, void* to) {
  const std::size_t size = size_of(pixel.type);
  const auto start = [&](const Box& box) {
    return box.index(part.z, part.y, part.x) * pixel.channels * size;
  };
  copy_pixels(static_cast<const std::byte*>(from) + start(from_box),
              Strides::dense(from_box.shape(), pixel.channels, size),
              static_cast<std::byte*>(to) + start(to_box),
              Strides::dense(to_box.shape(), pixel.channels, size), part.shape(), pixel.channels,
              size);
}

class ZarrParts : public FileParts {
 public:
  ZarrParts(const fs::path& store, const ReadOptions& options)
      : FileParts(store, options), store_(store) {
    stored_ = describe_zarr(store);
    // Small chunks are asked for together.
    for (std::int64_t* side : {&stored_.block.height, &stored_.block.width})
      *side *= std::max<std::int64_t>(zarr_block_side / *side, 1);
  }

 private:
  Shape start_cache(double size) override {
    // Enough for the blocks that meet at a tile's corner.
    constexpr double fewest_blocks = 4;
    Shape block = stored_.block;
    most_blocks_ =
        static_cast<std::size_t>(std::max(fewest_blocks, size / pixel_size() / block.pixels()));
    // A tile takes all slices of its chunks, if it still has room for rows and columns.
    const auto room = static_cast<std::int64_t>(size / pixel_size() / (2 * zarr_block_side));
    block.depth = std::clamp<std::int64_t>(room, 1, std::min(block.depth, zarr_block_side));
    return block;
  }

  Image read_samples(const Box& box) const override {
    Image image(stored_.type, box.shape(), stored_.channels);
    visit_zarr_blocks(box, stored_.block, stored_.shape,
                      [&](const ZarrBlockKey&, const Box& block, const Box& part) {
                        copy_zarr_part(part, {{}, stored_.type, stored_.channels}, block,
                                       cached(block).bytes().data(), box, image.bytes().data());
                      });
    return image;
  }

  Image cached(const Box& block) const {
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find(recent_, block, &std::pair<Box, Image>::first);
    if (found == recent_.end()) {
      if (recent_.size() >= most_blocks_) recent_.pop_back();
      Image pixels = allocate_claimed(stored_.type, block.shape(), stored_.channels);
      exchange_zarr_pixels(store_, "read", block, pixels);
      found = recent_.emplace(recent_.begin(), block, std::move(pixels));
    }
    recent_.splice(recent_.begin(), recent_, found);
    return found->second;
  }

  fs::path store_;
  std::size_t most_blocks_ = 1;
  mutable std::mutex mutex_;
  mutable std::list<std::pair<Box, Image>> recent_;
};

// Small planes share a chunk.
Shape written_zarr_chunk(const Shape& shape) {
  Shape chunk{1, 1, std::min(shape.height, zarr_block_side),
              std::min(shape.width, zarr_block_side)};
  chunk.depth = std::min(shape.depth, zarr_block_side * zarr_block_side / chunk.pixels());
  return chunk;
}

void create_zarr(const fs::path& store, const Layout& layout, const Geometry& geometry,
                 bool labels) {
  std::string_view unit;
  for (const auto& [theirs, ours] : zarr_length_units) {
    if (geometry.spacing && geometry.unit == ours) unit = theirs;
  }
  const auto [z, y, x] = geometry.spacing.value_or(std::array{1.0, 1.0, 1.0});
  const bool sliced = has_slice_distance(geometry);
  const Vector3 origin = geometry.affine && zarr_holds_place(geometry)
                             ? affine_column(scale_world(*geometry.affine, lps_signs), 3)
                             : Vector3{};
  const Shape& shape = layout.shape;
  const Shape chunk = written_zarr_chunk(shape);
  ask_zarr(
      store,
      {{"do", "create"},
       {"shape", {shape.frames, shape.depth, shape.height, shape.width, layout.channels}},
       {"chunk", {1, chunk.depth, chunk.height, chunk.width, 1}},
       {"type", name_of(layout.type)},
       {"labels", labels},
       {"scale", {geometry.frame_interval.value_or(1), sliced ? z : 1, y, x, 1}},
       {"translation", {0, origin[2], origin[1], origin[0], 0}},
       {"units", {geometry.frame_interval ? "second" : "", sliced ? unit : "", unit, unit, ""}}});
}

}  // namespace

void set_zarr_library(ZarrLibrary library) {
  zarr_library() = std::move(library);
}

std::shared_ptr<FileParts> open_zarr_parts(const fs::path& store, const ReadOptions& options) {
  if (options.page || !options.axes.empty()) return nullptr;
  return std::make_shared<ZarrParts>(store, options);
}

StoredImage decode_zarr(const fs::path& store) {
  const StoredHeader header = describe_zarr(store);
  StoredImage stored{.image = allocate_claimed(header.type, header.shape, header.channels),
                     .meaning = header.meaning,
                     .notices = header.notices};
  exchange_zarr_pixels(store, "read", {}, stored.image);
  stored.image.geometry = header.geometry;
  return stored;
}

bool zarr_holds_place(const Geometry& geometry) {
  if (!geometry.affine) return true;
  const Affine affine = scale_world(*geometry.affine, lps_signs);
  for (int i = 0; i < 3; ++i) {
    if (affine[i][i] != norm(affine_column(affine, i))) return false;
  }
  return geometry.slice_positions.empty();
}

void encode_zarr(StagedFile& folder, const ImageView& image, const Geometry& geometry,
                 const WriteOptions& options) {
  const Shape& shape = image.shape;
  const ViewSource source({image.data, image.type, shape, image.channels, image.strides});
  create_zarr(folder.folder(), source.layout(), geometry, options.labels);
  const auto write_chunk = [&](const ZarrBlockKey&, const Box& chunk, const Box&) {
    Scratch scratch;
    Image pixels(source.layout().type, chunk.shape(), image.channels);
    std::memcpy(pixels.bytes().data(), source.read_unchecked(chunk, scratch).data,
                pixels.bytes().size());
    exchange_zarr_pixels(folder.folder(), "write", chunk, pixels);
  };
  for (std::int64_t frame = 0; frame < shape.frames; ++frame) {
    visit_zarr_blocks({frame, 0, 0, 0, shape.depth, shape.height, shape.width},
                      written_zarr_chunk(shape), shape, write_chunk);
  }
  ask_zarr(folder.folder(), {{"do", "finish"}});
}

ZarrSink::ZarrSink(const fs::path& path, const Layout& layout, const Geometry& geometry,
                   bool labels, Spool& spool)
    : folder_(path, Marked::yes, StagedFile::Kind::folder), layout_(layout), spool_(spool) {
  if (layout_.type == PixelType::boolean) layout_.type = PixelType::uint8;
  naming_file(path, [&] { create_zarr(folder_.folder(), layout_, geometry, labels); });
}

void* ZarrSink::memory(const Box& box, Scratch& scratch) {
  return scratch.take_bytes(box.pixels() * layout_.channels * size_of(layout_.type));
}

void ZarrSink::store(const Box& box, const void* pixels) {
  const auto add = [&](const ZarrBlockKey& key, const Box& chunk, const Box& part) {
    OpenChunk whole;
    if (part != chunk) {
      std::string bytes(part.pixels() * layout_.channels * size_of(layout_.type), '\0');
      copy_zarr_part(part, layout_, box, pixels, part, bytes.data());
      Spool::Item piece = spool_.hold(std::move(bytes));
      const std::lock_guard lock(mutex_);
      OpenChunk& open = open_[key];
      open.pieces.emplace_back(part, std::move(piece));
      open.pixels += part.pixels();
      if (open.pixels < chunk.pixels()) return;
      whole = std::move(open_.extract(key).mapped());
    }
    Image image(layout_.type, chunk.shape(), layout_.channels);
    if (part == chunk) copy_zarr_part(part, layout_, box, pixels, chunk, image.bytes().data());
    for (auto& [place, piece] : whole.pieces) {
      copy_zarr_part(place, layout_, place, spool_.take(std::move(piece)).data(), chunk,
                     image.bytes().data());
    }
    exchange_zarr_pixels(folder_.folder(), "write", chunk, image);
  };
  naming_file(folder_.path(), [&] {
    visit_zarr_blocks(box, written_zarr_chunk(layout_.shape), layout_.shape, add);
  });
}

StagedFile ZarrSink::stage() {
  naming_file(folder_.path(), [&] { ask_zarr(folder_.folder(), {{"do", "finish"}}); });
  seal_mark(folder_);
  folder_.finish();
  return std::move(folder_);
}

}  // namespace isopleth
