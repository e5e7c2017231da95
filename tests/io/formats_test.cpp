#include "io/formats.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "image/copy.hpp"
#include "io/files.hpp"

namespace isopleth {
namespace {

using Formats = FileTest;
using AtomicFile = FileTest;

std::ptrdiff_t count_files(const std::filesystem::path& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

TEST_F(Formats, NamesWhatIsNoImage) {
  expect_refused("", "empty");
  expect_refused("BMW and other words, enough for a header", "not an image");
  expect_refused("P5 1 1 255\na", "no page 1", {.page = 1});
  EXPECT_THROW(read(folder), FileError);
  try {
    read(folder / "absent.png");
    FAIL();
  } catch (const FileError& error) {
    EXPECT_EQ(error.code(), std::errc::no_such_file_or_directory);
  }
}

TEST_F(Formats, ExtensionsInAnyCase) {
  EXPECT_TRUE(has_image_extension("a.b/é 图.JPeG"));
  EXPECT_FALSE(has_image_extension("a.png/notes.txt"));
  EXPECT_TRUE(is_writable_extension("a.TIFF"));
  EXPECT_FALSE(is_writable_extension("a.jpg"));
}

TEST_F(Formats, RefusesWhatWouldLoseValues) {
  const Shape flat{.height = 2, .width = 2};
  EXPECT_THROW(check_writable("a.jpg", flat, PixelType::uint8), FileError);
  EXPECT_THROW(check_writable("a", flat, PixelType::uint8), FileError);
  EXPECT_THROW(check_writable("a.png", {1, 2, 2, 2}, PixelType::uint8), FileError);
  EXPECT_THROW(check_writable("a.png", flat, PixelType::uint8, 4), FileError);
  EXPECT_THROW(check_writable("a.tif", {}, PixelType::uint8), FileError);
  EXPECT_THROW(write(folder / "a.png", Image(PixelType::int16, flat).view()), FileError);
  EXPECT_EQ(count_files(folder), 0);
}

TEST_F(Formats, BytesDependOnNeitherThreadsNorStrides) {
  const Image image = random_bytes_image(PixelType::uint16, {.height = 500, .width = 601}, 3);
  ImageView turned = image.view();
  turned.data = image.bytes().data() + (image.shape().height - 1) * turned.strides.y;
  std::swap(turned.shape.height, turned.shape.width);
  turned.strides.x = -std::exchange(turned.strides.y, turned.strides.x);
  const Image dense = copy_image(turned);
  for (const char* name : {"a.png", "a.tif"}) {
    write(folder / name, dense.view(), {}, {.threads = 1});
    const std::string expected = bytes_of(folder / name);
    write(folder / name, turned, {}, {.threads = 3});
    EXPECT_TRUE(bytes_of(folder / name) == expected);
    EXPECT_TRUE(same_pixels(read(folder / name, {.threads = 3}).image, dense));
    expect_refused(expected.substr(0, expected.size() / 2), "truncated");
  }
}

TEST_F(Formats, SpacingComesBackEvenIfAPrintCouldHaveIt) {
  const Image image = random_bytes_image(PixelType::uint8, {.height = 2, .width = 2});
  for (const char* name : {"a.png", "a.tif"}) {
    const Geometry scan{{{1, 0.5, 0.25}}, "mm", {}};
    write(folder / name, image.view(), scan);
    EXPECT_EQ(read(folder / name).image.geometry.spacing, scan.spacing);
    write(folder / name, image.view(), {{{1, 25.4 / 72, 25.4 / 72}}, "mm", {}});
    EXPECT_NEAR(read(folder / name).image.geometry.spacing.value()[2], 25.4 / 72, 1e-6);
  }
}

TEST_F(AtomicFile, AFailedWriteKeepsTheEarlierFile) {
  const Image noise = random_bytes_image(PixelType::uint8, {.height = 200, .width = 200});
  put("a.png", "earlier");
  put("a.tif", "earlier");
  rlimit normal{};
  getrlimit(RLIMIT_FSIZE, &normal);
  const rlimit small{10'000, normal.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const char* name : {"a.png", "a.tif"}) {
    setrlimit(RLIMIT_FSIZE, &small);
    std::error_code code;
    try {
      write(folder / name, noise.view());
    } catch (const FileError& error) {
      code = error.code();
    }
    setrlimit(RLIMIT_FSIZE, &normal);
    EXPECT_EQ(code, std::errc::file_too_large);
    EXPECT_EQ(bytes_of(folder / name), "earlier");
  }
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(count_files(folder), 2);
}

TEST_F(AtomicFile, ManyFilesAppearTogetherOrNotAtAll) {
  for (const bool commit : {false, true}) {
    {
      std::vector<StagedFile> files;
      files.reserve(1100);
      for (int i = 0; i < 1100; ++i) files.push_back(stage_file(folder / std::to_string(i), "x"));
      EXPECT_FALSE(std::filesystem::exists(folder / "0"));
      if (commit) commit_all(files);
    }
    EXPECT_EQ(count_files(folder), commit ? 1100 : 0);
  }
}

TEST_F(AtomicFile, AnyNameWithOrdinaryPermissions) {
  const std::filesystem::path path = folder / (std::string(254, 'a') + '\xff');
  const mode_t earlier = umask(027);
  write_file(path, "new");
  umask(earlier);
  EXPECT_EQ(bytes_of(path), "new");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0640));
  write_file(path, "newer");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms(0640));
}

TEST_F(AtomicFile, WritesThroughLinksAndNeverOverPipes) {
  std::filesystem::create_symlink(put("target", "old"), folder / "link");
  write_file(folder / "link", "new");
  EXPECT_EQ(bytes_of(folder / "target"), "new");
  mkfifo((folder / "pipe").c_str(), 0600);
  EXPECT_THROW(write_file(folder / "pipe", "x"), FileError);
  EXPECT_THROW(read(folder / "pipe"), FileError);
  EXPECT_THROW(write_file(folder / "absent" / "a", "x"), FileError);
}

}  // namespace
}  // namespace isopleth
