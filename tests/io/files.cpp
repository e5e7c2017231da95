#include "io/files.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "image/pixel_type.hpp"

namespace isopleth {

Numbers numbers_of(const Image& image) {
  return visit_type(image.type(), [&]<class T>(T) {
    return Numbers(image.values<T>().begin(), image.values<T>().end());
  });
}

Image random_bytes_image(PixelType type, const Shape& shape, int channels, int limit) {
  Image image(type, shape, channels);
  std::uint64_t state = 1;
  for (std::byte& byte : image.bytes()) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    byte = static_cast<std::byte>((state >> 33) % limit);
  }
  return image;
}

bool same_pixels(const Image& a, const Image& b) {
  return a.type() == b.type() && a.shape() == b.shape() && a.channels() == b.channels() &&
         std::ranges::equal(a.bytes(), b.bytes());
}

std::string little(std::uint64_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * i);
  return bytes;
}

std::string exif_with_orientation(int orientation) {
  return "II" + little(42, 2) + little(8, 4) + little(1, 2) + little(274, 2) + little(3, 2) +
         little(1, 4) + little(orientation, 4) + little(0, 4);
}

void FileTest::SetUp() {
  std::string name = testing::TempDir() + "isopleth-XXXXXX";
  folder = mkdtemp(name.data());
  testing::internal::CaptureStderr();
}

void FileTest::TearDown() {
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  std::filesystem::remove_all(folder);
}

std::filesystem::path FileTest::put(const std::string& name, const std::string& bytes) const {
  std::filesystem::remove(folder / name);
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

std::string FileTest::bytes_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

ImageFile FileTest::read_bytes(const std::string& bytes, const ReadOptions& options) const {
  // The same extension for all, since the content alone tells the format.
  return read(put("input.png", bytes), options);
}

void FileTest::expect_refused(const std::string& bytes, const std::string& cause,
                              const ReadOptions& options) const {
  try {
    read_bytes(bytes, options);
    ADD_FAILURE() << "a file of " << bytes.size() << " bytes was read; expected: " << cause;
  } catch (const FileError& error) {
    EXPECT_EQ(error.path(), folder / "input.png");
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

void FileTest::expect_damage_is_caught(const std::string& bytes) const {
  ASSERT_NO_THROW(read_bytes(bytes));
  constexpr std::size_t trials = 100;
  std::minstd_rand random(1);
  for (std::size_t trial = 0; trial < trials; ++trial) {
    expect_refused(bytes.substr(0, bytes.size() * trial / trials), "");
    std::string changed = bytes;
    changed[random() % bytes.size()] = static_cast<char>(random());
    try {
      EXPECT_GT(read_bytes(changed).image.shape().pixels(), 0);
    } catch (const FileError& error) {
      EXPECT_EQ(error.path(), folder / "input.png");
    }
  }
}

}  // namespace isopleth
