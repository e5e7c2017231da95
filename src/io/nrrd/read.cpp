#include <fmt/core.h>

#include "image/pixel_type.hpp"
#include "io/bytes.hpp"
#include "io/codecs.hpp"
#include "io/limits.hpp"
#include "io/nrrd/axes.hpp"
#include "io/text.hpp"

namespace isopleth {
namespace {

PixelType nrrd_type(const NrrdHeader& header) {
  using enum PixelType;
  constexpr std::pair<PixelType, std::string_view> spellings[] = {
      {int8, "signed char,int8,int8_t"},
      {uint8, "uchar,unsigned char,uint8,uint8_t"},
      {int16, "short,short int,signed short,signed short int,int16,int16_t"},
      {uint16, "ushort,unsigned short,unsigned short int,uint16,uint16_t"},
      {int32, "int,signed int,int32,int32_t"},
      {uint32, "uint,unsigned int,uint32,uint32_t"},
      {int64, "longlong,long long,long long int,signed long long,signed long long int"},
      {int64, "int64,int64_t"},
      {uint64, "ulonglong,unsigned long long,unsigned long long int,uint64,uint64_t"},
      {float32, "float"},
      {float64, "double"}};
  const std::string name = lower_case(std::string(header.text("type")));
  for (const auto& [type, names] : spellings) {
    if (std::ranges::count(split_at(names, ","), name) > 0) return type;
  }
  throw Error(fmt::format("its NRRD type '{}' cannot be read", name));
}

std::uint64_t skip_nrrd_lines(const InputFile& file, std::uint64_t offset, std::int64_t lines) {
  for (std::array<char, 4096> chunk{}; lines > 0;) {
    const std::int64_t count = file.read_at(offset, chunk.data(), chunk.size());
    if (count <= 0) throw_truncated();
    for (std::int64_t i = 0; i < count && lines > 0; ++i, ++offset) lines -= chunk[i] == '\n';
  }
  return offset;
}

Image read_nrrd_text(const InputFile& file, const VoxelArray& array) {
  check_fits_file(array.byte_count() / size_of(array.type) + array.offset + array.skip, file.size(),
                  array.shape);
  Image values = allocate_claimed(array.type, array.shape, array.channels);
  const std::string text = file.contents();
  std::size_t next = array.offset + array.skip;
  constexpr std::string_view separators = " \t\n\r\v\f,";
  visit_type(array.type, [&]<class T>(T) {
    for (T& value : values.values<T>()) {
      const std::size_t start = text.find_first_not_of(separators, next);
      if (start == std::string::npos) throw_truncated();
      next = text.find_first_of(separators, start);
      const std::optional<T> number =
          exact_number<T>(std::string_view(text).substr(start, next - start));
      if (!number) {
        throw Error(
            fmt::format("the file is corrupt: no {} at byte {}", name_of(array.type), start));
      }
      value = *number;
    }
  });
  // Decimal commas, or wrong sizes, would shift the values without a word.
  const std::size_t rest = std::min(text.find_first_not_of(separators, next), text.size());
  if (leading_number(std::string_view(text).substr(rest)))
    throw Error("the file is corrupt: it has more numbers than its sizes say");
  return arrange_voxels(values.bytes().data(), array);
}

Image read_nrrd_data(const InputFile& file, const NrrdHeader& header, VoxelArray array) {
  const auto number = [&](const char* name) {
    return header.text(name).empty() ? 0 : nrrd_number<std::int64_t>(header.text(name), name);
  };
  array.offset = skip_nrrd_lines(file, array.offset, number("lineskip"));
  const std::string encoding = lower_case(std::string(header.text("encoding")));
  if (const std::int64_t skip = number("byteskip"); skip >= 0) {
    array.skip = skip;
  } else if (encoding == "raw") {
    // The data is the end of the file.
    array.skip =
        std::clamp<double>(file.size() - array.byte_count() - array.offset, 0, file.size());
  } else {
    throw Error(fmt::format("the NRRD encoding '{}' allows no negative byte skip", encoding));
  }
  if (encoding == "ascii" || encoding == "text" || encoding == "txt") {
    return read_nrrd_text(file, array);
  }
  if (encoding == "gzip" || encoding == "gz") {
    array.packing = VoxelArray::Packing::gzip;
  } else if (encoding == "bzip2" || encoding == "bz2") {
    array.packing = VoxelArray::Packing::bzip2;
  } else if (encoding != "raw") {
    throw Error(fmt::format("its NRRD encoding '{}' cannot be read", encoding));
  }
  const std::string order = lower_case(std::string(header.text("endian")));
  if (size_of(array.type) > 1 && order != "big" && order != "little") {
    throw Error("the file is truncated or corrupt: its header gives no byte order");
  }
  array.swapped = (order == "big") != (std::endian::native == std::endian::big);
  return read_voxels(file, array);
}

}  // namespace

StoredImage decode_nrrd(const InputFile& file, const ReadOptions&) {
  const NrrdHeader header(file);
  NrrdAxes axes = read_nrrd_axes(header);
  axes.array.type = nrrd_type(header);
  StoredImage stored;
  if (const std::string_view name = header.text("datafile"); name.empty()) {
    axes.array.offset = header.size();
    stored.image = read_nrrd_data(file, header, axes.array);
  } else if (const auto words = split_at(name, " ");
             words[0] == "LIST" || (words.size() >= 4 && words[0].find('%') != words[0].npos)) {
    throw Error("its data is spread over several files; save it as one");
  } else {
    stored.image = with_data_file(file.path().parent_path() / name, [&](const InputFile& data) {
      return read_nrrd_data(data, header, axes.array);
    });
  }
  stored.image.geometry = axes.geometry;
  if (axes.has_alpha) stored.meaning.alpha_channel = 3;
  return stored;
}

}  // namespace isopleth
